// Pending pulls that a policy has stopped waiting for, so that a lost reward does not hold its arm
// back for ever. They can still be settled.
//
// Pulls are reviewed at intervals, counted in rewards. One that is pending at two reviews in a row
// is overdue. The usual delay, in rewards, is about the number of pulls pending (Little's law), so
// an interval of four times that spares those that are only late.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/inlining.hpp"
#include "klbandits/statistics/column_reader.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits::detail {

class OverduePulls {
 public:
  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double of(std::size_t arm) const {
    return arm < arms_.size() ? arms_[arm].overdue : 0;
  }

  /// Settles awaited pulls, oldest first.
  KLBANDITS_INLINE void settle_awaited(std::size_t arm, double pulls) {
    if (arm >= arms_.size()) return;
    arms_[arm].reviewed -= smaller(pulls, arms_[arm].reviewed);  // with no branch to mispredict
  }

  /// Settles up to `pulls` overdue pulls.
  KLBANDITS_OUTLINE void settle(std::size_t arm, double pulls) {
    pulls = std::min(pulls, of(arm));
    if (pulls == 0) return;
    arms_[arm].overdue -= pulls;
    total_ -= pulls;
  }

  /// Call when a pull is reserved while no other is awaited.
  void restart_reviews() { until_review_ = 0; }

  /// Counts rewards that leave some pull awaited. Returns whether `catch_up` must follow.
  bool count(double rewards) { return (until_review_ -= rewards) <= 0; }

  /// Runs the reviews that are now due. give_up(arm, pulls) must update `tallies` and `awaited`.
  template <class GiveUp>
  void catch_up(double rewards, std::span<const Tally> tallies, const double& awaited,
                const GiveUp& give_up) {
    if (until_review_ == -rewards) until_review_ += interval(tallies.size(), awaited);
    while (until_review_ <= 0 && awaited > 0) {
      review(tallies, give_up);
      until_review_ += interval(tallies.size(), awaited);
    }
  }

  void remove_arm(std::size_t arm) {
    if (arm >= arms_.size()) return;
    total_ -= arms_[arm].overdue;
    arms_.erase(arms_.begin() + static_cast<std::ptrdiff_t>(arm));
  }

  /// Also adds the overdue pulls to the pending pulls of `state`.
  void write(State& state, double awaited) const {
    if (awaited > 0 && until_review_ > 0) state.history["until_review"] = {until_review_};
    const auto put = [&](const char* name, std::size_t arm, double pulls) {
      if (pulls > 0)
        state.history.try_emplace(name, state.tallies.size()).first->second[arm] = pulls;
    };
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      put("overdue", arm, arms_[arm].overdue);
      put("reviewed", arm, arms_[arm].reviewed);
      state.tallies[arm].pending += arms_[arm].overdue;
    }
  }

  /// Fills a new object, and takes the overdue pulls out of `tallies`.
  void read(ColumnReader& columns, std::span<Tally> tallies) {
    until_review_ = columns.take_or_zeros("until_review", 1).front();
    ColumnReader::require(until_review_ >= 0, "until_review", "be 0 or more");
    if (!columns.has("overdue") && !columns.has("reviewed")) return;
    const std::vector<double> overdue = columns.take_or_zeros("overdue", tallies.size());
    const std::vector<double> reviewed = columns.take_or_zeros("reviewed", tallies.size());
    const auto is_count = [](double pulls) { return pulls >= 0 && pulls == std::floor(pulls); };
    for (std::size_t arm = 0; arm < tallies.size(); ++arm) {
      tallies[arm].pending -= overdue[arm];
      ColumnReader::require(is_count(overdue[arm]) && is_count(reviewed[arm]) &&
                                reviewed[arm] <= tallies[arm].pending,
                            "overdue and history.reviewed", "count some of the pending pulls");
      arms_.push_back({overdue[arm], reviewed[arm]});
      total_ += overdue[arm];
    }
  }

 private:
  struct Arm {
    double overdue = 0;
    /// Awaited both now and at the last review.
    double reviewed = 0;
  };

  /// The term in `arms` amortises a review's pass over them. Overdue pulls lengthen the interval,
  /// so that an arm that never answers is retried less and less often.
  [[nodiscard]] double interval(std::size_t arms, double awaited) const {
    return 4 * (static_cast<double>(arms) + awaited) + 32 * total_;
  }

  template <class GiveUp>
  void review(std::span<const Tally> tallies, const GiveUp& give_up) {
    arms_.resize(tallies.size());
    for (std::size_t arm = 0; arm < tallies.size(); ++arm) {
      Arm& own = arms_[arm];
      if (own.reviewed > 0) {
        own.overdue += own.reviewed;
        total_ += own.reviewed;
        give_up(arm, own.reviewed);
      }
      own.reviewed = tallies[arm].pending;
    }
  }

  std::vector<Arm> arms_;  // as of the last review: arms added since have none
  double total_ = 0;
  double until_review_ = 0;  // 0: no interval has begun
};

}  // namespace klbandits::detail
