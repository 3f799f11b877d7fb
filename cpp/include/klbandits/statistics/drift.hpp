// The ways to follow arms whose rewards change: see docs/drift.md.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <variant>

#include "klbandits/errors.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits {

/// `count` equal rewards of one arm. One call records a block of these.
struct EqualRewards {
  std::size_t arm = 0;
  double value = 0;
  double count = 1;
  double weight = 1;

  /// How many times they count in the statistics. Below least_count that is 0, as after `forget`.
  [[nodiscard]] double weighted_count() const {
    return count * weight < detail::least_count ? 0 : count * weight;
  }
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

/// Only the last `size` rewards, over all arms, count. A block on the edge counts in proportion.
class Window {
 public:
  static constexpr const char* name = "Window";
  static constexpr const char* parameter_name = "size";

  explicit Window(double size) : size_(checked_whole(parameter_name, size)) {}

  [[nodiscard]] double parameter() const { return size_; }
  friend bool operator==(const Window&, const Window&) = default;

 private:
  double size_;
};

/// An arm whose mean has changed forgets what came before, and losing arms are retried now and
/// then. `false_alarm` is the chance allowed that any arm ever restarts when nothing changes.
class Restart {
 public:
  static constexpr const char* name = "Restart";
  static constexpr const char* parameter_name = "false_alarm";

  explicit Restart(double false_alarm = 0.05) : false_alarm_(false_alarm) {
    if (!(false_alarm > 0 && false_alarm < 1)) {
      refuse(parameter_name, "strictly between 0 and 1", false_alarm);
    }
  }

  [[nodiscard]] double parameter() const { return false_alarm_; }
  friend bool operator==(const Restart&, const Restart&) = default;

 private:
  double false_alarm_;
};

/// A Restart's alarm: the arm, and the policy's t at the time.
struct Change {
  std::size_t arm = 0;
  double t = 0;

  friend bool operator==(const Change&, const Change&) = default;
};

using Drift = std::variant<Discount, Window, Restart>;

/// Makes a drift from its type's name. `parameter_named` supplies its one parameter.
template <std::invocable<const char*> ParameterNamed>
Drift make_drift(const std::string& name, ParameterNamed&& parameter_named) {
  if (name == Discount::name) return Discount(parameter_named(Discount::parameter_name));
  if (name == Window::name) return Window(parameter_named(Window::parameter_name));
  if (name == Restart::name) return Restart(parameter_named(Restart::parameter_name));
  throw std::invalid_argument("drift must be named Discount, Window or Restart, not '" + name +
                              "'");
}

}  // namespace klbandits
