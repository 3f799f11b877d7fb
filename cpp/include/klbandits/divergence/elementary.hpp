// log and exp without their leading terms, which is what a divergence is made of.
//
// They use only +, -, *, / and integer operations: a loop over them vectorises, and gives the same
// bits on every processor and with every C library.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "klbandits/inlining.hpp"

namespace klbandits::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double smallest_normal = std::numeric_limits<double>::min();

// The head has 32 bits, so that its product with an exponent is exact.
inline constexpr double log_two_head = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double log_two_tail = 0x1.a39ef35793c76p-33;

/// Adding this rounds a small number to a whole one, and leaves it in the low bits of the sum.
inline constexpr double rounder = 0x1.8p52;

// By value, unlike std::min and std::max, whose references can stop the vectoriser.
KLBANDITS_INLINE double smaller(double a, double b) { return a < b ? a : b; }
KLBANDITS_INLINE double larger(double a, double b) { return a > b ? a : b; }

KLBANDITS_INLINE std::uint64_t bits_of(double x) { return std::bit_cast<std::uint64_t>(x); }

/// log(1 + x) = exponent log 2 + fraction - second + third
struct LogTerms {
  double exponent, fraction, second, third;
};

/// `ratio` is 1 + x, a normal number, which the caller may know better than that sum would give it.
KLBANDITS_INLINE LogTerms log_terms(double x, double ratio) {
  // ratio = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
  const std::uint64_t biased = (bits_of(ratio) + bits_of(1.0) - bits_of(0.7071067811865476)) >> 52;
  const double exponent = std::bit_cast<double>(bits_of(rounder) + biased) - (rounder + 1023);
  const auto mantissa = std::bit_cast<double>(bits_of(ratio) + bits_of(1.0) - (biased << 52));
  const double fraction = exponent == 0 ? x : mantissa - 1;

  // log(1 + fraction) = 2 atanh z = 2 z + z^3 (2/3 + 2 z^2/5 + ...), and |z| < 0.172.
  const double z = fraction / (2 + fraction);
  const double z2 = z * z, z4 = z2 * z2, z8 = z4 * z4;
  const double series = ((2. / 3 + 2. / 5 * z2) + (2. / 7 + 2. / 9 * z2) * z4) +
                        ((2. / 11 + 2. / 13 * z2) + (2. / 15 + 2. / 17 * z2) * z4) * z8 +
                        (2. / 19 + 2. / 21 * z2) * (z8 * z8);
  return {exponent, fraction, fraction * z, z * z2 * series};
}

/// x - log(1 + x), to a few ulp.
KLBANDITS_INLINE double log_excess(double x, double ratio) {
  const auto [exponent, fraction, second, third] = log_terms(x, ratio);
  const double whole = ((x - fraction) - exponent * log_two_head) - exponent * log_two_tail;
  return (whole + second) - third;
}

/// To a few ulp. For a large x, x - log_excess would cancel.
KLBANDITS_INLINE double log_one_plus(double x) {
  const auto [exponent, fraction, second, third] = log_terms(x, 1 + x);
  return exponent * log_two_head + (fraction + (exponent * log_two_tail - (second - third)));
}

/// A unit mass after decaying at rate 1.
struct Decay {
  double kept;    ///< exp(-time)
  double lost;    ///< 1 - exp(-time)
  double excess;  ///< time - lost
};

/// Each part to a few ulp, for |time| <= 708.
KLBANDITS_INLINE Decay decay(double time) {
  // time = halvings log 2 - r, with |r| < 0.347.
  const double shifted = time * std::numbers::log2e + rounder;
  const double halvings = shifted - rounder;
  const auto scale = std::bit_cast<double>(bits_of(1.0) - (bits_of(shifted) << 52));
  const double r = (halvings * log_two_head - time) + halvings * log_two_tail;

  // exp(r) - 1 - r, by Taylor's series.
  const double r2 = r * r, r4 = r2 * r2;
  const double low = (1. / 2 + 1. / 6 * r) + (1. / 24 + 1. / 120 * r) * r2;
  const double middle = (1. / 720 + 1. / 5040 * r) + (1. / 40320 + 1. / 362880 * r) * r2;
  const double high =
      (1. / 3628800 + 1. / 39916800 * r) + (1. / 479001600 + 1. / 6227020800 * r) * r2;
  const double curve = r2 * (low + (middle + high * r4) * r4);

  const double straight = (1 - scale) - scale * r;
  return {scale + scale * (r + curve), straight - scale * curve, (time - straight) + scale * curve};
}

/// mass exp(-time) for any time, also where exp(-time) alone would overflow or underflow.
KLBANDITS_INLINE double decayed(double mass, double time) {
  const double quarter = decay(larger(smaller(time / 4, 700), -700)).kept;
  return mass * quarter * quarter * quarter * quarter;
}

}  // namespace klbandits::detail
