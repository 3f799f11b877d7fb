// What the rules of the form mean + bonus(f / N) share: the drive, ceilings in time, and the lease.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "klbandits/policy/exploration.hpp"
#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

class OptimisticRule {
 public:
  static constexpr bool falls_with_pulls = true;

  [[nodiscard]] const RewardModel& model() const { return model_; }

  double drive(const Ledger& /*ledger*/, const Offer& /*offer*/, double t) {
    return exploration_.drive(t);
  }

  /// Mixing a pair of laws with m rewards x that both of them share divides their divergence by at
  /// least (N + m) / N, if it is jointly convex. So, while f does not fall,
  ///
  ///   (N + m) index after >= N index before + the sum of x,
  ///
  /// and the arm stays above the bar while N (floor - bar) + sum (x - bar) >= 0. The bonus is
  /// concave in f, so an f that falls by decay m / N costs bonus decay / f more on each pull.
  [[nodiscard]] Lease lease(const Ledger& ledger, Standing standing, Moment now,
                            const Bracket& bracket, Rivals rivals, double wanted) const {
    const double mean = ledger.rescaled_mean(standing.arm);
    const double bonus = std::max(0.0, bracket.floor - mean);
    const double bar = rivals.bar + slack_of_lease(model_, std::abs(mean) + bonus);
    if (!(bracket.floor > bar)) return {};
    const Budget f = budget(ledger, standing, now);
    const double toll = f.decay > 0 ? bar + bonus * f.decay / f.value : bar;
    return timed(make_lease(model_, standing.pulls * (bracket.floor - bar), toll, wanted), now,
                 rivals);
  }

 protected:
  OptimisticRule(const RewardModel& model, Exploration exploration)
      : model_(model), exploration_(std::move(exploration)) {}

  [[nodiscard]] const Exploration& exploration() const { return exploration_; }

  [[nodiscard]] Budget budget(const Ledger& ledger, Standing standing, Moment now) const {
    return exploration_.budget(now, standing.pulls, ledger.size());
  }

  /// Turns a bracket whose slope and reach are per unit of f into one per unit of the drive.
  static Bracket in_time(Bracket bracket, const Budget& f) {
    if (f.value == 0 || f.rise == 0) {
      return {bracket.floor, bracket.ceiling, 0, f.value == 0 ? f.dormant : infinity};
    }
    return bracket;
  }

  /// Ends a lease before the rivals' ceilings expire.
  [[nodiscard]] Lease timed(Lease lease, Moment now, Rivals rivals) const {
    const double rounds = exploration_.rounds_until(now, rivals.expiry, lease.pulls);
    lease.ends_with_expiry = rounds < lease.pulls;
    lease.pulls = rounds;
    return lease;
  }

 private:
  RewardModel model_;
  Exploration exploration_;
};

}  // namespace klbandits
