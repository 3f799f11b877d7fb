// The contract between an index rule and the selection engine (IndexPolicy).
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include "klbandits/policy/offer.hpp"
#include "klbandits/policy/policy.hpp"
#include "klbandits/statistics/ledger.hpp"

namespace klbandits {

/// Shortcuts keep this relative distance from an index; the solvers err ten times less.
inline constexpr double margin = 1e-12;

/// All that an arm's index may depend on besides the arm's own statistics and the number of arms.
struct Moment {
  /// Rewards recorded plus pulls pending.
  double t = 0;
  /// A number of the rule's choice. While an arm waits, its index is a non-decreasing function of
  /// the drive alone.
  double drive = 0;
};

/// An arm that has a reward, with what its index takes for N: its count plus its pending pulls.
struct Standing {
  std::size_t arm = no_arm;
  double pulls = 0;
};

/// floor <= index <= ceiling, and while the arm waits and the drive rises by at most `reach`,
/// its index stays at or below ceiling + slope x that rise.
struct Bracket {
  double floor = 0;
  double ceiling = 0;
  double slope = 0;
  double reach = 0;
};

/// What the engine knows of the leader's rivals: no index of theirs is above `bar` as long as the
/// drive is at most `expiry`.
struct Rivals {
  double bar = 0;
  double expiry = 0;
};

/// The least that a rule provides. `index` is the definition: a pure function, in rescaled units,
/// that is never NaN. The largest wins.
///
/// A rule gets faster by adding any of these; none may change a decision.
///
///   Bracket bracket(const Ledger&, Standing, Moment, bool sharp)
///     Cheaper than `index`, and may keep a cache. `sharp` asks for a narrower one.
///   Lease lease(const Ledger&, Standing, Moment, const Bracket&, Rivals, double wanted)
///     For the arm that has just won, when no pull is pending: see Lease.
///   bool is_saturated(const Ledger&, std::size_t arm)
///     The arm's mean and index are the largest possible, and stay so while it waits.
///   void changed(const Ledger&, std::size_t arm), void reset(const Ledger&)
///     One arm's statistics have changed; anything has. `reset` also comes before the first use.
///   static constexpr bool falls_with_pulls = true
///     The index never rises with `pulls`, and the drive never falls with t: allocate can jump.
///   static constexpr bool in_reward_units = false
///     `indices` reports the index as it is.
///   static constexpr double lookahead
///     The share of an arm's distance to the leader that its ceiling may use up.
template <class Rule>
concept IndexRule =
    std::copyable<Rule> &&
    requires(Rule rule, const Ledger& ledger, const Offer& offer, Standing standing, Moment now) {
      { rule.model() } -> std::convertible_to<RewardModel>;
      { rule.drive(ledger, offer, now.t) } -> std::same_as<double>;
      { rule.index(ledger, standing, now) } -> std::same_as<double>;
    };

/// The bracket of an index that has been solved. Its rounding errors are relative to `scale`.
inline Bracket around(double index, double scale, double slope = 0, double reach = 0) {
  const double slack = std::isfinite(index) ? margin * scale : 0;
  return {index - slack, index + slack, slope, reach};
}

/// What a lease adds to its bar for the rounding of the leader's later means and indices.
inline double slack_of_lease(const RewardModel& model, double scale) {
  return model.origin == 0 ? margin * scale
                           : margin * (scale + std::abs(model.origin) / model.unit);
}

/// From rescaled units. A millionth of the credit covers the rounding of its running total.
inline Lease make_lease(const RewardModel& model, double credit, double toll, double pulls) {
  return {credit * model.unit * (1 - 1e-6), model.origin + model.unit * toll, pulls};
}

inline double checked_horizon(double horizon) {
  if (!(horizon >= 1 && horizon <= most_rounds && horizon == std::floor(horizon))) {
    refuse("horizon", "a whole number from 1 to 2^53", horizon);
  }
  return horizon;
}

}  // namespace klbandits
