// KL-UCB: the largest q with N d(mean, q) <= f (Maillard, Munos & Stoltz 2011; Cappe et al. 2013).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/divergence/arrays.hpp"
#include "klbandits/divergence/family.hpp"
#include "klbandits/engine/index_policy.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

class KlUcbRule : public OptimisticRule {
 public:
  explicit KlUcbRule(const Family& family = {}, std::optional<Bounds> bounds = {},
                     Exploration exploration = Exploration::log())
      : OptimisticRule(RewardModel::of_family(family, bounds), std::move(exploration)) {}

  [[nodiscard]] PolicySpec spec() const {
    return exploration().added_to(spec_with_family("KLUCB", model()));
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    return statistics.model().rescaled_family().upper(
        statistics.rescaled_mean(standing.arm),
        budget(statistics, standing, now).value / standing.pulls);
  }

  void reset(const ArmStatistics& statistics) {
    const OrientedFamily family = statistics.model().rescaled_family();
    highest_ = family.highest();
    is_bernoulli_ = statistics.model().spans_unit_interval();
    is_convex_ = family.convex();
    has_quadratic_variance_ = is_convex_ || family.highest() - family.lowest() == infinity;
    order_of_top_ = is_convex_ ? 1 : 2;
    tangents_.assign(statistics.size(), {});
  }

  [[nodiscard]] bool is_saturated(const ArmStatistics& statistics, std::size_t arm) const {
    return statistics.rescaled_mean(arm) == highest_;
  }

  /// Newton steps from the arm's last tangent: none while it waits, mostly one after a reward.
  IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now, bool sharp) {
    const double mean = statistics.rescaled_mean(standing.arm);
    const Budget f = budget(statistics, standing, now);
    const double per_pull = 1 / standing.pulls;
    const double level = f.value * per_pull;
    Tangent& tangent = tangents_[standing.arm];
    bool is_current = tangent.mean == mean && !sharp;
    for (int steps = 0; steps < 5 && tangent.slope > 0; ++steps) {
      const double step = (level - tangent.level) * tangent.slope;
      const double bend = step * tangent.curvature;
      if (is_current && bend * bend * (standing.pulls + 256) <= 1) {
        return in_time(along(tangent, step, per_pull), f);
      }
      const double point = tangent.point + step + (mean - tangent.mean);
      if (!(point > mean && point < highest_ && level > 0)) break;
      const auto at_point = [&](const auto& family) {
        return tangent_at(family, mean, point, family.divergence(mean, point));
      };
      tangent =
          is_bernoulli_ ? at_point(Bernoulli{}) : at_point(statistics.model().rescaled_family());
      is_current = true;
    }
    const OrientedFamily family = statistics.model().rescaled_family();
    return in_time(solve(family, tangent, mean, f.value / standing.pulls, per_pull), f);
  }

  /// Solves them with vector instructions. Since d is convex, the slope there holds for ever.
  bool bracket_many(const ArmStatistics& statistics, std::size_t first, Moment now,
                    std::span<IndexBounds> bounds) {
    if (!is_bernoulli_ || !exploration().is_of_time_alone()) return false;
    const Bernoulli family;
    std::array<double, 128> means, levels, values;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const bool is_tried = statistics.has_reward(first + i);
      means[i] = is_tried ? statistics.rescaled_mean(first + i) : 0;
      levels[i] = is_tried ? now.drive / statistics.pulls(first + i) : 0;
    }
    invert_many<Side::upper>(family, means, levels, {values.data(), bounds.size()});
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const double bonus = values[i] - means[i];
      const double scale = std::abs(means[i]) + bonus;
      const double slope = family.variance_at(values[i]) * levels[i] / (bonus * now.drive);
      // So near the mean or the top, rounding leaves the slope unknown.
      const bool has_slope =
          std::min(bonus, highest_ - values[i]) > 1e-6 * scale && slope < infinity;
      bounds[i] = has_slope ? around(values[i], scale, slope * (1 + 1e-5), infinity)
                            : around(values[i], scale, 0, values[i] == highest_ ? infinity : 0);
    }
    return true;
  }

  [[nodiscard]] LeadCertificate certify_lead(const ArmStatistics& statistics, Standing standing,
                                             Moment now, const IndexBounds& bracket, Rivals rivals,
                                             double wanted) const {
    if (is_convex_) {
      return OptimisticRule::certify_lead(statistics, standing, now, bracket, rivals, wanted);
    }
    const RewardModel& model = statistics.model();
    const OrientedFamily family = model.rescaled_family();
    // Without convexity: while the mean stays above `least`, the index stays above the bar for as
    // long as (N + m) d(least, bar) <= f - decay m / N.
    const double mean = statistics.rescaled_mean(standing.arm);
    const double rounding =
        rounding_of_certificate(model, std::abs(mean) + std::abs(bracket.floor - mean));
    const double bar = rivals.bar + rounding;
    if (!(bracket.floor > bar && bracket.floor < highest_)) return {};
    const double ratio = family.variance_at(mean) / family.variance_at(bracket.floor);
    const double room = std::sqrt(std::min(1.0, ratio)) * (bracket.floor - bar) / 2;
    const double least = std::max(family.lowest(), mean - room);
    const double cost = least < bar ? family.divergence(least, bar) * (1 + margin) : 0;
    const Budget f = budget(statistics, standing, now);
    const double pulls = (f.value - standing.pulls * cost) / (cost + f.decay / standing.pulls);
    if (!(pulls >= 1)) return {};
    return timed(make_certificate(model, standing.pulls * (mean - least), least,
                                  std::min(wanted, pulls * (1 - 1e-6))),
                 now, rivals);
  }

 private:
  /// The index as a function of the level, near level = d(mean, point). It depends on the family
  /// alone, so no reward voids it.
  struct Tangent {
    double mean = 0;
    double point = 0;
    double level = 0;
    double slope = 0;  // 0: there is no tangent
    double curvature = 0;
  };

  template <class SomeFamily>
  [[nodiscard]] Tangent tangent_at(const SomeFamily& family, double mean, double point,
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
    if (value == highest_) return around(value, scale, 0, infinity);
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
  bool is_bernoulli_ = true;  // the usual case, which spares the choice of a family
  bool is_convex_ = true;
  bool has_quadratic_variance_ = true;
  std::vector<Tangent> tangents_;
};

static_assert(BoundsIndices<KlUcbRule> && CertifiesLeads<KlUcbRule> && KnowsSaturation<KlUcbRule> &&
              FollowsFading<KlUcbRule> && BoundsManyIndices<KlUcbRule>);

using KlUcb = IndexPolicy<KlUcbRule>;

}  // namespace klbandits
