// The options that every policy takes, and how a spec spells them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "klbandits/policy/spec.hpp"
#include "klbandits/policy/tie_order.hpp"

namespace klbandits {

struct PolicyOptions {
  Ties ties = Ties::first;
  /// It starts the policy's state, and is no part of its spec.
  std::uint64_t seed = 0;
  Direction direction = Direction::maximize;

  /// Throws std::invalid_argument for a value that is not allowed.
  static PolicyOptions of(const PolicySpec& spec, std::uint64_t seed) {
    return {
        .ties = word_of<Ties>(spec, "ties", tie_words),
        .seed = seed,
        .direction = word_of<Direction>(spec, "direction", direction_words),
    };
  }

  /// With `defaults` false, an option that the first release lacked is left out at its default,
  /// so that during a deploy that release can read what this one writes.
  [[nodiscard]] PolicySpec added_to(PolicySpec spec, bool defaults = false) const {
    spec.options["ties"] = tie_words[static_cast<std::size_t>(ties)];
    if (defaults || direction != Direction::maximize) {
      spec.options["direction"] = direction_words[static_cast<std::size_t>(direction)];
    }
    return spec;
  }

 private:
  using Words = std::array<const char*, 2>;
  static constexpr Words tie_words{"first", "random"};
  static constexpr Words direction_words{"maximize", "minimize"};

  template <class Choice>
  static Choice word_of(const PolicySpec& spec, const std::string& name, const Words& words) {
    const std::string word = spec.get<std::string>(name).value_or(words[0]);
    if (word != words[0] && word != words[1]) {
      throw std::invalid_argument(name + " must be '" + words[0] + "' or '" + words[1] +
                                  "', not '" + word + "'");
    }
    return static_cast<Choice>(word == words[1]);
  }
};

}  // namespace klbandits
