// The ways to follow arms whose rewards change: see docs/drift.md.
#pragma once

#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <variant>

#include "klbandits/errors.hpp"

namespace klbandits {

/// `count` equal rewards of one arm. A block, which one call records, is some of these.
struct EqualRewards {
  std::size_t arm = 0;
  double value = 0;
  double count = 1;
};

/// Before a block of n rewards is recorded, every count is multiplied by 2^(-n / half_life).
class Discount {
 public:
  static constexpr const char* name = "Discount";
  static constexpr const char* parameter_name = "half_life";

  explicit Discount(double half_life)
      : half_life_(half_life), of_one_(std::pow(2, -1 / half_life)) {
    if (!(half_life > 0 && std::isfinite(half_life))) {
      refuse(parameter_name, "positive and finite", half_life);
    }
  }

  [[nodiscard]] double parameter() const { return half_life_; }
  [[nodiscard]] double factor(double rewards) const {
    return rewards == 1 ? of_one_ : std::pow(2, -rewards / half_life_);
  }

  friend bool operator==(const Discount&, const Discount&) = default;

 private:
  double half_life_;
  double of_one_;
};

using Drift = std::variant<Discount>;

/// From the name of its type and its one parameter.
inline Drift make_drift(const std::string& name, double parameter) {
  if (name == Discount::name) return Discount(parameter);
  throw std::invalid_argument("drift must be named Discount, not '" + name + "'");
}

}  // namespace klbandits
