// A finite measure on the line, and sums over it.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/divergence/instruction_set.hpp"
#include "klbandits/interruption.hpp"

namespace klbandits {

/// At least one atom, with finite, sorted, distinct values and positive weights of finite total.
struct Atoms {
  std::span<const double> values, weights;
};

namespace detail {

inline constexpr std::size_t lanes = 8;
inline constexpr std::size_t block_size = 32 * lanes;

/// Adds up the terms of at most `block_size` atoms in eight running sums, whatever the processor.
template <std::size_t count, class Terms>
KLBANDITS_INLINE std::array<double, count> sum_block(const double* values, const double* weights,
                                                     std::size_t size, const Terms& terms) {
  alignas(64) std::array<std::array<double, block_size + lanes>, count> table;
  for (std::size_t i = 0; i < size; ++i) {
    const std::array<double, count> term = terms(values[i], weights[i]);
    // Not a loop, which would keep the outer one from being vectorised.
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      ((table[k][i] = term[k]), ...);
    }(std::make_index_sequence<count>{});
  }
  std::array<double, count> sums;
  for (std::size_t k = 0; k < count; ++k) {
    std::array<double, lanes> lane{};
    for (std::size_t j = 0; j < lanes; ++j) table[k][size + j] = 0;
    for (std::size_t i = 0; i < size; i += lanes) {
      for (std::size_t j = 0; j < lanes; ++j) lane[j] += table[k][i + j];
    }
    sums[k] =
        ((lane[0] + lane[4]) + (lane[2] + lane[6])) + ((lane[1] + lane[5]) + (lane[3] + lane[7]));
  }
  return sums;
}

/// The sums over the atoms of `terms(value, weight)`, an array of `count` numbers.
///
/// Long sums are split in halves, so that their rounding error hardly grows with their length.
template <std::size_t count, class Terms>
// NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic
std::array<double, count> sum_over(Atoms atoms, const Terms& terms) {
  const std::size_t size = atoms.values.size();
  if (size > block_size) {
    note_work(block_size / 8);
    const std::size_t half = (size / block_size + 1) / 2 * block_size;
    auto sums = sum_over<count>({atoms.values.first(half), atoms.weights.first(half)}, terms);
    const auto rest =
        sum_over<count>({atoms.values.subspan(half), atoms.weights.subspan(half)}, terms);
    for (std::size_t k = 0; k < count; ++k) sums[k] += rest[k];
    return sums;
  }
  if (size >= 2 * lanes) {
    return run_vectorised([atoms, size, terms] {
      return sum_block<count>(atoms.values.data(), atoms.weights.data(), size, terms);
    });
  }
  std::array<double, count> sums{};
  for (std::size_t i = 0; i < size; ++i) {
    const std::array<double, count> term = terms(atoms.values[i], atoms.weights[i]);
    for (std::size_t k = 0; k < count; ++k) sums[k] += term[k];
  }
  return sums;
}

}  // namespace detail
}  // namespace klbandits
