// The latest rewards of all arms, for drift = Window.
//
// No sum is ever subtracted from, so a reward that has left leaves no rounding behind. The queue is
// two stacks. Each older part knows the totals of its arm's later older parts, and newer parts are
// added up as they come. When the older ones run out, all become older: O(1) a reward on average.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/statistics/reward_summary.hpp"
#include "klbandits/statistics/saved_parts.hpp"

namespace klbandits::detail {

/// Methods that take `replaced` append the arms whose statistics they have rebuilt.
class RewardWindow {
 public:
  RewardWindow(const Window& window, std::size_t arms) : size_(window.parameter()), arms_(arms) {}

  [[nodiscard]] std::size_t parts() const { return parts_.size(); }

  /// Consumes the parts of a block that `statistics` has just recorded.
  void add_block(std::span<Part> parts, Blocking blocking, ArmStatistics& statistics,
                 std::vector<Replacement>& replaced) {
    double rewards = 0;
    for (const Part& part : parts) {
      rewards += part.summary.totals.count.head;
      arms_[part.arm].newer += part.summary.totals;
      // Adding to a count that is not whole has rounded it twice.
      const double count = statistics.count(part.arm);
      if (count != std::floor(count)) mark(part.arm, replaced);
    }
    t_ = t_ + rewards;
    if (blocking == Blocking::extends && rewards <= most_rounds - blocks_.back().rewards) {
      extend_newest(std::move(parts.front().summary), statistics, replaced);
    } else {
      for (Part& part : parts) {
        part.summary.join_equal_values();
        parts_.push_back(std::move(part));
      }
      blocks_.push_back({.parts = parts.size(), .rewards = rewards, .kept = rewards});
    }
    double excess = rewards - (size_ - rewards_);
    rewards_ = std::min(size_, rewards_ + rewards);
    while (excess > 0) excess -= shorten_oldest(excess, statistics, replaced);
    publish(statistics, replaced);
  }

  /// Scales the rewards' weights. They leave the window when they would have anyway.
  void forget(double factor, ArmStatistics& statistics, std::vector<Replacement>& replaced) {
    for (Block& block : blocks_) {
      block.weight = block.weight * factor < least_count ? 0 : block.weight * factor;
    }
    restack(statistics, replaced);
    publish(statistics, replaced);
  }

  void add_arm() { arms_.emplace_back(); }

  /// The arm's rewards still take up space in the window, as they do in t.
  void remove_arm(std::size_t arm) {
    for_each_part([&](Block& block, const Part& part) { block.parts -= part.arm == arm ? 1 : 0; });
    std::erase_if(parts_, [&](const Part& part) { return part.arm == arm; });
    for (Part& part : parts_) part.arm -= part.arm > arm ? 1 : 0;
    arms_.pop_back();
    make_all_newer();
  }

  void write(const RewardModel& model, Columns& columns) const {
    write_parts(parts_, model, columns);
    std::vector<double>& parts = columns["block_parts"];
    std::vector<double>& rewards = columns["block_rewards"];
    std::vector<double>& weights = columns["block_weights"];
    for (const Block& block : blocks_) {
      parts.push_back(static_cast<double>(block.parts));
      rewards.push_back(block.rewards);
      weights.push_back(block.weight);
    }
  }

  /// Fills an empty window. Throws std::invalid_argument unless it then adds up to `state`.
  void read(ColumnReader& columns, const RewardModel& model, const State& state,
            std::optional<std::size_t> open_arm) {
    for (Part& part : read_parts(columns, model, state)) parts_.push_back(std::move(part));
    read_blocks(columns);
    ColumnReader::require(!open_arm || (!parts_.empty() && parts_.back().arm == *open_arm &&
                                        blocks_.back().parts == 1 && blocks_.back().weight == 1),
                          "open_arm", "be the arm of the last block");
    make_all_newer();
    std::vector<double> magnitudes(arms_.size());
    std::vector<const Block*> latest(arms_.size());
    for_each_part([&](const Block& block, const Part& part) {
      require_consistent(std::exchange(latest[part.arm], &block) != &block &&
                             part.summary.totals.count.head <= block.rewards,
                         "a block of history must have one part per arm, within its rewards");
      magnitudes[part.arm] += std::abs(part.summary.totals.sum.head) * block.share().head;
    });
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      check_parts_add_up(arms_[arm].newer, magnitudes[arm], state.tallies[arm]);
    }
    require_consistent(std::abs(t_.head - state.t) <= state_tolerance * state.t,
                       "the blocks of history must add up to t");
  }

 private:
  struct Block {
    std::size_t parts = 0;
    double rewards = 0;
    /// The rewards still in the window: all of them, except in the oldest block.
    double kept = 0;
    /// The product of the factors of `forget`.
    double weight = 1;

    /// How much each reward counts.
    [[nodiscard]] DoubleDouble share() const {
      if (kept == rewards || kept == 0) return {kept == 0 ? 0 : weight};
      return reciprocal(rewards) * kept * weight;
    }
    [[nodiscard]] DoubleDouble total() const {
      return weight == 1 ? DoubleDouble{kept} : exact_product(kept, weight);
    }
  };

  struct ArmTotals {
    Totals older;
    Totals newer;
    bool is_marked = false;
  };

  /// Oldest first.
  template <class Visit>
  void for_each_part(Visit&& visit) {
    auto part = parts_.begin();
    for (Block& block : blocks_) {
      for (std::size_t left = block.parts; left > 0; --left) visit(block, *part++);
    }
  }

