// A new index rule, which gets every service method and the simulator from the shared engine.
#include <array>
#include <cmath>
#include <exception>
#include <iostream>
#include <numeric>

#include "klbandits/engine/index_policy.hpp"
#include "klbandits/simulation/simulate.hpp"

namespace {

namespace kb = klbandits;

/// mean + sqrt(weight log(t) / pulls), for rewards in [0, 1].
struct WeightedUcb {
  double weight = 1;

  static kb::RewardModel model() { return kb::RewardModel::bounded({0, 1}); }

  /// The one number through which time acts on an index. An index must not fall when it rises.
  static double drive(const kb::ArmStatistics& /*statistics*/, const kb::Offer& /*offer*/,
                      double t) {
    return t > 1 ? std::log(t) : 0;
  }

  double index(const kb::ArmStatistics& statistics, kb::Standing standing, kb::Moment now) const {
    return statistics.rescaled_mean(standing.arm) + std::sqrt(weight * now.drive / standing.pulls);
  }
};

static_assert(kb::IndexRule<WeightedUcb>);

}  // namespace

int main() try {
  const std::array arms{kb::ArmLaw::bernoulli(0.9), kb::ArmLaw::bernoulli(0.8)};
  const kb::Experiment experiment{.checkpoints = {2000}, .runs = 20, .threads = 2};

  for (const double weight : {0.25, 2.0}) {
    const kb::IndexPolicy<WeightedUcb> policy(arms.size(), {weight});
    const kb::Outcome outcome = kb::simulate(policy, arms, experiment);
    const double total = std::accumulate(outcome.regret.begin(), outcome.regret.end(), 0.0);
    std::cout << "weight " << weight << ": " << total / static_cast<double>(experiment.runs)
              << " regret\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
