// The one divergence, and the one inversion, behind every classical family but the Gaussian.
//
// Take two cells with masses `sink` and `source`, and move some mass from the second to the first.
// The divergence from the old masses to the new is the sum of two Poisson divergences. Successes
// and failures are such cells; a cell of infinite mass adds nothing, which leaves the Poisson and
// gamma families.
#pragma once

#include <cmath>

#include "klbandits/divergence/elementary.hpp"

namespace klbandits::detail {

/// log(a / b) for positive a and b, also where the quotient is out of range.
inline double log_ratio(double a, double b) {
  const double ratio = a / b;
  return std::isnormal(ratio) ? std::log(ratio) : std::log(a) - std::log(b);
}

/// Where a ratio is no normal number, a divergence takes a slow path. One that vectorises gives
/// NaN.
enum class Extremes : bool { evaluated, left_out };

KLBANDITS_INLINE bool is_ordinary(double ratio) {
  return ratio >= smallest_normal && ratio < infinity;
}

/// after - before - before log(after / before), given `change` = after - before in full precision.
template <Extremes extremes = Extremes::evaluated>
KLBANDITS_INLINE double cell_divergence(double before, double after, double change) {
  const double ratio = after / before;
  const double ordinary = before * log_excess(change / before, ratio);
  if (is_ordinary(ratio)) return ordinary;
  if (before == 0) return after;
  if constexpr (extremes == Extremes::left_out) return not_a_number;
  return after == infinity ? infinity : change - before * log_ratio(after, before);
}

/// The move that costs a given divergence. The source keeps the share exp(-time) of its mass.
struct Transfer {
  double moved;
  double time;
};

/// The equation time - odds log(1 + lost / odds) = level, where lost = 1 - exp(-time), for a source
/// of mass 1 and a sink of mass `odds`. Its left side is convex, and linear for large times.
struct TransferEquation {
  double level, odds;

  /// Matches two terms of the expansion at level 0, and the slope at infinity.
  KLBANDITS_INLINE double first_guess() const {
    const double root = std::sqrt(2 * level * odds * (1 + odds));
    return level + 6 * odds * root / (6 * odds * (1 + odds) + (0.5 + odds) * 2 * root);
  }

  /// One step of fourth order (Householder's), which takes the first guess to seven digits.
  KLBANDITS_INLINE double improve(double time) const {
    const auto [newton, second, third] = expand(time, decay(smaller(time, 700)));
    return time + newton * (6 + 3 * second) / (6 + 6 * second + third);
  }

  /// One step of third order, which takes seven digits to all of them.
  KLBANDITS_INLINE Transfer finish(double time) const {
    const Decay source = decay(smaller(time, 700));
    const Expansion at = expand(time, source);
    const double step = at.newton - at.newton * at.second / 2;
    const double lost = source.lost + source.kept * (step - step * step / 2);
    return {lost, time + step};
  }

 private:
  /// Newton's step n for the equation f = 0, with n f''/f' and n^2 f'''/f'.
  struct Expansion {
    double newton, second, third;
  };

  KLBANDITS_INLINE Expansion expand(double time, const Decay& source) const {
    const double growth = source.lost * (1 / odds);
    const double filled = odds + source.lost;
    const double pace = source.lost * (1 + odds);  // the slope is pace / filled
    const double inverse = 1 / (filled * pace);
    const double per_slope = filled * filled * inverse;
    const double drain = source.kept * pace * inverse;
    const double linear_part = time - smaller(time, 700);
    const double shortfall =
        (level - linear_part - source.excess) - odds * log_excess(growth, 1 + growth);
    const double newton = shortfall * per_slope;
    const double second = newton * (odds * drain * (1 + drain) * per_slope);
    return {newton, second, -second * newton * (1 + 2 * drain)};
  }
};

/// The equation of a transfer, and the mass that its unit stands for.
struct ScaledTransfer {
  TransferEquation equation;
  double stretch, unit;  ///< two factors, since their product may overflow

  /// For masses and a level in [0, inf]. At most one of the masses is infinite.
  KLBANDITS_INLINE ScaledTransfer(double sink, double source, double level) {
    // A mass 2^70 times all the rest acts as an infinite one, and one 2^70 times smaller as none.
    // Holding the ratios there changes no digit, and keeps every later step in range.
    const double rest = larger(sink, level);
    const bool is_vast = source * 0x1p-70 > rest;
    unit = is_vast ? rest : source;
    stretch = is_vast ? 0x1p70 : 1;
    const double shrink = is_vast ? 0x1p-70 : 1;
    equation.level = smaller(larger(level / unit * shrink, 1e-120), 3000);
    const double least_odds = 0x1p-70 * smaller(equation.level, 1);
    equation.odds = smaller(larger(sink / unit * shrink, least_odds), 0x1p70);
  }

  KLBANDITS_INLINE Transfer unscale(const Transfer& transfer) const {
    return {transfer.moved * stretch * unit, transfer.time};
  }
};

/// There is no loop: the same two steps reach full precision for all masses and levels. At level 0
/// the result is meaningless, and at an infinite level so is the move out of an infinite source.
struct SolveTransfer {
  KLBANDITS_INLINE Transfer operator()(double sink, double source, double level) const {
    const ScaledTransfer scaled(sink, source, level);
    const TransferEquation& equation = scaled.equation;
    return scaled.unscale(equation.finish(equation.improve(equation.first_guess())));
  }
};

/// What the source keeps: by subtraction while that is the more accurate.
KLBANDITS_INLINE double remainder_of(double source, const Transfer& transfer) {
  return transfer.time < 0.5 ? source - transfer.moved : decayed(source, transfer.time);
}

}  // namespace klbandits::detail
