// Eight blocks of Philox at once, on processors with AVX-512. The words are those of philox.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "klbandits/divergence/instruction_set.hpp"

namespace klbandits::detail {

inline constexpr std::array<std::uint64_t, 2> philox_factors{0xCA5A826395121157,
                                                             0xD2E7470EE14C6C93};
inline constexpr std::array<std::uint64_t, 2> philox_key_steps{0x9E3779B97F4A7C15,
                                                               0xBB67AE8584CAA73B};

#ifdef KLBANDITS_X86_VARIANTS

using Lanes = std::uint64_t __attribute__((vector_size(64)));

/// The products of the low halves. Compilers do not find this instruction by themselves.
[[gnu::target("avx512f"), gnu::always_inline]] inline Lanes half_product(Lanes a, Lanes b) {
  Lanes product;
  // NOLINTNEXTLINE(portability-no-assembler): <immintrin.h> would slow every compilation
  asm("vpmuludq %2, %1, %0" : "=v"(product) : "v"(a), "v"(b));
  return product;
}

/// Replaces `a` by the low words of its products with `factor`, and returns the high words.
[[gnu::target("avx512f"), gnu::always_inline]] inline Lanes multiply(Lanes& a,
                                                                     std::uint64_t factor) {
  constexpr std::uint64_t half = 0xFFFFFFFF;
  const Lanes low = Lanes{} + factor;
  const Lanes high = Lanes{} + (factor >> 32);
  const Lanes top = a >> 32;
  const Lanes first = half_product(a, low);
  const Lanes second = half_product(top, low) + (first >> 32);
  const Lanes third = half_product(a, high) + (second & half);
  a = (third << 32) | (first & half);
  return half_product(top, high) + (second >> 32) + (third >> 32);
}

/// The 32 words of the blocks {first, stream...} to {first + 7, stream...}.
[[gnu::target("avx512f")]] inline void philox_lanes(std::uint64_t first,
                                                    const std::array<std::uint64_t, 3>& stream,
                                                    std::array<std::uint64_t, 2> key,
                                                    std::uint64_t* words) {
  Lanes a = Lanes{0, 1, 2, 3, 4, 5, 6, 7} + first;
  Lanes b = Lanes{} + stream[0];
  Lanes c = Lanes{} + stream[1];
  Lanes d = Lanes{} + stream[2];
  for (int round = 0; round < 10; ++round) {
    const Lanes next_a = multiply(c, philox_factors[0]) ^ b ^ key[0];
    const Lanes next_c = multiply(a, philox_factors[1]) ^ d ^ key[1];
    b = c;
    d = a;
    a = next_a;
    c = next_c;
    key[0] += philox_key_steps[0];
    key[1] += philox_key_steps[1];
  }
  std::array<std::uint64_t, 32> columns;
  std::memcpy(columns.data(), &a, sizeof a);
  std::memcpy(&columns[8], &b, sizeof b);
  std::memcpy(&columns[16], &c, sizeof c);
  std::memcpy(&columns[24], &d, sizeof d);
  for (std::size_t lane = 0; lane < 8; ++lane) {
    for (std::size_t word = 0; word < 4; ++word) words[4 * lane + word] = columns[8 * word + lane];
  }
}

#endif

}  // namespace klbandits::detail
