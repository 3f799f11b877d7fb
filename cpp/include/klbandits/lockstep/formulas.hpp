// The index and the tangents of each OptimisticFormula.
//
//   solve(formula, mean, pulls, f)          one arm's index in doubles, and its tangent at f
//   sure_pulls(formula, lead)               how many more times a winner is sure to win
//   touch(formula, lanes, pulls, tangents)  replaces the tangents of the arms just pulled
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "klbandits/divergence/families.hpp"
#include "klbandits/lockstep/elementary.hpp"
#include "klbandits/lockstep/lanes.hpp"
#include "klbandits/lockstep/tangent.hpp"
#include "klbandits/policy/coin_formula.hpp"

namespace klbandits::detail::lockstep {

struct Solution {
  double index;
  Tangent tangent;
};

/// The arm that each run has just pulled: its new rewards, all its rewards, and its f.
struct Pulls {
  Lanes<float> new_successes, new_failures, successes, failures, f;
};

/// An arm that has won, and the most that its rivals reach while its coins last.
struct Lead {
  std::int32_t pulls, failures;
  std::int32_t successes_ahead;  // before its next failure
  float floor, bar;

  /// Some m with floor count / (count + m) > bar, for a floor above the bar.
  [[nodiscard]] std::int32_t lasts(std::int32_t count) const {
    const float most = 0.999F * static_cast<float>(count) * (floor - bar) / bar;
    return static_cast<std::int32_t>(pick(most > 0, smaller(most, coins_per_word), 0.F));
  }
};

// The height of the kl-UCB index q is h = -log(1 - q). With S successes and F failures, f is
// F h - S log q + a constant, whose second derivative in h is positive and falls.

inline Solution solve(KlFormula /*formula*/, double mean, double pulls, double f) {
  const double index = Bernoulli{}.upper(mean, f / pulls);
  const auto height = static_cast<float>(-std::log1p(-std::min(index, 1 - epsilon)));
  const double slope = std::min<double>(Tangent::huge, index / (pulls * (index - mean)));
  const auto tangent = Tangent::through(static_cast<float>(f), height, static_cast<float>(slope));
  // Nearer to 1 the solver's error spoils the height, and nearer to the mean the slope.
  return {index, tangent.only_if(index < 1 - 1e-7 && (f == 0 || index - mean > 1e-6 * index))};
}

/// A success does not lower h, and a failure does not lower F h.
inline std::int32_t sure_pulls(KlFormula /*formula*/, const Lead& lead) {
  return pick(lead.floor > lead.bar, lead.successes_ahead + lead.lasts(lead.failures), 0);
}

/// Any height above the mean's gives a tangent, so there is no equation to solve. In stages, since
/// the iterations of a short loop overlap.
inline void touch(KlFormula /*formula*/, std::size_t lanes, const Pulls& pulls,
                  Tangents& tangents) {
  Lanes<float> height, index, kept, of_failures, of_successes;
  for_each_lane(lanes, [&](std::size_t i) {
    // Roughly a step of Newton's method from the old tangent.
    const float f = pulls.f[i], slope = tangents.slope[i], failures = pulls.failures[i];
    const float rise = pulls.new_successes[i] / (pulls.successes[i] + failures);
    const float fall = pulls.new_failures[i] * slope * f * (2 * slope - 1 / (failures - 0.5F));
    height[i] = smaller(larger(tangents[i].ceiling(f) + (rise - fall), 1e-9F), 20);
  });
  for_each_lane(lanes, [&](std::size_t i) {
    const Decay parts = decay(height[i]);
    kept[i] = parts.kept;
    index[i] = parts.lost;
  });
  for_each_lane(lanes, [&](std::size_t i) {
    const float successes = pulls.successes[i], failures = pulls.failures[i];
    // N (q - mean). With f = 0 it is the mean's own height that is wanted.
    const float excess = larger(failures * index[i] - successes * kept[i], 1e-18F);
    const bool is_mean = pulls.f[i] == 0;
    tangents.slope[i] = pick(is_mean, Tangent::huge, index[i] / excess);
    of_failures[i] = pick(is_mean, successes, excess) /
                     pick(is_mean, failures, (successes + failures) * kept[i]);
    of_successes[i] = excess / larger(successes, 1);
  });
  for_each_lane(lanes, [&](std::size_t i) { of_failures[i] = log_one_plus(of_failures[i]); });
  for_each_lane(lanes, [&](std::size_t i) { of_successes[i] = log_one_plus(of_successes[i]); });
  for_each_lane(lanes, [&](std::size_t i) {
    const bool is_mean = pulls.f[i] == 0;
    const float slope = tangents.slope[i];
    const float f = pulls.failures[i] * of_failures[i] - pulls.successes[i] * of_successes[i];
    // Nearer to the mean, rounding leaves the slope unknown.
    const bool is_known = is_mean | (slope * f > height[i] * 0x1p-12F);
    Tangent tangent =
        Tangent::through(pick(is_mean, 0.F, f), pick(is_mean, of_failures[i], height[i]), slope)
            .only_if(is_known);
    tangent.intercept = pick(pulls.failures[i] == 0, Tangent::saturated, tangent.intercept);
    tangents.set(i, tangent);
  });
}

// The height of a RootFormula is its index.

template <class Real>
struct RootTerms {
  RootTerms(const RootFormula& formula, Real successes, Real failures, Real f) {
    const Real per_pull = 1 / (successes + failures);
    const Real mean = successes * per_pull, level = f * per_pull;
    const Real variance = mean * (failures * per_pull);
    const Real root =
        std::sqrt((Real(formula.weight) + Real(formula.of_variance) * variance) * level);
    const Real range = Real(formula.of_range) * level;
    index = mean + (root + range);
    rise = root / 2 + range;
  }

  Real index;
  Real rise;  // f times the slope
};

inline Solution solve(const RootFormula& formula, double mean, double pulls, double f) {
  const auto contact = static_cast<float>(f);
  if (pulls <= formula.last_kl_pulls) {
    const double index = Bernoulli{}.upper(mean, f / pulls);
    return {index, Tangent::through(contact, static_cast<float>(index), 0)};
  }
  const RootTerms<double> terms(formula, mean * pulls, (1 - mean) * pulls, f);
  const float slope = f > 0 ? static_cast<float>(terms.rise / f) : Tangent::huge;
  return {terms.index, Tangent::through(contact, static_cast<float>(terms.index), slope)};
}

/// A reward adds at least itself to N h.
inline std::int32_t sure_pulls(const RootFormula& formula, const Lead& lead) {
  const bool holds =
      (lead.floor > lead.bar) & (lead.pulls > static_cast<std::int32_t>(formula.last_kl_pulls));
  return pick(holds, pick(lead.bar <= 1, lead.successes_ahead, 0) + lead.lasts(lead.pulls), 0);
}

inline void touch(const RootFormula formula, std::size_t lanes, const Pulls& pulls,
                  Tangents& tangents) {
  const auto last_kl_pulls = static_cast<float>(formula.last_kl_pulls);
  for_each_lane(lanes, [&](std::size_t i) {
    const float successes = pulls.successes[i], failures = pulls.failures[i], f = pulls.f[i];
    const RootTerms<float> terms(formula, successes, failures, f);
    const float slope = pick(f > 0, terms.rise / f, Tangent::huge);
    tangents.set(
        i, Tangent::through(f, terms.index, slope).only_if(successes + failures > last_kl_pulls));
  });
}

}  // namespace klbandits::detail::lockstep
