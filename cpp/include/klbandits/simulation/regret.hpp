// The pulls of one run, and what they have lost against the best arm of each round.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "klbandits/simulation/arm_law.hpp"

namespace klbandits::detail {

class Regret {
 public:
  /// `sign` is 1 if the largest mean is the best, and -1 if the smallest is.
  Regret(std::size_t arms, double sign)
      : pulls_(arms), pulls_before_(arms), gaps_(arms), sign_(sign) {}

  /// The pulls that come next are made on these laws.
  void follow(std::span<const ArmLaw> laws) {
    regret_before_ = total();
    pulls_before_ = pulls_;
    const auto worth = [this](const ArmLaw& law) { return sign_ * law.mean(); };
    const double best = worth(*std::ranges::max_element(laws, {}, worth));
    for (std::size_t arm = 0; arm < laws.size(); ++arm) gaps_[arm] = best - worth(laws[arm]);
  }

  void count(std::size_t arm, std::int64_t pulls) { pulls_[arm] += pulls; }

  [[nodiscard]] std::span<const std::int64_t> pulls() const { return pulls_; }

  /// The sum of gap x pulls, phase by phase and then arm by arm.
  [[nodiscard]] double total() const {
    double total = regret_before_;
    for (std::size_t arm = 0; arm < pulls_.size(); ++arm) {
      total += gaps_[arm] * static_cast<double>(pulls_[arm] - pulls_before_[arm]);
    }
    return total;
  }

 private:
  std::vector<std::int64_t> pulls_;
  // The next two are as they stood when the laws last changed.
  std::vector<std::int64_t> pulls_before_;
  double regret_before_ = 0;
  std::vector<double> gaps_;
  double sign_;
};

}  // namespace klbandits::detail
