// A safeguarded root search on a logarithmic scale, for the solvers that sum over atoms.
#pragma once

#include <cmath>
#include <stdexcept>

#include "klbandits/divergence/elementary.hpp"

namespace klbandits::detail {

/// A monotone function f of z = log x, evaluated at one point.
struct Probe {
  bool root_is_above;  ///< whether the root is at a larger x
  double newton;       ///< -f / f'
  double bend;         ///< f'' / f'
};

/// Chooses the points at which to probe a function of x in [least, most].
class RootSearch {
 public:
  static constexpr double least = 0x1p-920, most = 0x1p920;

  explicit RootSearch(double guess) : point_(smaller(larger(guess, least), most)) {}

  double point() const { return point_; }

  /// The step in log x to the root of a + b x^bend fitted to the probe. That is of third order,
  /// and exact for the powers, logarithms and plateaus that the sums turn into. NaN if it has none.
  static double step(const Probe& probe) {
    const double curve = std::isfinite(probe.bend) ? probe.newton * probe.bend : 0;
    if (std::abs(curve) < 1e-4) return probe.newton * (1 - curve / 2);
    return curve > -1 ? std::log1p(curve) / probe.bend : std::numeric_limits<double>::quiet_NaN();
  }

  /// Moves to the next point, given the probe of this one. False if no point is left to try.
  bool advance(const Probe& probe) {
    if (++probes_ > budget) throw std::runtime_error("a root search did not converge");
    (probe.root_is_above ? below_ : above_) = point_;
    if (below_ >= most || above_ <= least || above_ <= below_ * (1 + 4 * epsilon)) return false;

    const double length = step(probe);
    double next = smaller(larger(point_ * std::exp(length), least), most);
    const bool is_slow = probes_ > 8 && probes_ % 2 == 0;
    if (is_slow || std::isnan(length) || !(next > below_ && next < above_)) next = fall_back();
    point_ = next;
    return true;
  }

 private:
  // Every second probe at least halves the bracket: 11 to find one and 61 to close it suffice.
  static constexpr int budget = 200;

  /// The middle of the bracket, or ever longer strides while one side of it is open.
  double fall_back() {
    if (below_ > 0 && above_ < infinity) return std::sqrt(below_) * std::sqrt(above_);
    stride_ *= stride_;
    return below_ > 0 ? smaller(below_ * stride_, most) : larger(above_ / stride_, least);
  }

  double point_;
  double below_ = 0, above_ = infinity;
  double stride_ = 2;
  int probes_ = 0;
};

struct Tangent {
  double value, slope;
};

/// The root of an increasing function that bends on a scale of 1 or more, by Newton's method.
template <class Function>
double solve_increasing(Function function) {
  const Tangent origin = function(0.0);
  const double first = -origin.value / origin.slope;
  if (std::abs(first) < 1e-9 || origin.value == 0) return origin.value == 0 ? 0 : first;
  const double side = origin.value < 0 ? 1 : -1;
  for (RootSearch search(std::abs(first));;) {
    const double point = side * search.point();
    const auto [value, slope] = function(point);
    const double step = -value / slope;
    if (std::abs(step) < 1e-10 * (1 + search.point())) return point + step;
    if (!search.advance({side * value < 0, step / point, 1})) return point;
  }
}

}  // namespace klbandits::detail
