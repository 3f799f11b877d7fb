// Forced pulls of arms that the policy's own rule would neglect for too long.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "klbandits/divergence/instruction_set.hpp"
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
    for (std::size_t first = 0; first < offer.size(); first += block_size) {
      const std::size_t end = std::min(first + block_size, offer.size());
      if (offer.is_everything() && end - first == block_size && !may_have_due_arm(first)) continue;
      for (std::size_t i = first; i < end; ++i) {
        const double waited = waiting_->waited(offer[i], statistics_->clock());
        if (waited > bar_ && !is_passed_over(*statistics_, offer[i], awaited, offer.size())) {
          consider(offer[i], waited);
        }
      }
    }
    return chosen_;
  }

 private:
  static constexpr double least_wait_per_arm = 4;
  static constexpr double patience = 16;
  static constexpr double least_gap = 0.1;
  static constexpr std::size_t block_size = 32;

  void consider(std::size_t arm, double waited) {
    const double mean = waiting_->means()[arm];
    if (mean == best_ || mean == -infinity) return;
    if (statistics_->awaited(arm) > 0) waited /= 1 + statistics_->awaited(arm);
    const double variance = family_.variance_at((mean + best_) / 2);
    const double wait = wait_per_gap_ * (best_ - mean) / (2 * std::sqrt(variance));
    if (waited <= bar_ || !(waited > wait * (1 - near_tie))) return;
    chosen_ = arm;
    bar_ = waited * (1 + near_tie);
  }

  /// The test of `consider` on a block of arms, squared so that it vectorises, and a thousandth
  /// looser. Where both sides overflow or underflow, it passes.
  [[nodiscard]] KLBANDITS_OUTLINE bool may_have_due_arm(std::size_t first) const {
    const auto screen = [&](auto variance_at) {
      return run_vectorised([&] {
        std::uint64_t passed = 0;
        for (std::size_t arm = first; arm < first + block_size; ++arm) {
          const double mean = waiting_->means()[arm];
          const double waited = waiting_->waited(arm, statistics_->clock());
          const double wait = 0.499 * wait_per_gap_ * (best_ - mean);
          const double variance = variance_at((mean + best_) / 2);
          passed += (waited > bar_) & !(waited * waited * variance < wait * wait);
        }
        return passed > 0;
      });
    };
    return family_.with_variance_formula(screen, true);
  }

  const Offer* offer_;
  const ArmStatistics* statistics_;
  const WaitingArms* waiting_;
  OrientedFamily family_;
  double best_;
  double wait_per_gap_;
  double bar_;
  std::size_t chosen_ = no_arm;
};

}  // namespace klbandits::detail
