// The 128-bit product of two words, and on x86-64 that of a word and each of four.
#pragma once

#include <cstdint>

#include "klbandits/divergence/instruction_set.hpp"

#ifndef __SIZEOF_INT128__
#include <intrin.h>
#endif

namespace klbandits::detail {

struct WideProduct {
  std::uint64_t high;
  std::uint64_t low;
};

inline WideProduct wide_product(std::uint64_t a, std::uint64_t b) {
#ifdef __SIZEOF_INT128__
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return {static_cast<std::uint64_t>(product >> 64), static_cast<std::uint64_t>(product)};
#else
  return {__umulh(a, b), a * b};
#endif
}

#ifdef KLBANDITS_X86_VARIANTS
using FourWords = std::uint64_t __attribute__((vector_size(32)));

struct FourProducts {
  FourWords high;
  FourWords low;
};

/// From the products of 32-bit halves, an instruction that compilers do not find by themselves.
[[gnu::target("avx2")]] inline FourProducts wide_product(std::uint64_t a, const FourWords& b) {
  using Halves = int __attribute__((vector_size(32)));
  const auto a_low = Halves(FourWords{} + a), a_high = Halves(FourWords{} + (a >> 32));
  const auto b_low = Halves(b), b_high = Halves(b >> 32);
  const auto bottom = FourWords(__builtin_ia32_pmuludq256(a_low, b_low));
  const auto first = FourWords(__builtin_ia32_pmuludq256(a_low, b_high)) + (bottom >> 32);
  const auto second = FourWords(__builtin_ia32_pmuludq256(a_high, b_low)) + (first & 0xFFFFFFFF);
  const auto top = FourWords(__builtin_ia32_pmuludq256(a_high, b_high));
  return {top + (first >> 32) + (second >> 32), (second << 32) | (bottom & 0xFFFFFFFF)};
}
#endif

}  // namespace klbandits::detail
