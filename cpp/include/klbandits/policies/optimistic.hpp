// Shared by rules of the form mean + bonus(f / N): the drive, ceilings and lead certificates.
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
  static constexpr bool ignores_offer = true;

  /// The policy's direction is not applied here, so formulas use the model of the statistics.
  [[nodiscard]] const RewardModel& model() const { return model_; }

  double drive(const ArmStatistics& /*statistics*/, const Offer& /*offer*/, double t) {
    return exploration_.drive(t);
  }

  /// Mixing a pair of laws with m rewards x that both of them share divides their divergence by at
  /// least (N + m) / N, if it is jointly convex. So, while f does not fall,
  ///
  ///   (N + m) index after >= N index before + the sum of x,
  ///
  /// and the arm stays above the bar while N (floor - bar) + sum (x - bar) >= 0. The bonus is
  /// concave in f, so an f that falls by decay m / N costs bonus decay / f more on each pull.
  ///
  /// Rivals that take M rounds to climb to the bar are still (bar - start)(1 - m / M) below it
  /// after m. N times that is added to the slack, and taken back over those rounds.
  [[nodiscard]] KLBANDITS_INLINE LeadCertificate certify_lead(const ArmStatistics& statistics,
                                                              Standing standing, Moment now,
                                                              const IndexBounds& bracket,
                                                              Rivals rivals, double wanted) const {
    const RewardModel& model = statistics.model();
    const double mean = statistics.rescaled_mean(standing.arm);
    const double bonus = std::max(0.0, bracket.floor - mean);
    const double bar = rivals.bar + rounding_of_certificate(model, std::abs(mean) + bonus);
    if (!(bracket.floor > bar)) return {};
    const Budget f = budget(statistics, standing, now);
    double slack = standing.pulls * (bracket.floor - bar);
    double threshold = f.decay > 0 ? bar + bonus * f.decay / f.value : bar;
    if (rivals.start < rivals.bar && exploration_.is_concave()) {
      const double loan = standing.pulls * (rivals.bar - rivals.start);
      slack += loan;
      threshold += loan / exploration_.rounds_until(now, rivals.expiry, infinity);
    }
    return until_expiry(make_certificate(model, slack, threshold, wanted), now, rivals);
  }

  /// The index depends on f / N, so this holds where f is the drive. Elsewhere nothing is proved.
  [[nodiscard]] bool fades_as_drive_rises() const { return exploration_.is_of_time_alone(); }

  static double fading_slope(Standing /*standing*/, const IndexBounds& /*bounds*/) {
    return infinity;
  }

 protected:
  OptimisticRule(RewardModel model, Exploration exploration)
      : model_(std::move(model)), exploration_(std::move(exploration)) {}

  [[nodiscard]] const Exploration& exploration() const { return exploration_; }

  [[nodiscard]] Budget budget(const ArmStatistics& statistics, Standing standing,
                              Moment now) const {
    return exploration_.budget(now, standing.pulls, statistics.size());
  }

  /// Turns a bracket whose slope and reach are per unit of f into one per unit of the drive.
  static IndexBounds per_unit_of_drive(IndexBounds bracket, const Budget& f) {
    if (f.value == 0 || f.rise == 0) {
      return {bracket.floor, bracket.ceiling, 0, f.value == 0 ? f.dormant : infinity};
    }
    return bracket;
  }

  /// Ends a certificate before the rivals' ceilings expire.
  [[nodiscard]] LeadCertificate until_expiry(LeadCertificate certificate, Moment now,
                                             Rivals rivals) const {
    const double rounds = exploration_.rounds_until(now, rivals.expiry, certificate.pulls);
    certificate.ends_with_expiry = rounds < certificate.pulls;
    certificate.pulls = rounds;
    return certificate;
  }

 private:
  RewardModel model_;
  Exploration exploration_;
};

}  // namespace klbandits
