// Clenshaw-Curtis quadrature on one panel: running integrals, and a measure of their error.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "klbandits/inlining.hpp"

namespace klbandits::detail {

/// The rule for [0, 1]. It integrates the polynomial through a function's values at the nodes.
class PanelRule {
 public:
  static constexpr std::size_t degree = 31;
  using Values = std::array<double, degree + 1>;

  KLBANDITS_OUTLINE static const PanelRule& instance() {
    static const PanelRule rule;
    return rule;
  }

  /// From 1 down to 0, both included.
  const Values& nodes() const { return nodes_; }

  /// The integral from each node up to 1.
  Values integrals_above(const Values& values) const {
    Values integrals{};
    for (std::size_t from = 0; from <= degree; ++from) {
      KLBANDITS_UNROLL
      for (std::size_t to = 0; to <= degree; ++to)
        integrals[to] += weights_[from][to] * values[from];
    }
    return integrals;
  }

  double integral(const Values& values) const { return dot(whole_, values); }

  /// The size of the polynomial's last two Chebyshev coefficients: about its distance from the
  /// function, and well above the error of its integrals.
  double roughness(const Values& values) const {
    return std::abs(dot(last_, values)) + std::abs(dot(previous_, values));
  }

 private:
  /// In eight partial sums, so that it vectorises.
  static double dot(const Values& a, const Values& b) {
    std::array<double, 8> sums{};
    for (std::size_t node = 0; node <= degree; node += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += a[node + i] * b[node + i];
    }
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
  }

  PanelRule() {
    for (std::size_t from = 0; from <= degree; ++from) {
      nodes_[from] = (1 + chebyshev(1, from)) / 2;
      last_[from] = coefficient(degree, from);
      previous_[from] = coefficient(degree - 1, from);
      for (std::size_t order = 0; order <= degree; ++order) {
        const double share = coefficient(order, from) / 2;
        for (std::size_t to = 0; to <= degree; ++to) {
          weights_[from][to] += share * (primitive(order, 0) - primitive(order, to));
        }
      }
      whole_[from] = weights_[from][degree];
    }
  }

  /// T_order at a node, on [-1, 1].
  static double chebyshev(std::size_t order, std::size_t node) {
    return std::cos(std::numbers::pi * static_cast<double>(order * node % (2 * degree)) / degree);
  }

  /// A primitive of T_order at a node.
  static double primitive(std::size_t order, std::size_t node) {
    if (order == 0) return chebyshev(1, node);
    const auto n = static_cast<double>(order);
    const double higher = chebyshev(order + 1, node) / (2 * (n + 1));
    return order == 1 ? higher : higher - chebyshev(order - 1, node) / (2 * (n - 1));
  }

  /// What the value at a node adds to the coefficient of T_order.
  static double coefficient(std::size_t order, std::size_t node) {
    const auto weight = [](std::size_t index) { return index % degree == 0 ? 0.5 : 1.0; };
    return 2 * weight(order) * weight(node) * chebyshev(order, node) / degree;
  }

  Values nodes_{};
  Values whole_{};
  Values last_{};
  Values previous_{};
  std::array<Values, degree + 1> weights_{};
};

}  // namespace klbandits::detail
