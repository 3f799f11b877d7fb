// How far an arm is from the best mean, for the IMED, DMED and MED rules. Means are rescaled, and
// an arm whose mean is the best is at distance 0.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "klbandits/divergence/family.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "klbandits/policy/spec.hpp"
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
  explicit FamilyDistance(const Family& family = {}, std::optional<Bounds> bounds = {})
      : model_(RewardModel::of_family(family, bounds)) {}

  /// The spec of a policy of this `kind` that uses this distance.
  [[nodiscard]] PolicySpec spec(const std::string& kind) const {
    return spec_with_family(kind, model_);
  }

  [[nodiscard]] const RewardModel& model() const { return model_; }

  /// The mean from which every smaller one is infinitely far.
  static double top(const ArmStatistics& statistics) {
    return statistics.model().rescaled_family().highest();
  }

  static double value(const ArmStatistics& statistics, std::size_t arm, double best) {
    const double mean = statistics.rescaled_mean(arm);
    return mean < best ? statistics.model().rescaled_family().divergence(mean, best) : 0;
  }

  /// dd/dq = (q - mean) / V(q). Where d is convex that bounds every slope below q. Otherwise V
  /// keeps half its value over the reach: it is at most quadratic from the lowest mean or, on a
  /// finite range, changes no faster than that range.
  static DistanceRange range(const ArmStatistics& statistics, std::size_t arm, double best,
                             bool /*sharp*/) {
    const double mean = statistics.rescaled_mean(arm);
    if (mean >= best) return {};
    // It is infinitely far from every positive mean.
    if (mean == 0 && statistics.has_only_zeros(arm)) return {infinity, infinity, 0, best / 2};
    const OrientedFamily family = statistics.model().rescaled_family();
    const double distance = family.divergence(mean, best);
    const double variance = family.variance_at(best);
    const double slope = (best - mean) / variance * (1 + 1e-9);
    if (!(slope > 0 && slope < infinity && distance < infinity)) return {distance, distance, 0, 0};
    if (family.convex()) return {distance, distance, slope};
    const double span = family.highest() - family.lowest();
    return {distance, distance, 2 * slope,
            span < infinity ? variance / (2 * span) : (best - family.lowest()) / 4};
  }

 private:
  RewardModel model_;
};

/// K_inf(law, best).
class EmpiricalDistance {
 public:
  explicit EmpiricalDistance(Bounds bounds = {}, std::size_t bins = 0)
      : model_(RewardModel::empirical(bounds, bins).with_law_near_zero()) {}

  /// `kind` is the name of the policy's variant for a family.
  [[nodiscard]] PolicySpec spec(const std::string& kind) const {
    return spec_of("Empirical" + kind, model_);
  }

  [[nodiscard]] const RewardModel& model() const { return model_; }

  static double top(const ArmStatistics& statistics) { return statistics.law_bounds().high; }

  static double value(const ArmStatistics& statistics, std::size_t arm, double best) {
    if (statistics.rescaled_mean(arm) >= best) return 0;
    if (best >= top(statistics)) return infinity;
    return solve_kinf(statistics.law(arm).sample().atoms(), best, top(statistics)).value;
  }

  static DistanceRange range(const ArmStatistics& statistics, std::size_t arm, double best,
                             bool sharp) {
    if (statistics.rescaled_mean(arm) >= best) return {};
    if (best >= top(statistics)) return {infinity, infinity, 0, 0};
    const KinfRange range = statistics.law(arm).kinf_range(best, top(statistics), sharp);
    return {range.lower, range.upper, range.slope * (1 + 1e-9)};
  }

 private:
  RewardModel model_;
};

}  // namespace klbandits
