// The order that breaks exact ties: the arms' own, or a seeded shuffle of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "klbandits/random/philox.hpp"

namespace klbandits {

enum class Ties : std::uint8_t { first, random };

class TieOrder {
 public:
  TieOrder(Ties ties, Key key) : key_(key), ties_(ties) {}

  [[nodiscard]] Ties ties() const { return ties_; }
  [[nodiscard]] Key key() const { return key_; }

  [[nodiscard]] bool precedes(std::size_t a, std::size_t b) const {
    return ties_ == Ties::first ? a < b : shuffled(a) < shuffled(b);
  }

 private:
  [[nodiscard]] std::pair<std::uint64_t, std::size_t> shuffled(std::size_t arm) const {
    return {philox({arm, 0, 0, purpose::tie_ranks}, key_)[0], arm};
  }

  Key key_;
  Ties ties_;
};

}  // namespace klbandits
