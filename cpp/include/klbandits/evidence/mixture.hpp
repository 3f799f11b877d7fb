// The mixture behind a verdict: E = sum over (i, j) of weight(i, j) A_i B_j. The factor A_i tests
// at tilt i for one mean above x, and B_j for another below y. See docs/verdict-proof.md.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/divergence/instruction_set.hpp"

namespace klbandits::detail {

inline constexpr std::size_t tilt_count = 32;
using PerTilt = std::array<double, tilt_count>;

/// The tilts are 0, then 2^-27, 2^-26, ..., 8.
struct Mixture {
  PerTilt tilts{};
  /// exp(tilt) - 1 and exp(-tilt) - 1.
  PerTilt rises{}, falls{};
  /// Symmetric, and of total 1.
  std::array<PerTilt, tilt_count> weights{};

  static const Mixture& get() {
    static const Mixture mixture;
    return mixture;
  }

 private:
  // Found by bench/tune_verdicts.py. Lengths are in powers of two.
  static constexpr double centre = -2.69, width = 2.28, uneven = 0.044, imbalance = 2.9;
  static constexpr double bold_share = 0.05;

  static double power(std::size_t i) { return static_cast<double>(i) - 28; }

  /// Favours equal tilts, which suit an even split, and effects of a few tenths in log odds.
  static double main_weight(std::size_t i, std::size_t j) {
    const double size = (power(std::max(i, j)) - centre) / width;
    const double ratio = (power(i) - power(j)) / imbalance;
    return (i == j ? 1 : uneven / (1 + ratio * ratio)) / ((1 + size * size) * (1 + size * size));
  }

  /// Large bets on both arms, which suit laws that are much narrower than their bounds.
  static double bold_weight(std::size_t i, std::size_t j) {
    return power(std::min(i, j)) >= -1 && power(std::max(i, j)) >= 2 ? 1 : 0;
  }

  Mixture() {
    double main_total = 0, bold_total = 0;
    for (std::size_t i = 0; i < tilt_count; ++i) {
      tilts[i] = i == 0 ? 0 : std::exp2(power(i));
      rises[i] = std::expm1(tilts[i]);
      falls[i] = std::expm1(-tilts[i]);
      for (std::size_t j = 0; j < tilt_count; ++j) {
        main_total += main_weight(i, j);
        bold_total += bold_weight(i, j);
      }
    }
    for (std::size_t i = 0; i < tilt_count; ++i) {
      for (std::size_t j = 0; j < tilt_count; ++j) {
        weights[i][j] = (1 - bold_share) * main_weight(i, j) / main_total +
                        bold_share * bold_weight(i, j) / bold_total;
      }
    }
  }
};

/// term(i) for each tilt, with vector instructions.
template <class Term>
PerTilt per_tilt(const Term& term) {
  return tabulate<tilt_count>(term);
}

/// One arm's factors, as exp(peak) times numbers that are at most 1.
struct ScaledFactors {
  double peak;
  PerTilt shares;

  explicit ScaledFactors(const PerTilt& logs)
      : peak(*std::ranges::max_element(logs)), shares(per_tilt([&logs, top = peak](std::size_t i) {
          // No weight is below 1e-10, so what is dropped here is far below the sum's last digit.
          const double kept = decay(smaller(top - logs[i], negligible)).kept;
          return top - logs[i] < negligible ? kept : 0;
        })) {}

 private:
  static constexpr double negligible = 100;
};

/// The weights applied to a vector of one arm. The result is indexed by the other arm's tilts.
inline PerTilt weighted(const PerTilt& terms) {
  return run_vectorised([&terms, &weights = Mixture::get().weights] {
    PerTilt sums{};
    for (std::size_t i = 0; i < tilt_count; ++i) {
      if (terms[i] == 0) continue;
      for (std::size_t j = 0; j < tilt_count; ++j) sums[j] += terms[i] * weights[i][j];
    }
    return sums;
  });
}

inline double dot(const PerTilt& a, const PerTilt& b) {
  std::array<double, 4> sums{};
  for (std::size_t i = 0; i < tilt_count; i += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += a[i + k] * b[i + k];
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/// log E.
inline double log_mixture(const ScaledFactors& a, const ScaledFactors& b) {
  return a.peak + b.peak + std::log(dot(weighted(a.shares), b.shares));
}

}  // namespace klbandits::detail
