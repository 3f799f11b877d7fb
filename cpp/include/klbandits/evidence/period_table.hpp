// Each arm's totals in each period, which is all that the test by period reads.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/errors.hpp"
#include "klbandits/evidence/bets.hpp"
#include "klbandits/statistics/reward_model.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits {

/// One arm's rewards in one period, in reward units.
struct ArmTotals {
  std::size_t arm = 0;
  double count = 0, mean = 0;
  /// With the divisor `count`. NaN stands for the largest that the mean and the bounds allow.
  double variance = std::numeric_limits<double>::quiet_NaN();
};

/// It takes memory only for the periods in which an arm has rewards.
class PeriodTable {
 public:
  /// Its rewards are rescaled to [0, 1], and their count is positive.
  struct Row {
    std::size_t period;
    Moments rewards;
  };

  explicit PeriodTable(std::size_t arms, Bounds bounds = {},
                       Direction direction = Direction::maximize)
      : bounds_(bounds), direction_(direction) {
    if (arms < 1 || arms > most_arms) refuse("arms", "1 to 10000000", static_cast<double>(arms));
    if (!(-largest_reward <= bounds.low && bounds.low < bounds.high &&
          bounds.high <= largest_reward)) {
      throw std::invalid_argument("bounds must rise, and lie within 1e140 of 0, not " +
                                  bounds.text());
    }
    rows_.resize(arms);
    counts_.resize(arms);
  }

  /// Appends a finished period, or throws and changes nothing. Arms come in any order, each at most
  /// once. One with a count of 0 is as one that is left out.
  void add_period(std::span<const ArmTotals> period) {
    std::vector<std::pair<std::size_t, Moments>> added;
    added.reserve(period.size());
    for (const ArmTotals& totals : period) {
      check_arm(totals.arm);
      const bool is_empty = totals.count >= 0 && totals.count < detail::least_count;
      if (!is_empty) added.emplace_back(totals.arm, rescaled(totals));
    }
    const auto arm_of = [](const auto& entry) { return entry.first; };
    std::ranges::sort(added, {}, arm_of);
    if (const auto twice = std::ranges::adjacent_find(added, {}, arm_of); twice != added.end()) {
      throw std::invalid_argument("a period must list each arm once, but has arm " +
                                  std::to_string(twice->first) + " twice");
    }
    for (const auto& [arm, rewards] : added) {
      rows_[arm].push_back({periods_, rewards});
      counts_[arm] += rewards.count;
    }
    ++periods_;
  }

  [[nodiscard]] std::size_t arms() const { return rows_.size(); }
  [[nodiscard]] std::size_t periods() const { return periods_; }
  [[nodiscard]] double width() const { return bounds_.high - bounds_.low; }
  [[nodiscard]] Direction direction() const { return direction_; }
  [[nodiscard]] double count(std::size_t arm) const { return counts_[arm]; }
  /// Oldest first.
  [[nodiscard]] std::span<const Row> rows(std::size_t arm) const { return rows_[arm]; }

  void check_arm(std::size_t arm) const {
    if (arm >= arms()) refuse_arm(arm, arms());
  }

 private:
  // What adding up many rewards, or their squares, can lose.
  static constexpr double rounding_of_mean = 1e-9, rounding_of_variance = 1e-6;

  [[nodiscard]] Moments rescaled(const ArmTotals& totals) const {
    const auto [low, high] = bounds_;
    if (!(totals.count > 0 && totals.count <= most_rounds)) {
      refuse("count", "from 0 to 2^53", totals.count);
    }
    const double within = bounds_.clamp(totals.mean);
    if (!(std::abs(totals.mean - within) <= rounding_of_mean * std::max(-low, high))) {
      refuse("mean", "in " + bounds_.text(), totals.mean);
    }
    const double mean = (within - low) / width(), largest = mean * (1 - mean);
    if (std::isnan(totals.variance)) return {totals.count, mean, largest};
    const double variance = totals.variance / width() / width();
    if (variance < 0 || variance > largest + rounding_of_variance) {
      refuse("variance",
             "from 0 to " + to_text((within - low) * (high - within)) + " for rewards in " +
                 bounds_.text() + " of mean " + to_text(within),
             totals.variance);
    }
    return {totals.count, mean, std::min(variance, largest)};
  }

  Bounds bounds_;
  Direction direction_;
  std::size_t periods_ = 0;
  std::vector<std::vector<Row>> rows_;
  std::vector<double> counts_;
};

}  // namespace klbandits
