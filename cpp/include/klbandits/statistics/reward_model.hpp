// What a policy accepts as a reward, what it keeps of it, and the units its formulas work in.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>

#include "klbandits/divergence/family.hpp"
#include "klbandits/errors.hpp"

namespace klbandits {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Counts are doubles, and exact up to here.
inline constexpr double most_rounds = 0x1p53;

/// With this limit, no sum of rewards or of their squares overflows.
inline constexpr double largest_reward = 1e140;

inline constexpr std::size_t most_arms = 10'000'000;
inline constexpr std::size_t most_bins = 1'000'000;

inline double checked_whole(const char* name, double number) {
  if (!(number >= 1 && number <= most_rounds && number == std::floor(number))) {
    refuse(name, "a whole number from 1 to 2^53", number);
  }
  return number;
}

struct Bounds {
  double low = 0;
  double high = 1;

  static Bounds between(double a, double b) { return {std::min(a, b), std::max(a, b)}; }

  [[nodiscard]] bool contains(double x) const { return x >= low && x <= high; }
  /// Lets NaN through.
  [[nodiscard]] double clamp(double x) const { return std::min(std::max(x, low), high); }

  [[nodiscard]] std::string text() const {
    // Not with +, for which GCC 12 gives a false warning.
    return std::string("[").append(to_text(low)).append(", ").append(to_text(high)).append("]");
  }
  friend bool operator==(const Bounds&, const Bounds&) = default;
};

enum class Keeps : std::uint8_t { mean, variance, law };

/// Which end of the rewards is good.
enum class Direction : std::uint8_t { maximize, minimize };

/// The API is in reward units. Formulas work in rescaled units, (reward - origin) / unit, where
/// larger is always better. A law is kept in law units, which are the rewards moved or negated but
/// never divided, so that they can be given back exactly.
struct RewardModel {
  Bounds bounds;
  Keeps keeps = Keeps::mean;
  double origin = 0;
  /// Negative when minimising.
  double unit = 1;
  /// With Keeps::law: the cells of the grid that rewards are spread on, or 0 for none.
  std::size_t bins = 0;
  /// What the rewards are assumed to be. Bernoulli stands for any law within finite bounds.
  std::optional<Family> family = std::nullopt;
  /// As the user gave them, before the family's range was applied.
  std::optional<Bounds> stated_bounds = std::nullopt;
  /// The reward that is 0 in law units.
  double law_origin = 0;

  /// Rewards in finite bounds, rescaled to [0, 1].
  static RewardModel bounded(Bounds bounds, Keeps keeps = Keeps::mean) {
    require(bounds, bounds.low >= -largest_reward && bounds.high <= largest_reward,
            "finite, within 1e140 of 0");
    require(bounds, keeps != Keeps::variance || bounds.high - bounds.low >= 1e-150,
            "at least 1e-150 apart, or the variance would underflow");
    return {bounds, keeps, bounds.low, bounds.high - bounds.low, 0, Bernoulli{}, bounds};
  }

  /// `bounded` if the bounds are finite. Otherwise nothing is assumed, and nothing is rescaled.
  static RewardModel within(Bounds bounds) {
    if (std::isfinite(bounds.low) && std::isfinite(bounds.high)) return bounded(bounds);
    require(bounds, true, "");
    return {.bounds = bounds, .stated_bounds = bounds};
  }

  /// The Bernoulli family rescales its bounds; for the others they only limit the rewards.
  static RewardModel of_family(const Family& family, std::optional<Bounds> bounds) {
    if (family.as<Bernoulli>() != nullptr) return bounded(bounds.value_or(Bounds{}));
    const Bounds whole{family.lowest(), family.highest()};
    const Bounds chosen = bounds.value_or(whole);
    const Bounds common{std::max(chosen.low, whole.low), std::min(chosen.high, whole.high)};
    require(chosen, common.low < common.high, "an overlap with the family's range " + whole.text());
    return {.bounds = common, .family = family, .stated_bounds = bounds};
  }

  /// The whole law, in reward units. Only the good end need be finite, unless there are bins.
  static RewardModel empirical(Bounds bounds, std::size_t bins = 0) {
    const bool has_low = std::abs(bounds.low) <= largest_reward;
    const bool has_high = std::abs(bounds.high) <= largest_reward;
    require(bounds, has_low || has_high, "finite above, within 1e140 of 0");
    if (bins > most_bins) refuse("bins", "at most 1000000", static_cast<double>(bins));
    if (bins > 0) require(bounds, has_low && has_high, "finite when there are bins");
    return {.bounds = bounds, .keeps = Keeps::law, .bins = bins, .stated_bounds = bounds};
  }

  /// Whether the bounds are so narrow and far from 0 that rounding a mean in reward units would
  /// decide between arms. A difference of two such rewards is exact (Sterbenz 1974).
  [[nodiscard]] bool is_far_from_zero() const {
    return std::abs(bounds.low) > 1024 * (bounds.high - bounds.low);
  }

  /// Measures a law from its lower bound if that is far from 0.
  [[nodiscard]] RewardModel with_law_near_zero() const {
    RewardModel moved = *this;
    if (is_far_from_zero()) moved.origin = moved.law_origin = bounds.low;
    return moved;
  }

