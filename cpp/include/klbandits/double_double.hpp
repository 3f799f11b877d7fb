// Sums with about 106 bits, so that ordinary rewards add up the same in any order or grouping.
#pragma once

#include <cmath>
#include <span>

#include "klbandits/inlining.hpp"

namespace klbandits {

/// The number head + tail, where head is that number rounded to a double.
struct DoubleDouble {
  double head = 0;
  double tail = 0;

  friend bool operator==(const DoubleDouble&, const DoubleDouble&) = default;
};

inline DoubleDouble exact_sum(double a, double b) {
  const double head = a + b;
  const double part_of_b = head - a;
  return {head, (a - (head - part_of_b)) + (b - part_of_b)};
}

inline DoubleDouble exact_product(double a, double b) {
  const double head = a * b;
  return {head, std::fma(a, b, -head)};
}

KLBANDITS_INLINE DoubleDouble operator+(DoubleDouble a, double b) {
  const DoubleDouble sum = exact_sum(a.head, b);
  if (sum.tail == 0 && a.tail == 0) return sum;
  return exact_sum(sum.head, sum.tail + a.tail);
}

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  return b.tail == 0 ? a + b.head : a + b.head + b.tail;
}

/// For a short list. Errors are summed separately, to keep the dependency chain short.
inline DoubleDouble sum_of(std::span<const double> terms) {
  DoubleDouble sum;
  for (const double term : terms) {
    const DoubleDouble step = exact_sum(sum.head, term);
    sum = {step.head, sum.tail + step.tail};
  }
  return exact_sum(sum.head, sum.tail);
}

inline DoubleDouble operator-(DoubleDouble a) { return {-a.head, -a.tail}; }

inline DoubleDouble operator*(DoubleDouble a, double b) {
  return exact_product(a.head, b) + exact_product(a.tail, b);
}

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  return b.tail == 0 ? a * b.head : a * b.head + a.head * b.tail;
}

inline DoubleDouble reciprocal(double a) {
  const double rough = 1 / a;
  return exact_sum(rough, std::fma(-rough, a, 1) / a);
}

/// a / b rounded to a double, so that the mean of equal rewards is that reward.
KLBANDITS_INLINE double quotient(DoubleDouble a, double b) {
  const double rough = a.head / b;
  if (a.tail == 0) return rough;
  return rough + (std::fma(-rough, b, a.head) + a.tail) / b;
}

}  // namespace klbandits
