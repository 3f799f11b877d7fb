// The classical one-parameter exponential families, parametrised by the mean.
//
// Every family has these members. They check nothing: means lie in [lowest(), highest()] and are
// finite, levels lie in [0, inf], and a parameter is positive and finite.
//   divergence(p, q)    KL(P_p, P_q), extended to the boundary by limits
//   upper(mean, level)  the largest q with divergence(mean, q) <= level; in [mean, highest()]
//   lower(mean, level)  the smallest such q; in [lowest(), mean]
//   variance_at(mean)   the variance of the law with that mean
//   convex()            whether the divergence is jointly convex
// Their template parameters are for arrays.hpp, which works on many elements at once.
#pragma once

#include <cmath>
#include <numbers>

#include "klbandits/divergence/transfer.hpp"

namespace klbandits {
namespace detail {

/// The family `General`, with its one parameter fixed at 1.
template <class General>
struct WithParameterOne {
  template <Extremes extremes = Extremes::evaluated>
  KLBANDITS_INLINE double divergence(double p, double q) const {
    return General{1}.template divergence<extremes>(p, q);
  }
  template <class Solve = SolveTransfer>
  KLBANDITS_INLINE double upper(double mean, double level, Solve solve = {}) const {
    return General{1}.upper(mean, level, solve);
  }
  template <class Solve = SolveTransfer>
  KLBANDITS_INLINE double lower(double mean, double level, Solve solve = {}) const {
    return General{1}.lower(mean, level, solve);
  }
  double variance_at(double mean) const { return General{1}.variance_at(mean); }
  static constexpr double lowest() { return General::lowest(); }
  static constexpr double highest() { return General{1}.highest(); }
  static constexpr bool convex() { return General::convex(); }
  friend bool operator==(const WithParameterOne&, const WithParameterOne&) = default;
};

}  // namespace detail

/// The number of successes in `trials` independent trials.
struct Binomial {
  double trials = 1;