  /// The model for a policy with this direction. The factories above all maximise.
  [[nodiscard]] RewardModel facing(Direction direction) const {
    RewardModel turned = *this;
    if (direction == Direction::minimize) {
      turned.unit = -unit;
      if (origin != 0 || spans_unit_interval()) turned.origin = bounds.high;
      if (law_origin != 0) turned.law_origin = bounds.high;
    }
    if (keeps == Keeps::law) {
      require(bounds, std::abs(turned.sign() > 0 ? bounds.high : bounds.low) <= largest_reward,
              turned.sign() > 0 ? "finite above, within 1e140 of 0"
                                : "finite below when minimising, within 1e140 of 0");
    }
    return turned;
  }

  /// 1 when maximising, -1 when minimising.
  [[nodiscard]] double sign() const { return unit > 0 ? 1 : -1; }

  /// Whether the bounds are rescaled to [0, 1].
  [[nodiscard]] bool spans_unit_interval() const {
    return family && family->as<Bernoulli>() != nullptr;
  }

  /// Whether the family fixes the variance, which real rewards may exceed. Bernoulli's is the
  /// largest that the bounds allow.
  [[nodiscard]] bool assumes_variance() const { return family && !spans_unit_interval(); }

  [[nodiscard]] bool keeps_squares() const {
    return keeps == Keeps::variance || assumes_variance();
  }

  /// Whether the family excludes 0. Real durations can still be rounded to 0.
  [[nodiscard]] bool excludes_zero() const {
    return family && (family->as<Gamma>() != nullptr || family->as<Exponential>() != nullptr);
  }

  /// The family of the rescaled rewards, for a model that has one. It refers to this model.
  [[nodiscard]] OrientedFamily rescaled_family() const {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
    return {*family, unit < 0 && family->as<Bernoulli>() == nullptr};
  }

  [[nodiscard]] Bounds accepted() const {
    return {std::max(bounds.low, -largest_reward), std::min(bounds.high, largest_reward)};
  }

  [[nodiscard]] double best_reward() const { return unit > 0 ? accepted().high : accepted().low; }
  [[nodiscard]] double worst_reward() const { return unit > 0 ? accepted().low : accepted().high; }

  [[nodiscard]] double rescale(double reward) const {
    return unit == 1 ? reward - origin : (reward - origin) / unit + 0.0;
  }

  [[nodiscard]] double in_reward_units(double rescaled) const {
    // origin + unit can round to either side of the bound.
    return rescaled == 1 && std::abs(unit) != 1 ? best_reward() : origin + unit * rescaled;
  }

  [[nodiscard]] double to_law_units(double reward) const {
    return unit > 0 ? reward - law_origin : law_origin - reward;
  }
  [[nodiscard]] double from_law_units(double value) const { return law_origin + sign() * value; }
  [[nodiscard]] Bounds law_bounds() const {
    return Bounds::between(to_law_units(bounds.low), to_law_units(bounds.high));
  }

  /// The reward that squares are taken around. Around 0, their 106 bits would leave too few for
  /// the variance of rewards in a narrow range far from it.
  [[nodiscard]] double centre_of_squares() const {
    return keeps_squares() && is_far_from_zero() ? bounds.low : 0;
  }

  [[nodiscard]] double grid_point(std::size_t j) const {
    if (j == bins) return bounds.high;
    return bounds.low +
           (bounds.high - bounds.low) * (static_cast<double>(j) / static_cast<double>(bins));
  }

  /// The j with grid_point(j) <= reward < grid_point(j + 1), or the last cell.
  [[nodiscard]] std::size_t cell_of(double reward) const {
    const double share = (reward - bounds.low) / (bounds.high - bounds.low);
    auto j = std::min(static_cast<std::size_t>(share * static_cast<double>(bins)), bins - 1);
    while (j > 0 && reward < grid_point(j)) --j;
    while (j + 1 < bins && reward >= grid_point(j + 1)) ++j;
    return j;
  }

  /// Calls add(value, share), in law units, for the reward itself or, with bins, for its two
  /// neighbours on the grid, in shares that keep its mean.
  template <class Add>
  void for_each_atom_of(double reward, Add&& add) const {
    if (bins == 0) return add(to_law_units(reward), 1.0);
    const std::size_t cell = cell_of(reward);
    const double below = grid_point(cell);
    const double above = grid_point(cell + 1);
    const double share = above > below ? (reward - below) / (above - below) : 1;
    if (share < 1) add(to_law_units(below), 1 - share);
    if (share > 0) add(to_law_units(above), share);
  }

  friend bool operator==(const RewardModel&, const RewardModel&) = default;

 private:
  static void require(Bounds bounds, bool holds, const std::string& allowed) {
    if (!(bounds.low < bounds.high)) {
      throw std::invalid_argument("bounds must be (low, high) with low < high, not " +
                                  bounds.text());
    }
    if (!holds) throw std::invalid_argument("bounds must be " + allowed + ", not " + bounds.text());
  }
};

}  // namespace klbandits
