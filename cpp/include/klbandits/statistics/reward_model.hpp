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

/// With it, no sum of rewards or of their squares overflows.
inline constexpr double largest_reward = 1e140;

inline constexpr std::size_t most_arms = 10'000'000;
inline constexpr std::size_t most_bins = 1'000'000;

struct Bounds {
  double low = 0;
  double high = 1;

  [[nodiscard]] bool contains(double x) const { return x >= low && x <= high; }
  [[nodiscard]] std::string text() const {
    // Not with +, for which GCC 12 gives a false warning.
    return std::string("[").append(to_text(low)).append(", ").append(to_text(high)).append("]");
  }
  friend bool operator==(const Bounds&, const Bounds&) = default;
};

enum class Keeps : std::uint8_t { mean, variance, law };

struct RewardModel {
  Bounds bounds;
  Keeps keeps = Keeps::mean;
  /// Formulas see (reward - origin) / unit.
  double origin = 0;
  double unit = 1;
  /// With Keeps::law: the cells of the grid that rewards are spread on, or 0 for none.
  std::size_t bins = 0;

  /// Rewards in finite bounds, rescaled to [0, 1].
  static RewardModel bounded(Bounds bounds, Keeps keeps = Keeps::mean) {
    require(bounds, bounds.low >= -largest_reward && bounds.high <= largest_reward,
            "finite, within 1e140 of 0");
    return {bounds, keeps, bounds.low, bounds.high - bounds.low};
  }

  /// The Bernoulli family rescales its bounds; for the others they only limit the rewards.
  static RewardModel of_family(const Family& family, std::optional<Bounds> bounds) {
    if (family.as<Bernoulli>() != nullptr) return bounded(bounds.value_or(Bounds{}));
    const Bounds whole{family.lowest(), family.highest()};
    const Bounds chosen = bounds.value_or(whole);
    const Bounds common{std::max(chosen.low, whole.low), std::min(chosen.high, whole.high)};
    require(chosen, common.low < common.high, "an overlap with the family's range " + whole.text());
    return {common};
  }

  /// The whole law, in reward units. Only the upper bound need be finite, unless there are bins.
  static RewardModel empirical(Bounds bounds, std::size_t bins = 0) {
    require(bounds, std::abs(bounds.high) <= largest_reward, "finite above, within 1e140 of 0");
    if (bins > most_bins) refuse("bins", "at most 1000000", static_cast<double>(bins));
    if (bins > 0) require(bounds, bounds.low >= -largest_reward, "finite when there are bins");
    return {bounds, Keeps::law, 0, 1, bins};
  }

  [[nodiscard]] Bounds accepted() const {
    return {std::max(bounds.low, -largest_reward), std::min(bounds.high, largest_reward)};
  }

  [[nodiscard]] double rescale(double reward) const {
    return unit == 1 ? reward - origin : (reward - origin) / unit;
  }

  [[nodiscard]] double in_reward_units(double rescaled) const {
    // origin + unit can round to either side of the upper bound.
    return rescaled == 1 && unit != 1 ? bounds.high : origin + unit * rescaled;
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
