// What policy/retries.hpp needs to know about the arms of a Restart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/statistics/reward_model.hpp"

namespace klbandits::detail {

/// In columns, so that a pass over them vectorises.
class WaitingArms {
 public:
  explicit WaitingArms(std::size_t arms)
      : last_seen(arms), credits(arms), means_(arms, -infinity), untried_(arms) {}

  /// t after each arm's last reward.
  std::vector<double> last_seen;
  /// Waiting time carried over from before that reward.
  std::vector<double> credits;

  [[nodiscard]] double waited(std::size_t arm, double t) const {
    return credits[arm] + (t - last_seen[arm]);
  }

  /// On the DetectorScale, and -infinity with no reward.
  [[nodiscard]] std::span<const double> means() const { return means_; }
  [[nodiscard]] bool has_untried() const { return untried_ > 0; }

  [[nodiscard]] double best_mean() const {
    if (means_[leader_] >= above_others_) return means_[leader_];
    leader_ = static_cast<std::size_t>(std::ranges::find(means_, highest(means_)) - means_.begin());
    above_others_ =
        std::max(highest(means().first(leader_)), highest(means().subspan(leader_ + 1)));
    return means_[leader_];
  }

  void set_mean(std::size_t arm, double mean) {
    untried_ -= std::exchange(means_[arm], mean) == -infinity ? 1 : 0;
    untried_ += mean == -infinity ? 1 : 0;
    if (arm != leader_) above_others_ = std::max(above_others_, mean);
  }

  void add_arm() {
    last_seen.push_back(0);
    credits.push_back(0);
    means_.push_back(-infinity);
    ++untried_;
  }

  void remove_arm(std::size_t arm) {
    untried_ -= means_[arm] == -infinity ? 1 : 0;
    for (std::vector<double>* column : {&last_seen, &credits, &means_}) {
      column->erase(column->begin() + static_cast<std::ptrdiff_t>(arm));
    }
    leader_ = 0;
    above_others_ = infinity;
  }

 private:
  /// Unlike std::max_element, a reduction may be unrolled.
  static double highest(std::span<const double> means) {
    return std::reduce(means.begin(), means.end(), -infinity, std::ranges::max);
  }

  std::vector<double> means_;
  std::size_t untried_;
  mutable std::size_t leader_ = 0;
  mutable double above_others_ = infinity;  // at least every mean but the leader's
};

}  // namespace klbandits::detail
