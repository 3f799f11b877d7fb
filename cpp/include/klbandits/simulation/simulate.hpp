// play and simulate. Both drive copies of the very policy objects that a service embeds.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "klbandits/policy/policy.hpp"
#include "klbandits/simulation/event_loop.hpp"
#include "klbandits/simulation/rewards.hpp"
#include "klbandits/simulation/workers.hpp"

namespace klbandits {

struct Experiment {
  /// Increasing rounds at which the regret is noted. The last is the horizon.
  std::vector<std::int64_t> checkpoints;
  std::size_t runs = 1;
  /// A run's rewards depend on the seed and its number, so work can be split by first_run.
  std::uint64_t first_run = 0;
  std::uint64_t seed = 0;
  /// Draw the total of a leap at once where the arm's law and the policy allow it.
  bool aggregate = false;
  /// Rewards arrive every so many rounds.
  std::int64_t batch = 1;
  std::size_t threads = 1;
};

/// A row per run.
struct Outcome {
  std::vector<double> regret;       // a column per checkpoint
  std::vector<std::int64_t> pulls;  // a column per arm
};

/// The key that a policy gets for one run.
inline Key run_key(std::uint64_t seed, std::uint64_t run) {
  const auto words = philox({0, 0, 0, purpose::run_keys}, {seed, run});
  return {words[0], words[1]};
}

namespace detail {

inline void check_horizon(const Policy& policy, double horizon) {
  if (horizon > most_rounds - policy.statistics().t()) {
    refuse("horizon", "at most 2^53 less the rewards that the policy already has", horizon);
  }
}

inline void check_experiment(const Policy& policy, std::span<const ArmLaw> laws,
                             const Experiment& experiment) {
  check_arm_count(policy, laws.size(), "the bandit");
  const std::vector<std::int64_t>& rounds = experiment.checkpoints;
  if (rounds.empty() || rounds.front() < 0 ||
      std::ranges::adjacent_find(rounds, std::greater_equal()) != rounds.end()) {
    throw std::invalid_argument("checkpoints must be one or more increasing rounds");
  }
  check_horizon(policy, static_cast<double>(rounds.back()));
  if (experiment.batch < 1) refuse("batch", "1 or more", static_cast<double>(experiment.batch));
  if (experiment.threads < 1) refuse("threads", "1 or more", 0);
  const Bounds bounds = policy.statistics().model().bounds;
  for (std::size_t arm = 0; arm < laws.size(); ++arm) {
    const Bounds paid{laws[arm].lowest(), laws[arm].highest()};
    if (!bounds.contains(paid.low) || !bounds.contains(paid.high)) {
      throw std::invalid_argument("arm " + std::to_string(arm) + " pays rewards in " + paid.text() +
                                  ", but the policy takes only " + bounds.text());
    }
  }
}

class Simulation {
 public:
  Simulation(const Policy& policy, std::span<const ArmLaw> laws, const Experiment& experiment)
      : policy_(policy.clone()), laws_(laws), experiment_(&experiment) {
    // Caches shape the leaps, and so the aggregate draws. A saved policy has none, so drop them.
    policy_->restore(policy.state());
    policy_->cancel_all();
    const double best = std::ranges::max(laws, {}, &ArmLaw::mean).mean();
    for (const ArmLaw& law : laws) {
      gaps_.push_back(best - law.mean());
      leap_laws_.push_back(experiment.aggregate && can_aggregate(policy, law) ? &law : nullptr);
    }
  }

  /// Fills one row of the outcome.
  void run(std::size_t row, Outcome& outcome, Worker& worker) const {
    const std::uint64_t run = experiment_->first_run + row;
    const std::unique_ptr<Policy> policy = policy_->clone();
    policy->rekey(run_key(experiment_->seed, run));
    StreamRewards rewards(laws_, leap_laws_, experiment_->seed, run);
    EventLoop loop(*policy, rewards, leap_generator(experiment_->seed, run), worker);

    // Counted apart from the outcome, whose neighbouring rows other threads write.
    std::vector<std::int64_t> pulls(laws_.size());
    const auto note = [&](std::size_t arm, std::int64_t more) { pulls[arm] += more; };
    const std::vector<std::int64_t>& checkpoints = experiment_->checkpoints;
    const double runs_done = std::round(worker.done());
    std::int64_t round = 0;
    for (std::size_t column = 0; column < checkpoints.size(); ++column) {
      advance(loop, round, checkpoints[column], note);
      round = checkpoints[column];
      outcome.regret[row * checkpoints.size() + column] = regret(pulls);
      worker.report(runs_done +
                    static_cast<double>(round + 1) / static_cast<double>(checkpoints.back() + 1));
    }
    std::ranges::copy(pulls, outcome.pulls.data() + row * pulls.size());
  }

 private:
  template <class Note>
  void advance(EventLoop<StreamRewards>& loop, std::int64_t round, std::int64_t end,
               Note& note) const {
    const std::int64_t batch = experiment_->batch;
    if (batch == 1) {
      loop.play(end - round, note);
      return;
    }
    while (round < end) {
      if (round % batch == 0) loop.deliver();
      const std::int64_t rounds = std::min(end - round, batch - round % batch);
      loop.reserve(rounds, note);
      round += rounds;
    }
  }

  [[nodiscard]] double regret(const std::vector<std::int64_t>& pulls) const {
    double total = 0;
    for (std::size_t arm = 0; arm < pulls.size(); ++arm) {
      total += gaps_[arm] * static_cast<double>(pulls[arm]);
    }
    return total;
  }

  std::unique_ptr<Policy> policy_;
  std::span<const ArmLaw> laws_;
  const Experiment* experiment_;
  std::vector<double> gaps_;
  std::vector<const ArmLaw*> leap_laws_;
};

}  // namespace detail

/// Fills `path` with the arm pulled in each round, when pull n of arm a pays tapes[a][n].
inline void play(const Policy& policy, std::span<const std::span<const double>> tapes,
                 std::span<std::int64_t> path, const Watch& watch = {}) {
  TapeRewards rewards(policy, tapes);
  detail::check_horizon(policy, static_cast<double>(path.size()));
  const auto work = [&](Worker& worker) {
    const std::unique_ptr<Policy> copy = policy.clone();
    std::int64_t* next = path.data();
    EventLoop(*copy, rewards, Generator({}), worker)
        .play(static_cast<std::int64_t>(path.size()), [&](std::size_t arm, std::int64_t pulls) {
          next = std::fill_n(next, pulls, static_cast<std::int64_t>(arm));
        });
  };
  run_workers(1, work, watch);
}

/// Each run starts from the policy's rewards so far, with no pull pending. The outcome does not
/// depend on the number of threads. `watch` is told the number of runs done.
inline Outcome simulate(const Policy& policy, std::span<const ArmLaw> laws,
                        const Experiment& experiment, const Watch& watch = {}) {
  detail::check_experiment(policy, laws, experiment);
  const detail::Simulation simulation(policy, laws, experiment);
  Outcome outcome{std::vector<double>(experiment.runs * experiment.checkpoints.size()),
                  std::vector<std::int64_t>(experiment.runs * laws.size())};
  std::atomic<std::size_t> next_row = 0;
  const auto work = [&](Worker& worker) {
    for (std::size_t row = next_row++; row < experiment.runs; row = next_row++) {
      simulation.run(row, outcome, worker);
    }
  };
  run_workers(std::min(experiment.threads, experiment.runs), work, watch);
  return outcome;
}

}  // namespace klbandits
