// The likelihood ratio test for a change in the mean of one arm's rewards.
//
// The evidence for a split into n1 rewards of mean m1 and n2 of mean m2, with m the mean of all, is
// n1 d(m1, m) + n2 d(m2, m). It is convex in the point (n1, n1 m1), so it is largest at a vertex of
// the convex hull of the cumulative sums (Romano, Eckley, Fearnhead and Rigaill 2023). A point
// inside the hull stays inside, so the blocks on either side of it can be joined for good.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "klbandits/statistics/reward_model.hpp"
#include "klbandits/statistics/reward_summary.hpp"

namespace klbandits::detail {

/// Numbers closer than this are equal: coin flips give exact ties, which rounding must not break.
inline constexpr double near_tie = 1e-9;

/// The units and the family in which a Restart compares means. Larger is better.
class DetectorScale {
 public:
  /// Without a family, the rewards are tested as Bernoulli within their bounds.
  explicit DetectorScale(const RewardModel& model) : model_(model) {
    if (!model.family) {
      if (!(model.bounds == model.accepted())) {
        throw std::invalid_argument("drift=Restart needs finite bounds or a family, not bounds " +
                                    model.bounds.text());
      }
      model_ = RewardModel::bounded(model.bounds)
                   .facing(model.sign() > 0 ? Direction::maximize : Direction::minimize);
    }
    range_ = {family().lowest(), family().highest()};
    constexpr double tiny = std::numeric_limits<double>::min();
    inside_ = {std::nextafter(range_.low + tiny, infinity),
               std::nextafter(range_.high - tiny, -infinity)};
    excludes_zero_ = model.excludes_zero();
  }

  [[nodiscard]] OrientedFamily family() const { return model_.rescaled_family(); }
  [[nodiscard]] bool has_quadratic_variance() const {
    return model_.family && model_.family->as<TiltedFamily>() == nullptr;
  }

  [[nodiscard]] KLBANDITS_INLINE double mean(DoubleDouble sum, DoubleDouble count) const {
    if (model_.origin != 0) sum = sum + -(count * model_.origin);
    return range_.clamp(quotient(sum, count.head) / model_.unit) + 0.0;
  }

  [[nodiscard]] double in_range(double mean) const { return range_.clamp(mean) + 0.0; }

  /// A mean that has been rounded to an end of the range would be infinitely far from all others.
  [[nodiscard]] double in_open_range(double mean) const { return inside_.clamp(mean) + 0.0; }

  /// Waiting times are never 0, but rounded ones can be. Alone, a 0 would be infinite evidence.
  [[nodiscard]] bool is_impossible(double mean) const { return excludes_zero_ && mean == 0; }

 private:
  RewardModel model_;
  Bounds range_;
  Bounds inside_;
  bool excludes_zero_ = false;
};

struct Split {
  double evidence = 0;
  /// The first block after the split.
  std::size_t block = 0;
  double mean_of_all = 0;
};

/// One arm's rewards since its last change, as blocks in order. A split lies between two blocks.
class ChangeTest {
 public:
  struct Block {
    RewardSummary summary;
    double mean = 0;

    [[nodiscard]] double count() const { return summary.totals.count.head; }
  };

  /// Scratch space for one pass over the blocks, shared by all arms.
  struct Workspace {
    struct Stretch {
      double count = 0;
      double sum = 0;
      std::size_t first = 0;
    };
    std::vector<Stretch> stack;
    std::vector<std::uint8_t> is_vertex;  // of the point before each block
  };

  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  /// Whether the last block holds only zeros, and so must be joined with the next.
  [[nodiscard]] bool ends_in_zeros(const DetectorScale& scale) const {
    return !blocks_.empty() && scale.is_impossible(blocks_.back().mean);
  }

  /// Adds some rewards to the `earlier` ones.
  KLBANDITS_INLINE void add(RewardSummary&& summary, Blocking blocking, double mean, double earlier,
                            const DetectorScale& scale, Workspace& workspace) {
    if (blocking == Blocking::extends || ends_in_zeros(scale)) {
      return join(blocks_.back(), std::move(summary), scale);
    }
    // The time to join blocks depends only on saved state, so a loaded policy rounds the same way.
    const std::uint64_t period = std::max<std::uint64_t>(16, std::bit_floor(blocks_.size()));
    const auto phase = static_cast<double>(static_cast<std::uint64_t>(earlier) & (period - 1));
    if (phase < summary.totals.count.head) join_inside_hull(scale, workspace);
    if (blocking == Blocking::whole && !blocks_.empty() && blocks_.back().mean == mean) {
      join(blocks_.back(), std::move(summary), scale);
    } else {
      blocks_.push_back({std::move(summary), mean});
    }
  }

