// With drift = Restart: the pulls that watch the losing arms, ahead of the policy's own rule.
// docs/drift.md gives the rule, and the problems on which its constants were chosen.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "klbandits/policy/offer.hpp"
#include "klbandits/statistics/change_detector.hpp"

namespace klbandits::detail {

/// A losing arm is due once it has waited max(4 K, 16 max(gap, 0.1) sqrt((K - 1) t)) rounds for
/// each of its pulls that would then be pending. The gap to the best mean is in units of two
/// standard deviations, so that for fair coins it is the plain difference.
///
/// Returns the eligible arm that is due and has waited longest, or no_arm.
inline std::size_t arm_to_retry(const Offer& offer, const ArmStatistics& statistics,
                                const ChangeDetector& detector) {
  constexpr double least_wait_per_arm = 4;
  constexpr double patience = 16;
  constexpr double least_gap = 0.1;

  double best = -infinity;
  for (std::size_t i = 0; i < offer.size(); ++i) {
    const double mean = detector.waiting(offer[i]).mean;
    if (mean == -infinity && statistics.pending(offer[i]) == 0) return no_arm;  // It goes first.
    best = std::max(best, mean);
  }
  const auto arms = static_cast<double>(offer.size());
  const double wait_per_gap = patience * std::sqrt((arms - 1) * statistics.t());
  const double least_wait = std::max(least_wait_per_arm * arms, wait_per_gap * least_gap);

  std::size_t chosen = no_arm;
  double bar = least_wait * (1 - near_tie);
  offer.for_each_eligible([&](std::size_t arm) {
    const auto& [mean, last_seen, credit] = detector.waiting(arm);
    double waited = credit + (statistics.clock() - last_seen);
    if (waited <= bar || mean == best || mean == -infinity) return;
    if (statistics.pending(arm) > 0) waited /= 1 + statistics.pending(arm);
    const double variance = detector.scale().family().variance_at((mean + best) / 2);
    const double wait = wait_per_gap * (best - mean) / (2 * std::sqrt(variance));
    if (waited <= bar || !(waited > wait * (1 - near_tie))) return;
    chosen = arm;
    bar = waited * (1 + near_tie);
  });
  return chosen;
}

}  // namespace klbandits::detail
