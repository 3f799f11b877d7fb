// Bounds on the kl-UCB index of any family, from its tangent as a function of the level.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "klbandits/divergence/family.hpp"
#include "klbandits/policy/index_rule.hpp"

namespace klbandits::detail {

/// Slopes and reaches are per unit of f.
class FamilyBrackets {
 public:
  void reset(OrientedFamily family, std::size_t arms) {
    highest_ = family.highest();
    is_convex_ = family.convex();
    has_quadratic_variance_ = is_convex_ || family.highest() - family.lowest() == infinity;
    order_of_top_ = is_convex_ ? 1 : 2;
    tangents_.assign(arms, {});
  }

  /// Newton steps from the arm's last tangent: none while it waits, mostly one after a reward.
  KLBANDITS_OUTLINE IndexBounds bracket(OrientedFamily family, Standing standing, double mean,
                                        double f, bool sharp) {
    const double per_pull = 1 / standing.pulls;
    const double level = f * per_pull;
    Tangent& tangent = tangents_[standing.arm];
    bool is_current = tangent.mean == mean && !sharp;
    for (int steps = 0; steps < 5 && tangent.slope > 0; ++steps) {
      const double step = (level - tangent.level) * tangent.slope;
      const double bend = step * tangent.curvature;
      if (is_current && bend * bend * (standing.pulls + 256) <= 1) {
        return along(tangent, step, per_pull);
      }
      const double point = tangent.point + step + (mean - tangent.mean);
      if (!(point > mean && point < highest_ && level > 0)) break;
      tangent = tangent_at(family, mean, point, family.divergence(mean, point));
      is_current = true;
    }
    return solve(family, tangent, mean, f / standing.pulls, per_pull);
  }

 private:
  /// The index as a function of the level, near level = d(mean, point). It depends on the family
  /// alone, so no reward invalidates it.
  struct Tangent {
    double mean = 0;
    double point = 0;
    double level = 0;
    double slope = 0;  // 0: there is no tangent
    double curvature = 0;
  };

  [[nodiscard]] Tangent tangent_at(OrientedFamily family, double mean, double point,
                                   double level) const {
    const double steepness = 1 / (point - mean);
    return {mean, point, level, family.variance_at(point) * steepness,
            steepness + order_of_top_ / (highest_ - point)};
  }

  /// With a quadratic variance function, the logarithm of dd/dq = (q - mean) / V(q) changes no
  /// faster than the curvature, 1/(q - mean) + k/(highest - q), where V vanishes at the top to an
  /// order of at most k. So while |step| curvature <= 1/8, the index is within curvature step^2 of
  /// point + step, and its slope within a factor 1.4. Where d is convex, the index is concave and
  /// the tangent is a ceiling for ever.
  [[nodiscard]] IndexBounds along(const Tangent& tangent, double step, double per_pull) const {
    const double centre = tangent.point + step;
    const double error = tangent.curvature * step * step;
    const double rounding = margin * (std::abs(tangent.mean) + (centre - tangent.mean));
    const double slope = tangent.slope * per_pull;
    if (is_convex_) return {centre - error - rounding, centre + rounding, slope, infinity};
    return {centre - error - rounding, centre + error + rounding, 1.4 * slope,
            (0.125 / tangent.curvature - step) / slope};
  }

  KLBANDITS_OUTLINE IndexBounds solve(OrientedFamily family, Tangent& tangent, double mean,
                                      double level, double per_pull) const {
    const double value = family.upper(mean, level);
    const double bonus = value - mean;
    const double scale = std::abs(mean) + bonus;
    tangent = {};
    // A mean of 0 that is infinitely far from all others is its own index at every level.
    const bool is_stuck =
        value == 0 && mean == 0 && highest_ == infinity && family.divergence(0, 1) == infinity;
    if (value == highest_ || is_stuck) return around(value, scale, 0, infinity);
    // So near the mean, rounding leaves the slope unknown.
    if (!(bonus > 1e-9 * scale)) return around(value, scale);
    if (!has_quadratic_variance_) {
      // V(q) <= (highest - q)(q - lowest) (Bhatia & Davis 2000) bounds every later slope.
      const double slope = (highest_ - value + margin * scale) * (value - family.lowest()) / bonus;
      return around(value, scale, slope * per_pull * (1 + 1e-6), infinity);
    }
    tangent = tangent_at(family, mean, value, level);
    if (tangent.slope > 0 && tangent.slope < infinity) return along(tangent, 0, per_pull);
    tangent = {};
    return around(value, scale);
  }

  double highest_ = 1;
  double order_of_top_ = 1;
  bool is_convex_ = true;
  bool has_quadratic_variance_ = true;
  std::vector<Tangent> tangents_;
};

}  // namespace klbandits::detail
