// The blocks of rewards that a drift remembers. A Discount keeps only the open one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "klbandits/statistics/change_detector.hpp"
#include "klbandits/statistics/window.hpp"

namespace klbandits::detail {

/// Returned spans and references are valid until the next call.
class DriftMemory {
  /// Calls use(the window or the detector), if there is one.
  template <class Self, class Use>
  static void with(Self& self, Use&& use) {
    for (auto& window : self.windows_) use(window);
    for (auto& detector : self.detectors_) use(detector);
  }

 public:
  DriftMemory(const std::optional<Drift>& drift, const RewardModel& model, std::size_t arms) {
    if (!drift) return;
    if (const auto* window = std::get_if<Window>(&*drift)) {
      windows_.emplace_back(*window, arms);
    } else if (const auto* restart = std::get_if<Restart>(&*drift)) {
      detectors_.emplace_back(*restart, model, arms);
    }
  }

  /// Throws std::invalid_argument unless the state's history adds up to its statistics.
  DriftMemory(const std::optional<Drift>& drift, const RewardModel& model, const State& state,
              ColumnReader& columns)
      : DriftMemory(drift, model, state.tallies.size()) {
    if (drift && columns.has("open_arm")) {
      open_arm_ = ColumnReader::below(state.tallies.size(), columns.take("open_arm", 1).front(),
                                      "open_arm");
    }
    with(*this, [&](auto& store) { store.read(columns, model, state, open_arm_); });
    if (is_kept() || !open_arm_) return;
    const std::vector<Part> parts = read_parts(columns, model, state);
    const double most = state.tallies[*open_arm_].count * (1 + state_tolerance);
    ColumnReader::require(parts.size() == 1 && parts[0].arm == *open_arm_ &&
                              parts[0].summary.totals.count.head <= most,
                          "open_arm", "be the arm of the one part, and have its rewards");
    discounted_ = parts[0].summary;
  }

  void copy_to(State& state, const RewardModel& model) const {
    if (open_arm_) state.history["open_arm"] = {static_cast<double>(*open_arm_)};
    with(*this, [&](const auto& store) { store.write(model, state.history); });
    if (open_arm_ && !is_kept()) {
      write_parts(std::array{Part{*open_arm_, discounted_}}, model, state.history);
    }
  }

  /// Whether it has a Window or a Restart.
  [[nodiscard]] bool is_kept() const { return !windows_.empty() || !detectors_.empty(); }

  [[nodiscard]] std::size_t parts_in_window() const {
    return windows_.empty() ? 0 : windows_.front().parts();
  }

  /// The arm whose block is open, if any.
  [[nodiscard]] std::optional<std::size_t> open_arm() const { return open_arm_; }
  /// Under a Discount, the rewards of that block.
  [[nodiscard]] const RewardSummary& discounted_block() const { return discounted_; }

  KLBANDITS_INLINE void close_block() {
    if (open_arm_) close_open_block();
  }
  /// Null without a Restart.
  [[nodiscard]] const ChangeDetector* detector() const {
    return detectors_.empty() ? nullptr : detectors_.data();
  }

  /// Adds rewards that `statistics` has recorded to the current block.
  void note(const EqualRewards& rewards, double successes, const ArmStatistics& statistics) {
    if (places_.size() < statistics.size()) places_.resize(statistics.size());
    std::size_t& place = places_[rewards.arm];
    if (place >= block_.size() || block_[place].arm != rewards.arm) {
      place = block_.size();
      block_.emplace_back().arm = rewards.arm;
    }
    block_[place].summary.add(statistics.model(), rewards, successes);
  }

  /// Removes expired rewards from `statistics`. Only a whole block can have several arms.
  std::span<const Replacement> end_block(Blocking blocking, ArmStatistics& statistics) {
    replaced_.clear();
    if (blocking != Blocking::whole) open_arm_ = block_.front().arm;
    if (block_.size() > 1) std::ranges::sort(block_, {}, &Part::arm);
    if (!is_kept()) keep_discounted();
    with(*this, [&](auto& store) { store.add_block(block_, blocking, statistics, replaced_); });
    block_.clear();
    return replaced_;
  }

  /// Call after `statistics.forget`.
  std::span<const Replacement> forget(double factor, ArmStatistics& statistics) {
    replaced_.clear();
    with(*this, [&](auto& store) { store.forget(factor, statistics, replaced_); });
    return replaced_;
  }

  void add_arm() {
    with(*this, [](auto& store) { store.add_arm(); });
  }

  void remove_arm(std::size_t arm) {
    with(*this, [&](auto& store) { store.remove_arm(arm); });
  }

 private:
  KLBANDITS_OUTLINE void keep_discounted() {
    discounted_.absorb(std::move(block_.front().summary));
  }

  KLBANDITS_OUTLINE void close_open_block() {
    open_arm_.reset();
    discounted_ = {};
    for (ChangeDetector& detector : detectors_) detector.close_block();
  }

  std::optional<std::size_t> open_arm_;
  // At most one in all. Held in place, it would be a fifth of every policy.
  std::vector<RewardWindow> windows_;
  std::vector<ChangeDetector> detectors_;
  RewardSummary discounted_;
  std::vector<Part> block_;
  std::vector<std::size_t> places_;  // of each arm in block_. Only a hint: it is checked.
  std::vector<Replacement> replaced_;
};

}  // namespace klbandits::detail