  /// Appends a block as it was saved.
  void restore(RewardSummary summary, const DetectorScale& scale) {
    const double mean = scale.mean(summary.totals.sum, summary.totals.count);
    blocks_.push_back({std::move(summary), mean});
  }

  /// Among splits whose evidence is equal up to rounding, returns the latest.
  Split likeliest_split(const DetectorScale& scale, Workspace& workspace) const {
    find_vertices(workspace);
    // Totals before each vertex. Totals after it are summed separately, so nothing cancels.
    workspace.stack.clear();
    Workspace::Stretch all;
    for (const Block& block : blocks_) {
      if (all.first > 0 && workspace.is_vertex[all.first] != 0) workspace.stack.push_back(all);
      all = {all.count + block.count(), all.sum + block.count() * block.mean, all.first + 1};
    }
    const double mean = scale.in_open_range(all.sum / all.count);
    Split likeliest{.mean_of_all = mean};
    const OrientedFamily family = scale.family();
    Workspace::Stretch after{0, 0, blocks_.size()};
    for (; !workspace.stack.empty(); workspace.stack.pop_back()) {
      const Workspace::Stretch& before = workspace.stack.back();
      while (after.first > before.first) {
        const Block& block = blocks_[--after.first];
        after.count += block.count();
        after.sum += block.count() * block.mean;
      }
      const double old_mean = scale.in_range(before.sum / before.count);
      const double new_mean = scale.in_range(after.sum / after.count);
      const double evidence = before.count * family.divergence(old_mean, mean) +
                              after.count * family.divergence(new_mean, mean);
      if (evidence > likeliest.evidence * (1 + near_tie)) {
        likeliest = {evidence, after.first, mean};
      }
    }
    return likeliest;
  }

  /// Sums the blocks from `first` on.
  [[nodiscard]] RewardSummary summary_from(std::size_t first) const {
    RewardSummary all = blocks_[first].summary;
    for (std::size_t i = first + 1; i < blocks_.size(); ++i)
      all.absorb(RewardSummary(blocks_[i].summary));
    return all;
  }

  /// Drops the blocks before `first`, and makes one of the rest.
  void keep_from(std::size_t first, const DetectorScale& scale) {
    RewardSummary kept = summary_from(first);
    blocks_.clear();
    restore(std::move(kept), scale);
  }

  void forget(double factor, const DetectorScale& scale) {
    for (Block& block : std::exchange(blocks_, {})) {
      block.summary.scale(factor);
      if (block.count() >= least_count) restore(std::move(block.summary), scale);
    }
  }

 private:
  static void join(Block& block, RewardSummary&& later, const DetectorScale& scale) {
    block.summary.absorb(std::move(later));
    block.mean = scale.mean(block.summary.totals.sum, block.summary.totals.count);
  }

  /// Between vertices, the means rise along the lower hull and fall along the upper hull.
  void find_vertices(Workspace& workspace) const {
    workspace.is_vertex.assign(blocks_.size(), 0);
    for (const double side : {1.0, -1.0}) {
      workspace.stack.clear();
      for (std::size_t i = 0; i < blocks_.size(); ++i) {
        Workspace::Stretch last{blocks_[i].count(), side * blocks_[i].count() * blocks_[i].mean, i};
        for (; !workspace.stack.empty(); workspace.stack.pop_back()) {
          const Workspace::Stretch& previous = workspace.stack.back();
          if (previous.sum * last.count < last.sum * previous.count) break;
          last = {previous.count + last.count, previous.sum + last.sum, previous.first};
        }
        workspace.stack.push_back(last);
      }
      for (const Workspace::Stretch& stretch : workspace.stack)
        workspace.is_vertex[stretch.first] = 1;
    }
  }

  KLBANDITS_OUTLINE void join_inside_hull(const DetectorScale& scale, Workspace& workspace) {
    if (blocks_.size() < 3) return;
    find_vertices(workspace);
    std::size_t last = 0;
    for (std::size_t i = 1; i < blocks_.size(); ++i) {
      if (workspace.is_vertex[i] == 0) {
        join(blocks_[last], std::move(blocks_[i].summary), scale);
      } else if (++last != i) {
        blocks_[last] = std::move(blocks_[i]);
      }
    }
    blocks_.resize(last + 1);
  }

  std::vector<Block> blocks_;
};

}  // namespace klbandits::detail
