// Hooks that tell a policy its statistics have changed, so that it can update its own state.
#pragma once

#include <cstddef>
#include <span>

#include "klbandits/statistics/drift.hpp"

namespace klbandits {

class Policy;

class StatisticsListener {
 public:
  virtual ~StatisticsListener() = default;

 protected:
  StatisticsListener() = default;
  StatisticsListener(const StatisticsListener&) = default;
  StatisticsListener(StatisticsListener&&) = default;
  StatisticsListener& operator=(const StatisticsListener&) = default;
  StatisticsListener& operator=(StatisticsListener&&) = default;

  // Called after the statistics have changed: on_change for one arm, which may have lost all its
  // rewards, and on_reset for anything at all. New rewards go through on_reward, where `reward` is
  // NaN for those that the simulator records in bulk.
  virtual void on_change(std::size_t /*arm*/) {}
  virtual void on_reset() {}
  virtual void on_reward(std::size_t arm, double /*reward*/, double /*count*/) { on_change(arm); }
  virtual void on_weighted_reward(const EqualRewards& rewards) {
    on_reward(rewards.arm, rewards.value, rewards.weighted_count());
  }
  virtual void on_arm_added() { on_reset(); }
  virtual void on_arm_removed(std::size_t /*arm*/) { on_reset(); }
  virtual void on_forget(double /*factor*/) { on_reset(); }
  /// A discount has multiplied every count by one factor: see ArmStatistics::fade.
  virtual void on_fade() {}
  /// The discount on an open block was undone, which gave the arm these successes back.
  virtual void on_discount_undone(std::size_t arm, double /*successes*/) { on_change(arm); }
  virtual void on_merge(const Policy& /*other*/, std::span<const std::size_t> /*places*/) {
    on_reset();
  }

  // With a Window or a Restart, each block ends with on_replaced for every arm that has lost
  // rewards, and then on_block_end. `successes` is the sum of latest_successes, read after each
  // on_reward, over the remaining rewards.
  virtual void on_replaced(std::size_t arm, double /*successes*/) { on_change(arm); }
  virtual void on_block_end() {}
  [[nodiscard]] virtual double latest_successes() const { return 0; }

  /// Whether on_fade is enough for the policy's caches. If not, a discount calls on_forget.
  [[nodiscard]] virtual bool follows_fading() const { return false; }
};

}  // namespace klbandits
