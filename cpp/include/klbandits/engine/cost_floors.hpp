// The best mean, and a lower bound on each arm's cost: its pulls times its distance from that mean.
// This also bounds its weight, exp(-cost), from above.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "klbandits/policy/offer.hpp"

namespace klbandits {

/// Only a cache: a loose floor just means that its arm is looked at again.
class CostFloors {
 public:
  /// While the best mean is b >= lowest_best, the cost is at least cost - slope max(0, best - b).
  /// It is kept ArmStatistics::growth times too large, so that it shrinks under a discount.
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
    weights_[arm] = 1;
    untried_ -= means_[arm] == -infinity ? 1 : 0;
    set_mean(statistics, arm);
    if (arm != leader_) above_others_ = std::max(above_others_, means_[arm]);
  }

  /// Call before the methods below.
  void prepare(const ArmStatistics& statistics) {
    if (!means_.empty()) return;
    means_.resize(statistics.size());
    floors_.assign(statistics.size(), {});
    weights_.resize(statistics.size());
    untried_ = leader_ = 0;
    above_others_ = least_best_ = infinity;
    for (std::size_t arm = 0; arm < means_.size(); ++arm) set_mean(statistics, arm);
  }

  [[nodiscard]] bool has_untried() const { return untried_ > 0; }
  [[nodiscard]] double mean(std::size_t arm) const { return means_[arm]; }
  const Floor& operator[](std::size_t arm) const { return floors_[arm]; }

  void set(std::size_t arm, const Floor& floor) {
    floors_[arm] = floor;
    weigh(arm, floor.best);
  }

  /// By position, and at least exp(-cost) for each of `arms`. They are recomputed only when the
  /// best mean has fallen, or a discount has shrunk the counts, by more than was allowed for.
  std::span<const double> weights(Positions arms, double best, double growth) {
    if (best < least_best_ || growth > most_growth_) {
      least_best_ = -infinity;
      most_growth_ = growth == 1 ? 1 : 1.01 * growth;
      for (const std::size_t arm : arms) weigh(arm, best);
      if (arms.size() < weights_.size()) least_best_ = infinity;
    }
    return weights_;
  }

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
  /// At least exp x, for x <= 700: a double's bits join the powers of 2 by lines.
  static double rough_exp(double x) {
    const auto bits =
        static_cast<std::int64_t>(std::max(x, -700.0) * (0x1p52 * std::numbers::log2e));
    return std::bit_cast<double>(std::bit_cast<std::int64_t>(1.0) + bits);
  }

  /// Allows for a best mean at which the floor is `allowance` lower than at `best`.
  void weigh(std::size_t arm, double best) {
    constexpr double allowance = 0.1;
    const Floor& floor = floors_[arm];
    const double least = std::max(best - allowance / floor.slope, floor.lowest_best);
    const double cost = floor.slope > 0 ? floor.at(least) : floor.cost;
    const bool holds = least <= best && cost > 0;
    weights_[arm] = holds ? rough_exp(-cost / most_growth_) : 1;
    if (holds) least_best_ = std::max(least_best_, least);
  }

  KLBANDITS_INLINE void set_mean(const ArmStatistics& statistics, std::size_t arm) {
    means_[arm] = statistics.has_reward(arm) ? statistics.rescaled_mean(arm) : -infinity;
    untried_ += statistics.has_reward(arm) ? 0 : 1;
  }

  std::vector<double> means_;
  std::vector<Floor> floors_;
  // These hold from this best mean up, and up to this growth.
  std::vector<double> weights_;
  double least_best_ = infinity;
  double most_growth_ = 1;
  std::size_t untried_ = 0;
  std::size_t leader_ = 0;
  double above_others_ = infinity;  // at least every mean but the leader's
};

}  // namespace klbandits
