// A value for each of the runs that are played side by side, and loops over them that vectorise.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "klbandits/inlining.hpp"

namespace klbandits::detail::lockstep {

inline constexpr std::size_t most_lanes = 64;
/// The floats in the widest vector. Loops round the number of lanes up to a multiple of it.
inline constexpr std::size_t vector_lanes = 16;

/// An arm's rewards come in words of this many bits.
inline constexpr std::int32_t coins_per_word = 32;

/// How far into its word an arm is.
inline std::uint32_t used_coins(std::int32_t pulls) {
  return static_cast<std::uint32_t>(pulls) % coins_per_word;
}

struct CoinCount {
  std::int32_t pulls;
  std::int32_t successes;
};

inline std::size_t whole_vectors(std::size_t lanes) {
  return (lanes + vector_lanes - 1) / vector_lanes * vector_lanes;
}

template <class Value>
struct alignas(64) Lanes : std::array<Value, most_lanes> {};

/// Calls step(lane), which may touch no other lane.
template <class Step>
void for_each_lane(std::size_t lanes, Step step) {
  std::size_t first = 0;
  do {
    KLBANDITS_INDEPENDENT
    for (std::size_t i = 0; i < vector_lanes; ++i) step(first + i);
  } while ((first += vector_lanes) < lanes);
}

/// `condition ? a : b`, in a form from which no compiler makes a branch or a masked store.
template <class Value>
Value pick(bool condition, Value a, Value b) {
  const std::uint32_t mask = 0 - static_cast<std::uint32_t>(condition);
  return std::bit_cast<Value>((std::bit_cast<std::uint32_t>(a) & mask) |
                              (std::bit_cast<std::uint32_t>(b) & ~mask));
}

/// std::popcount would not vectorise.
inline std::int32_t count_ones(std::uint32_t bits) {
  bits -= (bits >> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
  bits = (bits + (bits >> 4)) & 0x0F0F0F0F;
  bits += bits >> 8;
  return static_cast<std::int32_t>((bits + (bits >> 16)) & 63);
}

/// The same for std::countr_one, up to 30: the exponent of the lowest bit that is clear.
inline std::int32_t count_low_ones(std::uint32_t bits) {
  bits &= 0x3FFFFFFF;
  const auto lowest = static_cast<float>(static_cast<std::int32_t>(~bits & (bits + 1)));
  return static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(lowest) >> 23) - 127;
}

/// A bit for each lane in which holds(lane), with the lanes rounded up.
template <class Test>
std::uint64_t lanes_where(std::size_t lanes, Test holds) {
  static constexpr auto bit_of = [] {
    Lanes<std::uint32_t> bits{};
    for (std::size_t lane = 0; lane < most_lanes; ++lane) bits[lane] = 1U << (lane % 32);
    return bits;
  }();
  Lanes<std::uint32_t> bits{};
  for_each_lane(lanes, [&](std::size_t i) { bits[i] = pick(holds(i), bit_of[i], 0U); });
  std::uint32_t low = 0, high = 0;
  for (std::size_t i = 0; i < 32; ++i) {
    low |= bits[i];
    high |= bits[32 + i];
  }
  return std::uint64_t{high} << 32 | low;
}

template <class Visit>
void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

}  // namespace klbandits::detail::lockstep