  KLBANDITS_OUTLINE void extend_newest(RewardSummary&& more, ArmStatistics& statistics,
                                       std::vector<Replacement>& replaced) {
    blocks_.back().rewards += more.totals.count.head;
    blocks_.back().kept += more.totals.count.head;
    parts_.back().summary.absorb(std::move(more));
    if (older_blocks_ == blocks_.size()) restack(statistics, replaced);
  }

  void mark(std::size_t arm, std::vector<Replacement>& replaced) {
    if (!std::exchange(arms_[arm].is_marked, true)) replaced.push_back({arm});
  }

  void publish(ArmStatistics& statistics, std::vector<Replacement>& replaced) {
    for (auto& [arm, successes] : replaced) {
      const Totals totals = arms_[arm].older + arms_[arm].newer;
      statistics.assign(arm, totals.count, totals.sum, totals.squares);
      successes = totals.successes.head;
      arms_[arm].is_marked = false;
    }
    statistics.set_t(t_.head);
  }

  /// Takes up to `most` rewards off the oldest block. Returns how many.
  double shorten_oldest(double most, ArmStatistics& statistics,
                        std::vector<Replacement>& replaced) {
    if (older_blocks_ == 0) restack(statistics, replaced);
    Block& block = blocks_.front();
    const Block before = block;
    const double taken = std::min(most, block.kept);
    block.kept -= taken;
    t_ = t_ + -before.total() + block.total();

    const DoubleDouble old_share = before.share();
    const DoubleDouble share = block.share();
    bool are_laws_sound = true;
    for (std::size_t i = 0; i < block.parts; ++i) {
      const auto& [arm, summary] = parts_[i];
      arms_[arm].older = later_[later_.size() - 1 - i];
      if (block.kept > 0) arms_[arm].older += summary.totals * share;
      mark(arm, replaced);
      for (const Atom& atom : summary.law) {
        are_laws_sound = are_laws_sound && reweigh(statistics.law(arm), atom, old_share, share);
      }
    }
    if (block.kept == 0) drop_oldest();
    if (!are_laws_sound) restack(statistics, replaced);
    return taken;
  }

  /// Subtracts from a law's weight. That is exact for whole numbers, and otherwise errs by 2^-104
  /// of the weight until the next restack. Returns false if the remainder could be rounding error.
  [[nodiscard]] bool reweigh(EmpiricalLaw& law, const Atom& atom, DoubleDouble old_share,
                             DoubleDouble share) const {
    return old_share.head == 0 ||
           law.reweigh(atom.value, atom.weight * old_share, atom.weight * share, 0x1p-40 * size_);
  }

  void drop_oldest() {
    for (std::size_t left = blocks_.front().parts; left > 0; --left) {
      parts_.pop_front();
      later_.pop_back();
    }
    blocks_.pop_front();
    --older_blocks_;
  }

  /// Moves every part to the older stack, and rebuilds every total and law.
  void restack(ArmStatistics& statistics, std::vector<Replacement>& replaced) {
    const bool keeps_laws = statistics.model().keeps == Keeps::law;
    for (const Part& part : parts_) {
      mark(part.arm, replaced);
      arms_[part.arm].older = arms_[part.arm].newer = {};
      if (keeps_laws) statistics.law(part.arm).clear();
    }
    later_.clear();
    later_.reserve(parts_.size());
    older_blocks_ = blocks_.size();
    t_ = {};
    auto part = parts_.rbegin();
    for (std::size_t i = blocks_.size(); i-- > 0;) {
      const Block& block = blocks_[i];
      t_ = t_ + block.total();
      const DoubleDouble share = block.share();
      for (std::size_t left = block.parts; left > 0; --left, ++part) {
        later_.push_back(arms_[part->arm].older);
        arms_[part->arm].older += part->summary.totals * share;
        for (const Atom& atom : part->summary.law) {
          const DoubleDouble weight = atom.weight * share;
          if (weight.head >= least_weight) statistics.law(part->arm).add(atom.value, weight);
        }
      }
    }
  }

  void make_all_newer() {
    std::ranges::fill(arms_, ArmTotals{});
    later_.clear();
    older_blocks_ = 0;
    for_each_part([&](const Block& block, const Part& part) {
      arms_[part.arm].newer += part.summary.totals * block.share();
    });
  }

  void read_blocks(ColumnReader& columns) {
    const std::vector<double> parts = columns.take("block_parts");
    const std::vector<double> rewards = columns.take("block_rewards", parts.size());
    const std::vector<double> weights = columns.take("block_weights", parts.size());
    std::size_t parts_left = parts_.size();
    for (std::size_t i = parts.size(); i-- > 0;) {
      require_consistent(rewards[i] >= 1 && rewards[i] <= most_rounds &&
                             rewards[i] == std::floor(rewards[i]) && rewards_ < size_,
                         "history.block_rewards must be whole numbers that reach into the window");
      require_consistent(weights[i] >= 0 && weights[i] <= 1,
                         "history.block_weights must lie in [0, 1]");
      blocks_.push_front({ColumnReader::below(parts_left + 1, parts[i], "block_parts"), rewards[i],
                          std::min(rewards[i], size_ - rewards_), weights[i]});
      parts_left -= blocks_.front().parts;
      rewards_ += blocks_.front().kept;
      t_ = t_ + blocks_.front().total();
    }
    require_consistent(parts_left == 0, "history.block_parts must add up to the number of parts");
  }

  double size_;
  double rewards_ = 0;
  DoubleDouble t_;
  // Both oldest first.
  std::deque<Block> blocks_;
  std::deque<Part> parts_;
  std::size_t older_blocks_ = 0;
  // For each older part, oldest last: the totals of the older parts of its arm that follow it.
  std::vector<Totals> later_;
  std::vector<ArmTotals> arms_;
};

}  // namespace klbandits::detail
