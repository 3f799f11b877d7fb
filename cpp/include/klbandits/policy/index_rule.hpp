// The contract between an index rule and the selection engine (IndexPolicy).
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include "klbandits/policy/offer.hpp"
#include "klbandits/policy/policy.hpp"
#include "klbandits/policy/released_names.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits {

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

/// The least that a rule provides. `index` is the definition: a pure function, in rescaled units,
/// that is never NaN. The largest wins.
///
/// A rule gets faster by adding any of these; none may change a decision.
///
///   IndexBounds bracket(const ArmStatistics&, Standing, Moment, bool sharp)
///     Cheaper than `index`, and may keep a cache. `sharp` asks for a narrower one.
///   LeadCertificate certify_lead(const ArmStatistics&, Standing, Moment, const IndexBounds&,
///   Rivals, double wanted)
///     For the arm that has just won, when no pull is pending: see LeadCertificate.
///   bool is_saturated(const ArmStatistics&, std::size_t arm)
///     The arm's mean and index are the largest possible, and stay so while it waits.
///   void changed(const ArmStatistics&, std::size_t arm), void reset(const ArmStatistics&)
///     One arm's statistics have changed; anything has. `reset` also comes before the first use.
///   static constexpr bool falls_with_pulls = true
///     The index never rises with `pulls`, and the drive never falls with t: allocate can jump.
///   static constexpr bool in_reward_units = false
///     `indices` reports the index as it is.
///   static constexpr double lookahead
///     The share of an arm's distance to the leader that its ceiling may use up.
template <class Rule>
concept IndexRule =
    std::copyable<Rule> && requires(Rule rule, const ArmStatistics& statistics, const Offer& offer,
                                    Standing standing, Moment now) {
      { rule.model() } -> std::convertible_to<RewardModel>;
      { rule.drive(statistics, offer, now.t) } -> std::same_as<double>;
      { rule.index(statistics, standing, now) } -> std::same_as<double>;
    };

inline double checked_horizon(double horizon) {
  if (!(horizon >= 1 && horizon <= most_rounds && horizon == std::floor(horizon))) {
    refuse("horizon", "a whole number from 1 to 2^53", horizon);
  }
  return horizon;
}

}  // namespace klbandits
