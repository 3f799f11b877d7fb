// An interval for the difference of two means that holds at all times, under any sampling.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "klbandits/evidence/verdict.hpp"

namespace klbandits {

/// One mean minus another, in reward units. The estimate is NaN if an arm has no reward.
struct Difference {
  double estimate = 0;
  double lower = 0;
  double upper = 0;
};

namespace detail {

/// Rounding must not leave the estimate outside its interval.
inline Difference holding(double estimate, double lower, double upper) {
  return {estimate, std::fmin(lower, estimate), std::fmax(upper, estimate)};
}

/// The largest lead by which arm `better` is proved to beat arm `worse`, in standard units.
inline double proved_lead(const StandardUnits& units, const ArmStatistics& statistics,
                          std::size_t better, std::size_t worse, double threshold) {
  const Factors first(units, statistics, better, Role::better);
  const Factors second(units, statistics, worse, Role::worse);
  const auto excess = [&](double lead) {
    const double least = Edge(units, first, second, -lead).least(0, 4 * threshold).value;
    return std::max(least, 0.0) - threshold;
  };

  // No factor exceeds 1 at the empirical means, so their difference is never proved.
  const Edge edge(units, first, second, 0);
  double open = (edge.up().count > 0 ? edge.up().mean : units.range.low) -
                (edge.down().count > 0 ? edge.down().mean : units.range.high);
  double open_excess = -threshold;
  const double least_lead = units.range.low - units.range.high;
  double proved = open, proved_excess = open_excess;
  for (double stride = 4 * edge.standard_error(); proved_excess < 0; stride *= 4) {
    if (proved <= least_lead || stride > largest_reward * largest_reward) return least_lead;
    open = proved;
    open_excess = proved_excess;
    proved = std::max(open - stride, least_lead);
    proved_excess = excess(proved);
  }

  // False position with the Illinois rule. It can stop at any step, since `proved` is always valid.
  double last = 0;
  for (int step = 0; step < 100; ++step) {
    const double lead = proved + (open - proved) * (proved_excess / (proved_excess - open_excess));
    if (!(lead > proved && lead < open)) break;
    const double found = excess(lead);
    (found >= 0 ? proved : open) = lead;
    (found >= 0 ? proved_excess : open_excess) = found;
    if (found >= 0 && found < 1e-7) break;
    if (found * last > 0) (found >= 0 ? open_excess : proved_excess) /= 2;
    last = found;
  }
  return proved;
}

}  // namespace detail

/// The mean of `arm` minus that of `other`, in either direction. If the arms do not drift, the
/// interval ever misses it with chance at most 1 - confidence. The positions are not checked.
inline Difference difference(const ArmStatistics& statistics, std::size_t arm, std::size_t other,
                             double confidence = 0.95) {
  const double threshold = detail::threshold_of(2, detail::checked_confidence(confidence));
  const detail::StandardUnits units(statistics.model());
  if (arm == other) return {};
  const bool maximises = statistics.model().sign() > 0;
  const std::size_t a = maximises ? arm : other, b = maximises ? other : arm;
  const double estimate = statistics.mean(arm) - statistics.mean(other);
  const double lower = units.unit * detail::proved_lead(units, statistics, a, b, threshold);
  const double upper = 0 - units.unit * detail::proved_lead(units, statistics, b, a, threshold);
  return detail::holding(estimate, lower, upper);
}

}  // namespace klbandits
