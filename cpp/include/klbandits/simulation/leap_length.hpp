// How many of a leader's rewards can be drawn at once, with no need to see them one by one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "klbandits/policy/certificates.hpp"
#include "klbandits/simulation/arm_law.hpp"

namespace klbandits {

/// A leap is short enough if the certificate's slack cannot run out before its last reward: either
/// with the worst rewards, or except with the chance exp(-L), where L is risk_exponent.
///
/// For the second, the losses of k <= n rewards stay below a line in k that reaches
/// sqrt(2 n variance L) + scale L at n (Ville's inequality, at the tilt that is best there).
class LeapLength {
 public:
  LeapLength(const ArmLaw& law, double sign, double threshold)
      : per_slack_((1 - 1e-9) / std::max(sign * (threshold - worst_reward(law, sign)), 1e-300)),
        drift_(sign * (threshold - law.mean()) + 1e-15 * std::abs(law.mean())) {
    const ArmLaw::SubGamma losses = law.losses(sign);
    reserve_ = losses.scale * risk_exponent;
    spread_ = losses.variance * risk_exponent / 2;
  }

  /// At least 1 and at most `left`, for a slack that is not negative.
  std::int64_t operator()(double slack, std::int64_t left) const {
    double more = per_slack_ > 1e299 ? infinity : slack * per_slack_;
    const double room = slack - reserve_;
    if (room > 0 && room * room > 4 * spread_ * more) more = std::max(more, likely_length(room));
    return more < static_cast<double>(left) ? 1 + static_cast<std::int64_t>(more) : left;
  }

 private:
  /// The least n with drift n + 2 sqrt(spread n) = room. Infinite if there is none.
  [[nodiscard]] double likely_length(double room) const {
    const double discriminant = spread_ + drift_ * room;
    if (!(discriminant > 0 && room < infinity)) return infinity;
    const double root = room / (std::sqrt(spread_) + std::sqrt(discriminant));
    return root * root;
  }

  double per_slack_;  // rewards that a unit of slack pays for, at worst
  double drift_;      // what a reward takes from the slack, on average
  double reserve_;
  double spread_;
};

}  // namespace klbandits
