// The checks of counts and rewards that a policy makes before it changes anything.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "klbandits/policy/offer.hpp"
#include "klbandits/statistics/drift.hpp"

namespace klbandits::detail {

inline void check_count(const char* name, double count) {
  if (!(count >= 0 && count == std::floor(count))) refuse(name, "a whole number, 0 or more", count);
}

inline void check_room(double count, double used, const char* name = "count") {
  if (count > most_rounds - used) refuse(name, "small enough for a total of 2^53", count);
}

inline void check_same_length(const std::string& name, std::size_t arms, std::size_t length) {
  if (arms == length) return;
  throw std::invalid_argument("arms and " + name + " must have the same length, not " +
                              std::to_string(arms) + " and " + std::to_string(length));
}

[[noreturn]] inline void refuse_reward(const ArmStatistics& statistics, double reward) {
  refuse("reward", "a finite number in " + statistics.accepted().text(), reward);
}

inline void check_rewards(const ArmStatistics& statistics, const EqualRewards& rewards) {
  check_arm(statistics, rewards.arm);
  if (!statistics.accepted().contains(rewards.value)) refuse_reward(statistics, rewards.value);
  if (rewards.count != 1) check_count("count", rewards.count);
}

/// Call after check_rewards. Returns the weighted count, which must fit on top of `t`.
inline double checked_weighted_count(const EqualRewards& rewards, double t) {
  if (!(rewards.weight > 0 && rewards.weight < infinity)) {
    refuse("weight", "positive and finite", rewards.weight);
  }
  check_room(rewards.count, 0);
  check_room(rewards.weighted_count(), t, "count times weight");
  return rewards.weighted_count();
}

struct CheckedBlock {
  std::vector<EqualRewards> rows;
  /// The sum of the weighted counts.
  double total = 0;
  bool is_weighted = false;
};

/// Empty `counts` or `weights` stand for ones.
inline CheckedBlock checked_block(const ArmStatistics& statistics,
                                  std::span<const std::size_t> arms,
                                  std::span<const double> rewards, std::span<const double> counts,
                                  std::span<const double> weights) {
  check_same_length("rewards", arms.size(), rewards.size());
  if (!counts.empty()) check_same_length("counts", arms.size(), counts.size());
  if (!weights.empty()) check_same_length("weight", arms.size(), weights.size());
  CheckedBlock block{std::vector<EqualRewards>(arms.size())};
  double t = statistics.t(), total = 0;
  for (std::size_t i = 0; i < arms.size(); ++i) {
    double count = counts.empty() ? 1 : counts[i];
    EqualRewards& row = block.rows[i] = {arms[i], rewards[i], count};
    check_rewards(statistics, row);
    if (!weights.empty() && weights[i] != 1) [[unlikely]] {
      row.weight = weights[i];
      count = checked_weighted_count(row, t);
      block.is_weighted = true;
    }
    check_room(count, t);
    t += count;
    total += count;
  }
  block.total = total;
  return block;
}

}  // namespace klbandits::detail
