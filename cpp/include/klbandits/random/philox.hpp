// The counter-based generator Philox4x64-10 (Salmon, Moraes, Dror and Shaw 2011).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "klbandits/inlining.hpp"

#ifndef __SIZEOF_INT128__
#include <intrin.h>
#endif

namespace klbandits {

using Key = std::array<std::uint64_t, 2>;
using Block = std::array<std::uint64_t, 4>;

namespace detail {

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

}  // namespace detail

/// Four random words, a function of the counter and the key alone.
KLBANDITS_INLINE Block philox(Block counter, Key key) {
  KLBANDITS_UNROLL
  for (int round = 0; round < 10; ++round) {
    const auto left = detail::wide_product(0xCA5A826395121157, counter[2]);
    const auto right = detail::wide_product(0xD2E7470EE14C6C93, counter[0]);
    counter = {left.high ^ (counter[1] ^ key[0]), left.low, right.high ^ (counter[3] ^ key[1]),
               right.low};
    key[0] += 0x9E3779B97F4A7C15;
    key[1] += 0xBB67AE8584CAA73B;
  }
  return counter;
}

/// The words of the blocks {first, stream...}, {first + 1, stream...} and so on, four to each.
KLBANDITS_INLINE void philox_blocks(std::uint64_t first, std::array<std::uint64_t, 3> stream,
                                    Key key, std::span<std::uint64_t> words) {
  for (std::size_t i = 0; i < words.size() / 4; ++i) {
    const Block block = philox({first + i, stream[0], stream[1], stream[2]}, key);
    KLBANDITS_UNROLL
    for (std::size_t lane = 0; lane < 4; ++lane) words[4 * i + lane] = block[lane];
  }
}

/// The last word of a counter says what the block is for, so that no two uses share one.
namespace purpose {
inline constexpr std::uint64_t policy_draws = 0;
inline constexpr std::uint64_t tie_ranks = 1;
inline constexpr std::uint64_t run_keys = 2;
inline constexpr std::uint64_t first_reward_words = 3;
inline constexpr std::uint64_t further_reward_words = 4;
inline constexpr std::uint64_t leap_totals = 5;
inline constexpr std::uint64_t propensity_estimates = 6;
inline constexpr std::uint64_t reward_delays = 7;
inline constexpr std::uint64_t process_keys = 8;
}  // namespace purpose

/// A sequence of words: number i is philox({i / 4, stream...}, key)[i % 4]. They are made `ahead`
/// at a time, a multiple of 4, which changes the speed and never the words.
template <std::size_t ahead>
class BasicGenerator {
 public:
  using Stream = std::array<std::uint64_t, 3>;

  explicit BasicGenerator(Key key, Stream stream = {}) : key_(key), stream_(stream) {}

  KLBANDITS_INLINE std::uint64_t next() {
    if (position_ % ahead == 0) [[unlikely]] {
      refill();
    }
    return words_[static_cast<std::size_t>(position_++ % ahead)];
  }

  /// As `next` on each.
  KLBANDITS_INLINE void fill(std::span<std::uint64_t> words) {
    while (!words.empty()) {
      const auto used = static_cast<std::size_t>(position_ % ahead);
      if (used == 0) refill();
      const std::size_t size = std::min(words.size(), ahead - used);
      std::copy_n(words_.data() + used, size, words.data());
      position_ += size;
      words = words.subspan(size);
    }
  }

  /// The number of the next word. With the key, it is the generator's whole state.
  std::uint64_t position() const { return position_; }

  void seek(std::uint64_t position) {
    position_ = position;
    if (position_ % ahead != 0) refill();
  }

 private:
  KLBANDITS_OUTLINE void refill() {
    philox_blocks(position_ / ahead * (ahead / 4), stream_, key_, words_);
  }

  Key key_;
  Stream stream_;
  std::uint64_t position_ = 0;
  std::array<std::uint64_t, ahead> words_{};
};

using Generator = BasicGenerator<64>;

}  // namespace klbandits
