// Binomial laws of one chance and a few small sizes, tabulated: a draw is then one look-up.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "klbandits/random/finite_law.hpp"

namespace klbandits {

class BinomialTables {
 public:
  static constexpr std::uint64_t fewest_trials = 8;
  static constexpr std::uint64_t most_trials = 4095;

  explicit BinomialTables(double chance) : chance_(chance) {}

  [[nodiscard]] double chance() const { return chance_; }

  /// The most trials that have a table, up to `trials`: those with three significant bits.
  static std::uint64_t round_down(std::uint64_t trials) {
    return trials >> shift_of(trials) << shift_of(trials);
  }

  /// The successes in round_down(trials) trials.
  double draw(std::uint64_t trials, std::uint64_t word) {
    const std::size_t shift = shift_of(trials);
    std::optional<FiniteLaw>& table = tables_[4 * shift + (trials >> shift) % 4];
    if (!table) table = tabulate(static_cast<double>(round_down(trials)));
    return table->value_at(word);
  }

 private:
  static std::size_t shift_of(std::uint64_t trials) {
    return static_cast<std::size_t>(61 - std::countl_zero(trials));
  }

  /// From the mode outwards, as far as a draw of 53 bits could tell a mass from 0.
  [[nodiscard]] KLBANDITS_OUTLINE FiniteLaw tabulate(double trials) const {
    const double odds = chance_ / (1 - chance_);
    std::vector<double> counts{std::min(trials, std::floor((trials + 1) * chance_))};
    std::vector<double> masses{1};
    while (counts.back() > 0 && masses.back() > 1e-20) {
      masses.push_back(masses.back() * counts.back() / ((trials - counts.back() + 1) * odds));
      counts.push_back(counts.back() - 1);
    }
    std::ranges::reverse(counts);
    std::ranges::reverse(masses);
    while (counts.back() < trials && masses.back() > 1e-20) {
      masses.push_back(masses.back() * (trials - counts.back()) * odds / (counts.back() + 1));
      counts.push_back(counts.back() + 1);
    }
    return {counts, masses};
  }

  double chance_;
  std::array<std::optional<FiniteLaw>, 40> tables_;
};

}  // namespace klbandits
