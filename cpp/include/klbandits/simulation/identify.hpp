// identify: runs that end as soon as their policy's statistics prove which arm is best.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "klbandits/evidence/verdict.hpp"
#include "klbandits/policy/policy.hpp"
#include "klbandits/simulation/bandit.hpp"
#include "klbandits/simulation/experiment.hpp"
#include "klbandits/simulation/run.hpp"
#include "klbandits/simulation/workers.hpp"
#include "klbandits/statistics/verdict_watch.hpp"

namespace klbandits {

/// The arguments of the verdict that ends a run.
struct VerdictOptions {
  double confidence = 0.95;
  double tolerance = 0;
};

/// A row per run, as it stood when it ended.
struct Identification {
  std::vector<std::int64_t> rounds;
  std::vector<std::uint8_t> decided;  // 0 or 1
  std::vector<std::int64_t> best;     // the arm with the best mean; -1 if no reward has come
  std::vector<double> regret;
  std::vector<std::int64_t> pulls;  // a column per arm
};

/// The runs of `simulate`, each ended when its verdict is decided, or else at the last checkpoint.
/// A run looks at the start and after each batch. Throws std::invalid_argument for a piecewise
/// bandit, and Unsupported for a policy with drift.
inline Identification identify(const Policy& policy, std::span<const Bandit> bandits,
                               const Experiment& experiment, VerdictOptions options = {},
                               const Watch& watch = {}) {
  detail::check_experiment(policy, bandits, experiment);
  if (std::ranges::any_of(bandits, [](const Bandit& one) { return one.phases().size() > 1; })) {
    throw std::invalid_argument("identify cannot take a piecewise bandit");
  }
  const VerdictWatch fresh_watch(options.confidence, options.tolerance);
  const std::size_t runs = experiment.runs;
  const std::size_t arms = policy.statistics().size();
  Identification found{.rounds = std::vector<std::int64_t>(runs),
                       .decided = std::vector<std::uint8_t>(runs),
                       .best = std::vector<std::int64_t>(runs),
                       .regret = std::vector<double>(runs),
                       .pulls = std::vector<std::int64_t>(runs * arms)};
  const auto fill_row = [&](detail::Run& run, std::size_t row, const auto& /*report*/) {
    found.decided[row] = run.play_to_verdict(fresh_watch) ? 1 : 0;
    const std::optional<std::size_t> best = best_arm(run.policy().statistics());
    found.best[row] = best ? static_cast<std::int64_t>(*best) : -1;
    found.rounds[row] = run.rounds();
    found.regret[row] = run.regret();
    std::ranges::copy(run.pulls(), found.pulls.data() + row * arms);
  };
  detail::for_each_run(policy, bandits, experiment, /*seeks_verdict=*/true, watch, fill_row);
  return found;
}

inline Identification identify(const Policy& policy, std::span<const ArmLaw> laws,
                               const Experiment& experiment, VerdictOptions options = {},
                               const Watch& watch = {}) {
  const Bandit bandit(laws);
  return identify(policy, std::span(&bandit, 1), experiment, options, watch);
}

}  // namespace klbandits
