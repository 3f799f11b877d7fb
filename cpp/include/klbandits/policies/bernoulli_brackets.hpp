// Bounds on the Bernoulli kl-UCB index, most of which take no logarithm.
//
// d is jointly convex, so the index is a concave function of the mean and the level. A plane that
// touches it is therefore a ceiling for any arm at any time, and a close one nearby.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "klbandits/divergence/arrays.hpp"
#include "klbandits/divergence/families.hpp"
#include "klbandits/policy/index_rule.hpp"

namespace klbandits::detail {

class TangentPlane {
 public:
  /// No plane: `error` gives NaN.
  TangentPlane() = default;

  /// Where `mean` has the index `point`, for 0 <= mean < point < 1.
  TangentPlane(double mean, double point) : mean_(mean), point_(point) {
    const double bonus = point - mean;
    const double of_ones = cell_divergence(mean, point, bonus);
    const double of_zeros = cell_divergence(1 - mean, 1 - point, -bonus);
    // This loses digits only as point / mean grows, and `error` then allows little change of mean.
    const double log_odds_ratio =
        (bonus - of_ones) / larger(mean, smallest_normal) + (bonus + of_zeros) / (1 - mean);
    level_ = of_ones + of_zeros;
    per_level_ = point * (1 - point) / bonus;
    per_mean_ = per_level_ * log_odds_ratio;
  }

  [[nodiscard]] double per_level() const { return per_level_; }
  [[nodiscard]] double at(double mean, double level) const { return point_ + rise(mean, level); }

  /// How far the index can be below the plane's value c.
  ///
  /// d(mean, c) exceeds the level by as much as d exceeds its own tangent plane. For the ones, that
  /// is a log(a/b) - a + b <= (a - b)^2 / (2 min(a, b)) with a = mean and b = c mean_ / point_, and
  /// for the zeros the like. Since d(mean, .) is convex, the index is then at least
  /// c - (c - mean) excess / level.
  [[nodiscard]] double error(double mean, double level) const {
    const auto twice_excess = [](double a, double change) {
      return change * change / larger(a - std::abs(change), smallest_normal);
    };
    const double step = rise(mean, level);
    const double ones = (mean - mean_) - step * (mean_ / point_);
    const double zeros = (mean - mean_) - step * ((1 - mean_) / (1 - point_));
    return (twice_excess(mean, ones) + twice_excess(1 - mean, zeros)) *
           (std::abs(point_ + step - mean) / (2 * level));
  }

 private:
  [[nodiscard]] double rise(double mean, double level) const {
    return per_level_ * (level - level_) + per_mean_ * (mean - mean_);
  }

  double mean_ = 0;
  double point_ = 0;
  double level_ = 0;
  double per_level_ = 0;
  double per_mean_ = 0;
};

/// Slopes are per unit of f.
class BernoulliBrackets {
 public:
  void reset(std::size_t arms) { planes_.assign(std::min(arms, most_planes), {}); }

  KLBANDITS_INLINE IndexBounds bracket(Standing standing, double mean, double f, bool sharp) {
    TangentPlane& plane = planes_[standing.arm % most_planes];
    const double per_pull = 1 / standing.pulls;
    const std::optional<IndexBounds> bounds = close_bounds(plane, mean, f, per_pull);
    return bounds && !sharp ? *bounds : move_plane(plane, mean, f, per_pull);
  }

  /// One plane through the good arm rules out most arms. The rest are solved by vector code.
  static void bracket_many(const ArmStatistics& statistics, std::size_t first, double f,
                           Benchmark good, std::span<IndexBounds> bounds) {
    const double bar = good.floor;
    const double contact = bar > 0 ? std::max(statistics.rescaled_mean(good.arm), bar / 16) : 0;
    const bool has_plane = contact < bar && bar < 1;
    const TangentPlane plane = has_plane ? TangentPlane(contact, bar) : TangentPlane();
    std::array<double, 128> means, levels, values;
    std::array<std::size_t, 128> places;
    std::size_t unsolved = 0;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (!statistics.has_reward(first + i)) continue;
      const double mean = means[unsolved] = statistics.rescaled_mean(first + i);
      const double per_pull = 1 / statistics.pulls(first + i);
      const double ceiling = plane.at(mean, f * per_pull) + margin * bar;
      bounds[i] = {0, ceiling, plane.per_level() * per_pull, infinity};
      if (has_plane && ceiling < bar) continue;
      levels[unsolved] = f * per_pull;
      places[unsolved++] = i;
    }
    invert_many<Side::upper>(Bernoulli{}, means, levels, {values.data(), unsolved});
    for (std::size_t k = 0; k < unsolved; ++k) {
      bounds[places[k]] =
          around_solution(means[k], values[k], 1 / statistics.pulls(first + places[k]));
    }
  }

 private:
  // Arms can share a plane, since each is valid for all. This many fit in the processor's cache.
  static constexpr std::size_t most_planes = 8192;

  /// Returns nothing unless the bounds are much closer than the effect of one more pull.
  KLBANDITS_INLINE static std::optional<IndexBounds> close_bounds(const TangentPlane& plane,
                                                                  double mean, double f,
                                                                  double per_pull) {
    const double value = plane.at(mean, f * per_pull);
    const double error = plane.error(mean, f * per_pull);
    if (!(error < smaller(0.2 * per_pull, 1e-3) * (value - mean))) return std::nullopt;
    return IndexBounds{value * (1 - margin) - error, value * (1 + margin),
                       plane.per_level() * per_pull, infinity};
  }

  /// By Newton's method, which mostly takes one step.
  KLBANDITS_OUTLINE static IndexBounds move_plane(TangentPlane& plane, double mean, double f,
                                                  double per_pull) {
    const double level = f * per_pull;
    for (int steps = 0; steps < 4; ++steps) {
      const double point = plane.at(mean, level);
      if (!(has_slope(mean, point) && level > 0)) break;
      plane = {mean, point};
      if (const auto bounds = close_bounds(plane, mean, f, per_pull)) return *bounds;
    }
    const double index = Bernoulli{}.upper(mean, level);
    if (has_slope(mean, index)) plane = {mean, index};
    return around_solution(mean, index, per_pull);
  }

  /// Nearer to the mean or to 1, rounding leaves the slope unknown.
  static bool has_slope(double mean, double index) {
    return index - mean > 1e-9 * index && index < 1;
  }

  static IndexBounds around_solution(double mean, double index, double per_pull) {
    if (!has_slope(mean, index)) return around(index, index, 0, index == 1 ? infinity : 0);
    const double slope = index * (1 - index + margin) / (index - mean) * per_pull;
    return around(index, index, slope * (1 + 1e-3), infinity);
  }

  std::vector<TangentPlane> planes_;
};

}  // namespace klbandits::detail
