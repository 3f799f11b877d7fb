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

class WaitingArms {
 public:
  explicit WaitingArms(std::size_t arms)
      : last_seen(arms), credits(arms), means_(arms, -infinity), untried_(arms) {}

  /// t after each arm's last reward.
  std::vector<double> last_seen;
  /// Waiting time carried over from before that reward.
  std::vector<double> credits;

  /// A cache. Up to this clock and down to this best mean, only these arms, in order, may be due.
  struct Suspects {
    std::vector<std::size_t> arms;
    double last_clock = -infinity;
    double least_best = infinity;
  };
  mutable Suspects suspects;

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

  /// Call it after any change to the arm.
  void set_mean(std::size_t arm, double mean) {
    suspect(arm);
    untried_ -= std::exchange(means_[arm], mean) == -infinity ? 1 : 0;
    untried_ += mean == -infinity ? 1 : 0;
    if (arm != leader_) above_others_ = std::max(above_others_, mean);
  }

  void add_arm() {
    last_seen.push_back(0);
    credits.push_back(0);
    means_.push_back(-infinity);
    ++untried_;
    drop_suspects();
  }

  void remove_arm(std::size_t arm) {
    untried_ -= means_[arm] == -infinity ? 1 : 0;
    for (std::vector<double>* column : {&last_seen, &credits, &means_}) {
      column->erase(column->begin() + static_cast<std::ptrdiff_t>(arm));
    }
    leader_ = 0;
    above_others_ = infinity;
    drop_suspects();
  }

  void drop_suspects() { suspects.last_clock = -infinity; }

 private:
  void suspect(std::size_t arm) {
    std::vector<std::size_t>& arms = suspects.arms;
    if (2 * arms.size() > means_.size()) drop_suspects();
    if (suspects.last_clock == -infinity) return;
    const auto place = std::ranges::lower_bound(arms, arm);
    if (place == arms.end() || *place != arm) arms.insert(place, arm);
  }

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
