// Forced pulls of arms that the policy's own rule would neglect for too long.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "klbandits/interruption.hpp"
#include "klbandits/policy/offer.hpp"
#include "klbandits/policy/tie_order.hpp"
#include "klbandits/statistics/change_detector.hpp"

namespace klbandits::detail {

/// An arm that has paid only 0, in a family that never does, is due while N < this times log t. If
/// a share q of its rewards is rounded to 0, it is still unknown with the chance t^(4 log q).
inline constexpr double zeros_per_log = 4;

inline double zeros_allowed(const ArmStatistics& statistics) {
  return zeros_per_log * std::log(std::max(statistics.clock(), 1.0));
}

/// The eligible arm that is due and has the fewest pulls, or no_arm. Untried arms go first.
KLBANDITS_OUTLINE inline std::size_t zero_arm_to_retry(const Offer& offer,
                                                       ArmStatistics& statistics,
                                                       const TieOrder& order) {
  double fewest = zeros_allowed(statistics);
  if (statistics.fewest_zeros() >= fewest) return no_arm;
  const double awaited = offer.awaited();
  std::size_t chosen = no_arm;
  // Backwards, so that a first pass over many arms meets an untried one at once.
  for (std::size_t i = offer.size(); i-- > 0;) {
    const std::size_t arm = offer[i];
    if (is_passed_over(statistics, arm, awaited, offer.size())) continue;
    if (!statistics.has_reward(arm)) return no_arm;
    if (!statistics.has_only_zeros(arm)) continue;
    const double pulls = statistics.pulls(arm);
    if (pulls < fewest || (pulls == fewest && chosen != no_arm && order.precedes(arm, chosen))) {
      chosen = arm;
      fewest = pulls;
    }
  }
  if (chosen == no_arm && offer.is_everything()) statistics.recount_zeros();
  return chosen;
}

/// With drift = Restart; docs/drift.md has the problems on which the constants were chosen.
///
/// A losing arm is due once it has waited max(4 K, 16 max(gap, 0.1) sqrt((K - 1) t)) rounds for
/// each of its pulls that would then be pending. The gap to the best mean is in units of two
/// standard deviations, so that for fair coins it is the plain difference.
class LosingArms {
 public:
  LosingArms(const Offer& offer, const ArmStatistics& statistics, const ChangeDetector& detector)
      : offer_(&offer),
        statistics_(&statistics),
        waiting_(&detector.waiting()),
        family_(detector.scale().family()),
        has_quadratic_variance_(detector.scale().has_quadratic_variance()),
        best_(offer.is_everything() ? waiting_->best_mean() : -infinity) {
    for (const std::size_t arm : offer.among()) best_ = std::max(best_, waiting_->means()[arm]);
    const auto arms = static_cast<double>(offer.size());
    wait_per_gap_ = patience * std::sqrt((arms - 1) * statistics.t());
    bar_ = std::max(least_wait_per_arm * arms, wait_per_gap_ * least_gap) * (1 - near_tie);
  }

  /// The eligible arm that is due and has waited longest, or no_arm.
  std::size_t to_retry() {
    const Offer& offer = *offer_;
    for (std::size_t i = 0; waiting_->has_untried() && i < offer.size(); ++i) {
      // It goes first.
      if (waiting_->means()[offer[i]] == -infinity && statistics_->awaited(offer[i]) == 0)
        return no_arm;
    }
    const double awaited = offer.awaited();
    const auto visit = [&](std::size_t arm) {
      const double waited = waiting_->waited(arm, statistics_->clock());
      if (waited > bar_ && !is_passed_over(*statistics_, arm, awaited, offer.size())) {
        consider(arm, waited);
      }
    };
    if (offer.is_everything() && offer.size() > few_arms && has_quadratic_variance_) {
      std::ranges::for_each(suspects(), visit);
    } else {
      for (std::size_t i = 0; i < offer.size(); ++i) visit(offer[i]);
    }
    return chosen_;
  }

 private:
  static constexpr double least_wait_per_arm = 4;
  static constexpr double patience = 16;
  static constexpr double least_gap = 0.1;
  static constexpr std::size_t few_arms = 64;

  [[nodiscard]] double wait_of(double mean, double best) const {
    return wait_per_gap_ * (best - mean) / (2 * std::sqrt(family_.variance_at((mean + best) / 2)));
  }

  void consider(std::size_t arm, double waited) {
    const double mean = waiting_->means()[arm];
    if (mean == best_ || mean == -infinity) return;
    if (statistics_->awaited(arm) > 0) waited /= 1 + statistics_->awaited(arm);
    if (waited <= bar_ || !(waited > wait_of(mean, best_) * (1 - near_tie))) return;
    chosen_ = arm;
    bar_ = waited * (1 + near_tie);
  }

  /// An arm's wait does not fall as t rises, nor as the best mean does if the variance is quadratic
  /// in the mean. So one pass rules out most arms for a later clock and a lower best mean.
  KLBANDITS_OUTLINE Positions suspects() const {
    WaitingArms::Suspects& known = waiting_->suspects;
    const double clock = statistics_->clock();
    if (clock <= known.last_clock && best_ >= known.least_best) return known.arms;
    const std::size_t arms = offer_->size();
    note_pass(arms);
    const double fall = 0.008 * std::sqrt(family_.variance_at(best_));
    known.least_best = fall < infinity ? best_ - fall : best_;
    known.arms.clear();
    known.arms.reserve(arms);
    known.last_clock = clock + static_cast<double>(arms) / 4;
    for (std::size_t arm = 0; arm < arms; ++arm) {
      const double mean = waiting_->means()[arm], waited = waiting_->waited(arm, known.last_clock);
      if (waited <= bar_ || mean == -infinity) continue;
      const bool is_early =
          mean < known.least_best && waited < 0.999 * wait_of(mean, known.least_best);
      if (!is_early) known.arms.push_back(arm);
    }
    return known.arms;
  }

  const Offer* offer_;
  const ArmStatistics* statistics_;
  const WaitingArms* waiting_;
  OrientedFamily family_;
  bool has_quadratic_variance_;
  double best_;
  double wait_per_gap_;
  double bar_;
  std::size_t chosen_ = no_arm;
};

}  // namespace klbandits::detail
