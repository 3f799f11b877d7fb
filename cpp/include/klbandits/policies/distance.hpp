// How far an arm is from the best mean, for the IMED, DMED and MED rules. Means are rescaled, and
// an arm whose mean is the best is at distance 0.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "klbandits/divergence/family.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits {

/// lower <= distance <= upper, and if the best mean falls by at most `reach`, the distance falls by
/// at most `slope` times as much from `lower`.
struct DistanceRange {
  double lower = 0;
  double upper = 0;
  double slope = 0;
  double reach = infinity;
};

/// d(mean, best) in an exponential family.
class FamilyDistance {
 public:
  explicit FamilyDistance(Family family = {}, std::optional<Bounds> bounds = {})
      : model_(RewardModel::of_family(family, bounds)), family_(std::move(family)) {}

  [[nodiscard]] const RewardModel& model() const { return model_; }

  [[nodiscard]] double value(const ArmStatistics& statistics, std::size_t arm, double best) const {
    const double mean = statistics.rescaled_mean(arm);
    return mean < best ? family_.divergence(mean, best) : 0;
  }

  /// dd/dq = (q - mean) / V(q). Where d is convex that bounds every slope below q. Otherwise V
  /// keeps half its value over the reach: it is at most quadratic from the lowest mean or, on a
  /// finite range, changes no faster than that range.
  [[nodiscard]] DistanceRange range(const ArmStatistics& statistics, std::size_t arm, double best,
                                    bool /*sharp*/) const {
    const double mean = statistics.rescaled_mean(arm);
    if (mean >= best) return {};
    const double distance = family_.divergence(mean, best);
    const double variance = family_.variance_at(best);
    const double slope = (best - mean) / variance * (1 + 1e-9);
    if (!(slope > 0 && slope < infinity && distance < infinity)) return {distance, distance, 0, 0};
    if (family_.convex()) return {distance, distance, slope};
    const double span = family_.highest() - family_.lowest();
    return {distance, distance, 2 * slope,
            span < infinity ? variance / (2 * span) : (best - family_.lowest()) / 4};
  }

 private:
  RewardModel model_;
  Family family_;
};

/// K_inf(law, best).
class EmpiricalDistance {
 public:
  explicit EmpiricalDistance(Bounds bounds = {}, std::size_t bins = 0)
      : model_(RewardModel::empirical(bounds, bins)) {}

  [[nodiscard]] const RewardModel& model() const { return model_; }

  [[nodiscard]] double value(const ArmStatistics& statistics, std::size_t arm, double best) const {
    if (statistics.mean(arm) >= best) return 0;
    if (best >= model_.bounds.high) return infinity;
    return solve_kinf(statistics.law(arm).sample().atoms(), best, model_.bounds.high).value;
  }

  [[nodiscard]] DistanceRange range(const ArmStatistics& statistics, std::size_t arm, double best,
                                    bool sharp) const {
    if (statistics.mean(arm) >= best) return {};
    if (best >= model_.bounds.high) return {infinity, infinity, 0, 0};
    const KinfRange range = statistics.law(arm).kinf_range(best, model_.bounds.high, sharp);
    return {range.lower, range.upper, range.slope * (1 + 1e-9)};
  }

 private:
  RewardModel model_;
};

}  // namespace klbandits
