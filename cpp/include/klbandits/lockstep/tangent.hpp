// Bounds on an arm's index as the exploration function f rises, in single precision.
//
// The index is measured as a height h that is concave in f and convex in sqrt(f). So a tangent that
// touches it at f0 with slope s bounds it on both sides:
//
//   tangent(f) - s (sqrt(f) - sqrt(f0))^2 <= h(f) <= tangent(f).
//
// docs/lock-step.md derives the margins for rounding.
#pragma once

#include <cstddef>

#include "klbandits/lockstep/elementary.hpp"
#include "klbandits/lockstep/lanes.hpp"

namespace klbandits::detail::lockstep {

struct Tangent {
  /// The rounding error of a tangent, relative to its height at f0.
  static constexpr float error = 36 * rounding;
  /// Above this height, doubles may not tell apart two indices that floats do. So the bounds are on
  /// the smaller of h and this.
  static constexpr float highest_floor = 14;
  /// The slope at f0 = 0, and a ceiling that says nothing.
  static constexpr float huge = 1e18F;
  /// The ceilings of an index that is the largest possible, and of an arm with no reward. Among the
  /// arms that have the highest of these, the first wins.
  static constexpr float saturated = 1e36F, untried = 2e36F;

  float intercept;
  float slope;
  float contact;  // f0

  /// Raised, so that its value is a ceiling after all rounding.
  static Tangent through(float contact, float height, float slope) {
    return {height * (1 + error) - slope * contact, slope * (1 + 8 * rounding), contact};
  }

  /// Itself, or else a line with a huge ceiling and no floor. The slope must be above 1e-9.
  [[nodiscard]] Tangent only_if(bool is_known) const {
    return {pick(is_known, intercept, huge), slope, pick(is_known, contact, 1e30F)};
  }

  [[nodiscard]] float ceiling(float f) const { return intercept + slope * f; }

  /// (sqrt(f) - sqrt(f0))^2 <= (f - f0)^2 / (f + f0 + 2 min(f, f0)). An eighth more allows for the
  /// errors of f0 and of the slope, and 1e-11 for those of the rule's own index near 0.
  [[nodiscard]] float floor(float f) const {
    const float spread = (f + 1e-30F + contact) + 2 * smaller(f, contact);
    const float bend = 1.125F * slope * (f - contact) * ((f - contact) / spread);
    const float least = ceiling(f) * (1 - (2 * error + 24 * rounding)) - 1e-11F;
    return smaller(least - bend, highest_floor);
  }
};

struct Tangents {
  Lanes<float> intercept, slope, contact;

  Tangent operator[](std::size_t lane) const {
    return {intercept[lane], slope[lane], contact[lane]};
  }

  void set(std::size_t lane, Tangent tangent) {
    intercept[lane] = tangent.intercept;
    slope[lane] = tangent.slope;
    contact[lane] = tangent.contact;
  }

  void copy_if(bool condition, const Tangents& from, std::size_t lane) {
    const Tangent given = from[lane], own = (*this)[lane];
    set(lane,
        {pick(condition, given.intercept, own.intercept), pick(condition, given.slope, own.slope),
         pick(condition, given.contact, own.contact)});
  }
};

}  // namespace klbandits::detail::lockstep