  template <detail::Extremes extremes = detail::Extremes::evaluated>
  KLBANDITS_INLINE double divergence(double p, double q) const {
    return detail::cell_divergence<extremes>(p, q, q - p) +
           detail::cell_divergence<extremes>(trials - p, trials - q, p - q);
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double upper(double mean, double level, Solve solve = {}) const {
    const auto transfer = solve(mean, trials - mean, level);
    const double end = transfer.time > 40 ? trials : detail::smaller(mean + transfer.moved, trials);
    return level == 0 ? mean : end;
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double lower(double mean, double level, Solve solve = {}) const {
    const auto transfer = solve(trials - mean, mean, level);
    return level == 0 ? mean : detail::remainder_of(mean, transfer);
  }
  double variance_at(double mean) const { return mean * ((trials - mean) / trials); }
  static constexpr double lowest() { return 0; }
  constexpr double highest() const { return trials; }
  static constexpr bool convex() { return true; }
  friend bool operator==(const Binomial&, const Binomial&) = default;
};

/// Rewards of 0 or 1.
struct Bernoulli : detail::WithParameterOne<Binomial> {};

/// Counts of rare events.
struct Poisson {
  template <detail::Extremes extremes = detail::Extremes::evaluated>
  KLBANDITS_INLINE double divergence(double p, double q) const {
    return detail::cell_divergence<extremes>(p, q, q - p);
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double upper(double mean, double level, Solve solve = {}) const {
    const double moved = solve(mean, detail::infinity, level).moved;
    return mean + (level == 0 || level == detail::infinity || mean == 0 ? level : moved);
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double lower(double mean, double level, Solve solve = {}) const {
    const auto transfer = solve(detail::infinity, mean, level);
    return level == 0 ? mean : detail::remainder_of(mean, transfer);
  }
  double variance_at(double mean) const { return mean; }
  static constexpr double lowest() { return 0; }
  static constexpr double highest() { return detail::infinity; }
  static constexpr bool convex() { return true; }
  friend bool operator==(const Poisson&, const Poisson&) = default;
};

/// Gamma laws of one shape. The divergence is shape (p/q - 1 - log(p/q)).
struct Gamma {
  double shape = 1;

  template <detail::Extremes extremes = detail::Extremes::evaluated>
  KLBANDITS_INLINE double divergence(double p, double q) const {
    const double ratio = p / q;
    const double ordinary = shape * detail::log_excess((p - q) / q, ratio);
    if (detail::is_ordinary(ratio)) return ordinary;
    if constexpr (extremes == detail::Extremes::left_out) return detail::not_a_number;
    if (p == q) return 0;
    if (p == 0 || q == 0) return detail::infinity;
    return ratio > 1 ? shape * p / q : shape * (detail::log_ratio(q, p) - 1);
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double upper(double mean, double level, Solve solve = {}) const {
    const auto transfer = solve(detail::infinity, 1, level / shape);
    const double end = transfer.time < 0.5 ? mean + mean * (transfer.moved / (1 - transfer.moved))
                                           : detail::decayed(mean, -transfer.time);
    return level == detail::infinity ? level : end;
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double lower(double mean, double level, Solve solve = {}) const {
    const double growth = solve(1, detail::infinity, level / shape).moved;
    const double end = growth < 1 ? mean - mean * (growth / (1 + growth)) : mean / (1 + growth);
    return level / shape > 1e300 ? mean / level * shape : end;
  }
  double variance_at(double mean) const { return mean * (mean / shape); }
  static constexpr double lowest() { return 0; }
  static constexpr double highest() { return detail::infinity; }
  static constexpr bool convex() { return false; }
  friend bool operator==(const Gamma&, const Gamma&) = default;
};

/// Waiting times: gamma laws of shape 1.
struct Exponential : detail::WithParameterOne<Gamma> {};

/// Normal laws of one variance.
struct Gaussian {
  double variance = 1;

  double divergence(double p, double q) const {
    const double distance = (q - p) / std::sqrt(variance);
    return distance / 2 * distance;
  }
  double upper(double mean, double level) const { return shifted(mean, level, 1); }
  double lower(double mean, double level) const { return shifted(mean, level, -1); }
  double variance_at(double) const { return variance; }
  static constexpr double lowest() { return -detail::infinity; }
  static constexpr double highest() { return detail::infinity; }
  static constexpr bool convex() { return true; }
  friend bool operator==(const Gaussian&, const Gaussian&) = default;

 private:
  double shifted(double mean, double level, double side) const {
    const double square = 2 * variance * level;
    if (!(square > 1e-250 && square < 1e250)) {
      return mean + side * (std::sqrt(variance) * std::sqrt(level) * std::numbers::sqrt2);
    }
    const double radius = std::sqrt(square);
    const double end = mean + side * radius;
    if (std::abs(end) > radius / 16) return end;
    // The sum cancels, so the rounding errors of the square and of its root matter.
    const double missing =
        std::fma(2 * variance, level, -square) + std::fma(-radius, radius, square);
    return end + side * missing / (2 * radius);
  }
};

/// The number of failures before a given number of successes.
///
/// With r successes, the divergence from p to q is that of the cells (p, r) and (q, r), the second
/// pair being scaled to the total of the first.
struct NegativeBinomial {
  double successes = 1;

  double divergence(double p, double q) const {
    if (p == q) return 0;
    if (q == 0) return detail::infinity;
    const double before = p + successes, after = q + successes;
    const double moved = scaled(successes, q - p, after);
    return cell(p, q, before, after, moved) + cell(successes, successes, before, after, -moved);
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double upper(double mean, double level, Solve solve = {}) const {
    const auto [moved, time] = solve(mean, successes, level);
    const double end = time < 0.5 ? mean + (moved + (mean + moved) * (moved / (successes - moved)))
                                  : detail::decayed(mean + moved, -time);
    return level == 0 ? mean : end;
  }
  template <class Solve = detail::SolveTransfer>
  KLBANDITS_INLINE double lower(double mean, double level, Solve solve = {}) const {
    const auto transfer = solve(successes, mean, level);

    const double total = successes + transfer.moved;
    const double scaled_mean = transfer.moved < successes ? mean - mean * (transfer.moved / total)
                                                          : mean * (successes / total);
    const double end = transfer.time < 0.5 ? scaled_mean - scaled_mean * (transfer.moved / mean)
                                           : detail::decayed(scaled_mean, transfer.time);
    return level == 0 ? mean : end;
  }
  double variance_at(double mean) const { return mean + mean * (mean / successes); }
  static constexpr double lowest() { return 0; }
  static constexpr double highest() { return detail::infinity; }
  static constexpr bool convex() { return false; }
  friend bool operator==(const NegativeBinomial&, const NegativeBinomial&) = default;

 private:
  /// a b / c, for positive a and c, with no overflow or underflow on the way.
  static double scaled(double a, double b, double c) {
    return std::isnormal(b / c) ? a * (b / c) : b * (a / c);
  }

  /// The divergence of a cell that goes from `mass` to `target` before / after.
  static double cell(double mass, double target, double before, double after, double change) {
    const double reached = scaled(target, before, after);
    if (mass == 0 || std::isnormal(reached)) return detail::cell_divergence(mass, reached, change);
    return change + mass * (detail::log_ratio(mass, target) + detail::log_ratio(after, before));
  }
};

}  // namespace klbandits
