// Binomial and Poisson samplers, for any mean. Counts are whole numbers held in doubles.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "klbandits/random/continuous.hpp"

namespace klbandits {

/// log(n!) - log(sqrt(2 pi n) (n / e)^n), to 2e-16 for n >= 16.
inline double stirling_error(double n) {
  const double s = 1 / (n * n);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / n;
}

namespace detail {

/// Minus the log of a Poisson mass, in the saddle-point form of Loader (2000). Its terms are of
/// the size of excess = count - mean, where those of the textbook form are of the size of the mean.
inline double poisson_neg_log_mass(double count, double mean, double excess) {
  if (count >= 16) {
    return (count * std::log1p(excess / mean) - excess) +
           0.5 * std::log(2 * std::numbers::pi * count) + stirling_error(count);
  }
  double factorial = 1;
  for (double factor = 2; factor <= count; ++factor) factorial *= factor;
  return std::log(factorial) - count * std::log(mean) + mean;
}

/// A binomial law with chance <= 1/2, or with chance 0 and infinite trials its Poisson limit.
struct CountLaw {
  double trials;
  double chance;
  double mean;

  double variance() const { return mean * (1 - chance); }

  /// mass(count) / mass(count - 1) is rise(count) / fall(count).
  double rise(double count) const { return mean - (count - 1) * chance; }
  double fall(double count) const { return count * (1 - chance); }

  /// Minus the log of the mass, up to a constant.
  double neg_log_mass(double count) const {
    const double excess = count - mean;
    const double successes = poisson_neg_log_mass(count, mean, excess);
    if (chance == 0) return successes;
    return successes + poisson_neg_log_mass(trials - count, trials - mean, -excess);
  }

  /// Whether height <= mass(count) / mass(mode).
  bool is_under_mass(double height, double count, double mode) const {
    const double distance = std::abs(count - mode);
    if (distance <= 15) {
      double rises = 1;
      double falls = 1;
      const double first = std::min(count, mode);
      for (double step = 1; step <= distance; ++step) {
        rises *= rise(first + step) / mean;
        falls *= fall(first + step) / mean;
      }
      return count > mode ? height * falls <= rises : height * rises <= falls;
    }
    const double log_height = std::log(height);
    // The log of the ratio is within `error` of its normal approximation (Kachitvichyanukul and
    // Schmeiser 1988), for a distance below variance / 2 - 1.
    if (distance < variance() / 2 - 1) {
      const double scaled = distance / variance();
      const double error =
          scaled * (((distance / 3 + 0.625) * distance + 1.0 / 6) / variance() + 0.5);
      const double gap = log_height + 0.5 * distance * scaled;
      if (std::abs(gap) > error) return gap < 0;
    }
    return log_height <= neg_log_mass(mode) - neg_log_mass(count);
  }
};

/// Inversion, for a mean below 10.
template <class Source>
double draw_small_count(Source& source, const CountLaw& law) {
  for (;;) {
    double rest = draw_uniform(source);
    if (rest < 1 - law.mean) return 0;  // The mass at 0 is at least 1 - mean.
    double mass = std::exp(law.chance == 0 ? -law.mean : law.trials * std::log1p(-law.chance));
    // Rounding can leave a sliver of [0, 1) that no count takes. Then the draw is repeated.
    for (double count = 0; count <= law.trials && mass > 0; ++count) {
      if (rest < mass) return count;
      rest -= mass;
      mass *= law.rise(count + 1) / law.fall(count + 1);
    }
  }
}

/// std::floor for |x| < 2^63, which is a library call on baseline x86-64.
inline double round_down(double x) {
  const auto whole = static_cast<std::int64_t>(x);
  return static_cast<double>(whole - (x < static_cast<double>(whole)));
}

/// Transformed rejection with a squeeze (BTRS, Hormann 1993), for a mean of 10 or more.
template <class Source>
double draw_large_count(Source& source, const CountLaw& law) {
  const double deviation = std::sqrt(law.variance());
  const double slope = 1.15 + 2.53 * deviation;
  const double tails = -0.0873 + 0.0248 * slope + 0.01 * law.chance;
  // Candidates are offsets from a whole number, so that a huge mean does not round them.
  const double base = law.mean < 0x1p53 ? round_down(law.mean) : law.mean;
  const double fraction = law.mean - base;
  for (;;) {
    const double u = draw_open_uniform(source) - 0.5;
    const double v = draw_open_uniform(source);
    const double edge = 0.5 - std::abs(u);
    const double offset = (2 * tails / edge + slope) * u + (fraction + 0.5);
    const double count = base + (std::abs(offset) < 0x1p53 ? round_down(offset) : offset);
    if (edge >= 0.07 && v * slope <= 0.92 * slope - 4.2) return count;
    if (count < 0 || count > law.trials) continue;
    const double hat = (2.83 + 5.1 / slope) * deviation / (tails / (edge * edge) + slope);
    const double mode = base + (fraction + law.chance >= 1 ? 1 : 0);
    if (law.is_under_mass(v * hat, count, mode)) return count;
  }
}

template <class Source>
double draw_count(Source& source, const CountLaw& law) {
  if (law.mean == 0) return 0;
  return law.mean < 10 ? draw_small_count(source, law) : draw_large_count(source, law);
}

}  // namespace detail

/// The successes in a whole number of trials, up to 2^53. A sure outcome takes no word.
template <class Source>
double draw_binomial(Source& source, double trials, double chance) {
  const double rarer = std::min(chance, 1 - chance);
  const double count = detail::draw_count(source, {trials, rarer, trials * rarer});
  return chance > 0.5 ? trials - count : count;
}

/// Poisson with a finite mean. Above 2^53 the count is rounded to a double.
template <class Source>
double draw_poisson(Source& source, double mean) {
  // Here the skewness moves a count by less than the spacing of doubles.
  if (mean > 0x1p64) return mean + std::sqrt(mean) * draw_normal(source);
  return detail::draw_count(source, {std::numeric_limits<double>::infinity(), 0, mean});
}

}  // namespace klbandits
