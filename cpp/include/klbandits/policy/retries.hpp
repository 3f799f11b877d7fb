// Forced pulls of arms that the policy's own rule would neglect for too long.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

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
///
/// Returns the eligible arm that is due and has waited longest, or no_arm.
inline std::size_t losing_arm_to_retry(const Offer& offer, const ArmStatistics& statistics,
                                       const ChangeDetector& detector) {
  constexpr double least_wait_per_arm = 4;
  constexpr double patience = 16;
  constexpr double least_gap = 0.1;

  const double clock = statistics.clock();
  double best = -infinity;
  double longest = 0;
  for (std::size_t i = 0; i < offer.size(); ++i) {
    const auto& [mean, last_seen, credit] = detector.waiting(offer[i]);
    if (mean == -infinity && statistics.awaited(offer[i]) == 0) return no_arm;  // It goes first.
    best = std::max(best, mean);
    longest = std::max(longest, credit + (clock - last_seen));
  }
  const auto arms = static_cast<double>(offer.size());
  const double wait_per_gap = patience * std::sqrt((arms - 1) * statistics.t());
  const double least_wait = std::max(least_wait_per_arm * arms, wait_per_gap * least_gap);

  std::size_t chosen = no_arm;
  double bar = least_wait * (1 - near_tie);
  if (longest <= bar) return no_arm;
  offer.for_each_eligible([&](std::size_t arm) {
    const auto& [mean, last_seen, credit] = detector.waiting(arm);
    double waited = credit + (clock - last_seen);
    if (waited <= bar || mean == best || mean == -infinity) return;
    if (statistics.awaited(arm) > 0) waited /= 1 + statistics.awaited(arm);
    const double variance = detector.scale().family().variance_at((mean + best) / 2);
    const double wait = wait_per_gap * (best - mean) / (2 * std::sqrt(variance));
    if (waited <= bar || !(waited > wait * (1 - near_tie))) return;
    chosen = arm;
    bar = waited * (1 + near_tie);
  });
  return chosen;
}

}  // namespace klbandits::detail
