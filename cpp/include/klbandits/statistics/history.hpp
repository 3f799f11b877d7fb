// What a policy remembers of the order of its rewards: nothing, unless its drift is a Window or a
// Restart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

#include "klbandits/statistics/change_detector.hpp"
#include "klbandits/statistics/window.hpp"

namespace klbandits::detail {

/// What its methods return is good until the next call.
class History {  // NOLINT(bugprone-exception-escape): moving a deque allocates
  /// Calls use(the window or the detector), if there is one.
  template <class Keeper, class Use>
  static void with(Keeper& keeper, Use&& use) {
    if (auto* window = std::get_if<RewardWindow>(&keeper)) use(*window);
    if (auto* detector = std::get_if<ChangeDetector>(&keeper)) use(*detector);
  }

 public:
  History(const std::optional<Drift>& drift, const RewardModel& model, std::size_t arms) {
    if (!drift) return;
    if (const auto* window = std::get_if<Window>(&*drift)) {
      keeper_.emplace<RewardWindow>(*window, arms);
    } else if (const auto* restart = std::get_if<Restart>(&*drift)) {
      keeper_.emplace<ChangeDetector>(*restart, model, arms);
    }
  }

  /// Throws std::invalid_argument unless the state's history adds up to its statistics.
  History(const std::optional<Drift>& drift, const RewardModel& model, const State& state)
      : History(drift, model, state.tallies.size()) {
    ColumnReader columns(state.history);
    with(keeper_, [&](auto& keeper) { keeper.read(columns, model, state); });
    columns.require_no_more();
  }

  void copy_to(State& state, const RewardModel& model) const {
    with(keeper_, [&](const auto& keeper) { keeper.write(model, state.history); });
  }

  [[nodiscard]] bool is_kept() const { return keeper_.index() != 0; }
  /// Null without a Restart.
  [[nodiscard]] const ChangeDetector* detector() const {
    return std::get_if<ChangeDetector>(&keeper_);
  }

  [[nodiscard]] std::vector<Change> changes() const {
    return detector() != nullptr ? detector()->changes() : std::vector<Change>();
  }

  /// Adds to the present block some rewards that `statistics` has recorded.
  void note(const EqualRewards& rewards, double successes, const ArmStatistics& statistics) {
    if (places_.size() < statistics.size()) places_.resize(statistics.size());
    std::size_t& place = places_[rewards.arm];
    if (place >= block_.size() || block_[place].arm != rewards.arm) {
      place = block_.size();
      block_.emplace_back().arm = rewards.arm;
    }
    block_[place].summary.add(statistics.model(), rewards, successes);
  }

  /// Takes out of `statistics` the rewards that no longer count.
  std::span<const Replacement> end_block(ArmStatistics& statistics) {
    replaced_.clear();
    if (block_.size() > 1) std::ranges::sort(block_, {}, &Part::arm);
    with(keeper_, [&](auto& keeper) { keeper.add_block(block_, statistics, replaced_); });
    block_.clear();
    return replaced_;
  }

  /// After `statistics` has forgotten.
  std::span<const Replacement> forget(double factor, ArmStatistics& statistics) {
    replaced_.clear();
    with(keeper_, [&](auto& keeper) { keeper.forget(factor, statistics, replaced_); });
    return replaced_;
  }

  void add_arm() {
    with(keeper_, [](auto& keeper) { keeper.add_arm(); });
  }

  void remove_arm(std::size_t arm) {
    with(keeper_, [&](auto& keeper) { keeper.remove_arm(arm); });
  }

 private:
  std::variant<std::monostate, RewardWindow, ChangeDetector> keeper_;
  std::vector<Part> block_;
  std::vector<std::size_t> places_;  // of each arm in block_. Only a hint: it is checked.
  std::vector<Replacement> replaced_;
};

}  // namespace klbandits::detail
