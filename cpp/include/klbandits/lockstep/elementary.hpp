// log and exp in single precision, from +, -, *, / and integer operations, so that they vectorise.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "klbandits/requirements.hpp"

namespace klbandits::detail::lockstep {

/// The largest relative error of one rounding.
inline constexpr float rounding = 0x1p-24F;

inline std::int32_t bits_of(float x) { return std::bit_cast<std::int32_t>(x); }

// NOLINTBEGIN(bugprone-signed-bitwise): C++20 defines both, and they keep the sign.
inline std::int32_t shifted_down(std::int32_t word, unsigned bits) { return word >> bits; }
inline std::int32_t shifted_up(std::int32_t word, unsigned bits) { return word << bits; }
// NOLINTEND(bugprone-signed-bitwise)

// At most one of the two may be negative. Their bits are then in order, and faster to compare.
inline float smaller(float a, float b) {
  return std::bit_cast<float>(bits_of(a) < bits_of(b) ? bits_of(a) : bits_of(b));
}
inline float larger(float a, float b) {
  return std::bit_cast<float>(bits_of(a) > bits_of(b) ? bits_of(a) : bits_of(b));
}

/// For 0 <= x <= 1e30, within 3 roundings.
inline float log_one_plus(float x) {
  // 1 + x = 2^exponent m, with m between sqrt(1/2) and sqrt(2), and log m = 2 atanh z.
  const std::int32_t exponent = shifted_down(bits_of(1 + x) - bits_of(0.70710678F), 23);
  const auto power = std::bit_cast<float>(bits_of(1) + shifted_up(exponent, 23));
  const float z = (x - (power - 1)) / (x + (power + 1));
  const float z2 = z * z;
  const float series = (0.66666776F + 0.39977541F * z2) + 0.29871728F * (z2 * z2);
  return (static_cast<float>(exponent) * std::numbers::ln2_v<float> + (z + z)) + (z * z2) * series;
}

/// A unit mass after decaying at rate 1.
struct Decay {
  float kept;  ///< exp(-time)
  float lost;  ///< 1 - exp(-time)
};

/// For 1e-9 <= time <= 20, each part within 2 roundings.
inline Decay decay(float time) {
  // NOLINTNEXTLINE(modernize-use-std-numbers): with 12 bits, its multiples are exact.
  constexpr float log_2_head = 0x1.62ep-1F, log_2_tail = 0x1.0bfbe8p-15F;
  // time = halvings log 2 - r, with |r| < 0.347.
  constexpr float rounder = 0x1.8p23F;
  const float shifted = time * std::numbers::log2e_v<float> + rounder;
  const float halvings = shifted - rounder;
  const auto scale = std::bit_cast<float>(bits_of(1) - shifted_up(bits_of(shifted), 23));
  const float r = (halvings * log_2_head - time) + halvings * log_2_tail;

  const float r2 = r * r;
  const float tail = (1.F / 24 + 1.F / 120 * r) + (1.F / 720 + 1.F / 5040 * r) * r2;
  const float change = scale * (r + r2 * ((1.F / 2 + 1.F / 6 * r) + tail * r2));
  return {scale + change, (1 - scale) - change};
}

}  // namespace klbandits::detail::lockstep
