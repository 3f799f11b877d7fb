// The index of an arm of coins, as a function of the exploration budget f, and its tangents.
//
// A formula measures the index as a height h that is concave in f and convex in sqrt(f). So a
// tangent that touches it at f0 with slope s bounds it on both sides:
//
//   tangent(f) - s (sqrt(f) - sqrt(f0))^2 <= h(f) <= tangent(f).
//
// Its members are `index`, in doubles; `tangent`, from that index; and `touch`, which finds the
// tangents of many arms in single precision. docs/lock-step.md derives the margins.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "klbandits/divergence/families.hpp"
#include "klbandits/lockstep/elementary.hpp"
#include "klbandits/lockstep/lanes.hpp"

namespace klbandits::detail::lockstep {

/// intercept + slope f, raised so that its value is a ceiling after all rounding.
struct Tangent {
  /// The rounding error of a tangent, relative to the larger of its heights at f and at f0.
  static constexpr float error = 36 * rounding;
  /// Above this height, doubles may not tell apart two indices that floats do. So the bounds are on
  /// the smaller of h and this.
  static constexpr float highest_floor = 14;
  /// The first arm whose ceiling is the highest, and at least this, has won.
  static constexpr float unbeaten = 1e30F;
  /// A slope that no budget above 0 survives.
  static constexpr float vertical = 1e18F;

  float intercept;
  float slope;
  float contact;  // f0

  static Tangent through(float contact, float height, float slope) {
    return {height * (1 + error) - slope * contact, slope * (1 + 8 * rounding), contact};
  }

  static constexpr Tangent of_untried_arm() { return {2 * unbeaten, 0, 1}; }
  static constexpr Tangent of_saturated_arm() { return {unbeaten, 0, 1}; }
  /// Above every index that can be beaten, and with no floor.
  static constexpr Tangent unknown() { return {vertical, vertical, 1e9F}; }

  static Tangent either(bool condition, Tangent a, Tangent b) {
    return {pick(condition, a.intercept, b.intercept), pick(condition, a.slope, b.slope),
            pick(condition, a.contact, b.contact)};
  }

  [[nodiscard]] float ceiling(float f) const { return intercept + slope * f; }

  /// (sqrt(f) - sqrt(f0))^2 <= (f - f0)^2 / (f + f0 + 2 min(f, f0)). An eighth more allows for the
  /// errors of f0 and of the slope, and the last term for those of the rule's own index.
  [[nodiscard]] float floor(float f) const {
    const float spread = (f + contact) + 2 * smaller(f, contact) + 1e-30F;
    const float bend = slope * (f - contact) * ((f - contact) / spread);
    const float least = ceiling(f) * (1 - (2 * error + 24 * rounding)) - 1.125F * bend;
    return smaller(least - 1e-11F, highest_floor);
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
};

/// The arm that each run has just pulled. The counts include that pull.
struct Pulls {
  Lanes<float> successes, failures, budget;
  Lanes<float> reward;
};

/// The Bernoulli kl-UCB index q, at the height h = -log(1 - q). With S successes and F failures,
/// f = F h - S log q + constant, whose second derivative in h is positive and falls.
struct KlTangents {
  static double index(double mean, double pulls, double f) {
    return Bernoulli{}.upper(mean, f / pulls);
  }

  static Tangent tangent(double mean, double pulls, double f, double index) {
    const auto height = static_cast<float>(-std::log1p(-std::min(index, 1 - 1e-9)));
    if (f == 0) return Tangent::through(0, height, Tangent::vertical);
    if (!(index - mean > 1e-6 * index)) return Tangent::unknown();
    const double slope = index / (pulls * (index - mean));
    return Tangent::through(static_cast<float>(f), height, static_cast<float>(slope));
  }

  /// Replaces each arm's tangent from before its pull. Any height above the mean's gives a tangent,
  /// so there is no equation to solve. In stages, since short loops overlap their iterations.
  static void touch(std::size_t lanes, const Pulls& pulls, Tangents& tangents) {
    Lanes<float> height, slope, of_failures, of_successes;
    for_each_lane(lanes, [&](std::size_t i) {
      // One step of Newton's method, roughly.
      const float f = pulls.budget[i], old = tangents.slope[i], failures = pulls.failures[i];
      const float fall = old * f * (2 * old - 1 / larger(failures - 0.5F, 0.5F));
      const float rise = 1 / (pulls.successes[i] + failures);
      const float guess = tangents[i].ceiling(f) + pick(pulls.reward[i] > 0, rise, -fall);
      height[i] = larger(smaller(guess, 20), 1e-15F);
    });
    for_each_lane(lanes, [&](std::size_t i) {
      const auto [kept, index] = decay(height[i]);
      const float successes = pulls.successes[i], failures = pulls.failures[i];
      const float excess = failures * index - successes * kept;  // N (q - mean)
      const bool has_budget = pulls.budget[i] > 0;
      slope[i] = index / excess;
      of_failures[i] = pick(has_budget, excess, successes) /
                       pick(has_budget, (successes + failures) * kept, failures);
      of_successes[i] = excess / larger(successes, 1);
    });
    for_each_lane(lanes, [&](std::size_t i) {
      of_failures[i] = log_one_plus(of_failures[i]);
      of_successes[i] = log_one_plus(of_successes[i]);
    });
    for_each_lane(lanes, [&](std::size_t i) {
      const float contact =
          pulls.failures[i] * of_failures[i] - pulls.successes[i] * of_successes[i];
      const bool is_above_mean = (slope[i] > 0) & (slope[i] * contact > height[i] / 4096);
      Tangent tangent = Tangent::either(
          is_above_mean, Tangent::through(contact, height[i], slope[i]), Tangent::unknown());
      tangent = Tangent::either(pulls.budget[i] > 0, tangent,
                                Tangent::through(0, of_failures[i], Tangent::vertical));
      tangents.set(i, Tangent::either(pulls.failures[i] > 0, tangent, Tangent::of_saturated_arm()));
    });
  }
};

}  // namespace klbandits::detail::lockstep
