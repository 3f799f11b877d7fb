// The best mean, and for each arm a floor under its cost: its pulls times its distance from that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "klbandits/policy/policy.hpp"

namespace klbandits {

/// It is all cache. A floor that has grown loose only makes its arm be looked at again.
class CostFloors {
 public:
  /// While the best mean is b >= lowest_best, the cost is at least cost - slope max(0, best - b).
  struct Floor {
    double cost = 0;
    double slope = 0;
    double best = 0;
    double lowest_best = -infinity;

    [[nodiscard]] double at(double b) const {
      return b < lowest_best ? 0 : cost - slope * (detail::larger(best, b) - b);
    }
  };

  void clear() { means_.clear(); }

  void note_change(const ArmStatistics& statistics, std::size_t arm) {
    if (means_.empty()) return;
    floors_[arm] = {};
    untried_ -= means_[arm] == -infinity ? 1 : 0;
    set_mean(statistics, arm);
    if (arm != leader_) above_others_ = std::max(above_others_, means_[arm]);
  }

  /// Comes before the rest.
  void prepare(const ArmStatistics& statistics) {
    if (!means_.empty()) return;
    means_.resize(statistics.size());
    floors_.assign(statistics.size(), {});
    untried_ = leader_ = 0;
    above_others_ = infinity;
    for (std::size_t arm = 0; arm < means_.size(); ++arm) set_mean(statistics, arm);
  }

  [[nodiscard]] bool has_untried() const { return untried_ > 0; }
  [[nodiscard]] double mean(std::size_t arm) const { return means_[arm]; }
  Floor& operator[](std::size_t arm) { return floors_[arm]; }

  /// An arm on offer with the best mean.
  std::size_t leader(const Offer& offer) {
    if (offer.is_everything() && means_[leader_] >= above_others_) return leader_;
    std::size_t best = offer[0];
    double second = -infinity;
    for (std::size_t i = 1; i < offer.size(); ++i) {
      second = std::max(second, std::min(means_[offer[i]], means_[best]));
      if (means_[offer[i]] > means_[best]) best = offer[i];
    }
    if (offer.is_everything()) {
      leader_ = best;
      above_others_ = second;
    }
    return best;
  }

 private:
  void set_mean(const ArmStatistics& statistics, std::size_t arm) {
    means_[arm] = statistics.has_reward(arm) ? statistics.rescaled_mean(arm) : -infinity;
    untried_ += statistics.has_reward(arm) ? 0 : 1;
  }

  std::vector<double> means_;
  std::vector<Floor> floors_;
  std::size_t untried_ = 0;
  std::size_t leader_ = 0;
  double above_others_ = infinity;  // at least every mean but the leader's
};

}  // namespace klbandits
