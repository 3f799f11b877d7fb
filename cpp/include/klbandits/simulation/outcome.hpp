// What a simulation returns, and how its threads fill that in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "klbandits/simulation/experiment.hpp"
#include "klbandits/simulation/run.hpp"
#include "klbandits/simulation/workers.hpp"

namespace klbandits {

/// A row per run.
struct Outcome {
  std::vector<double> regret;       // a column per checkpoint
  std::vector<std::int64_t> pulls;  // a column per arm
};

namespace detail {

/// Writes one thread's rows, and reports its progress.
class OutcomeWriter {
 public:
  OutcomeWriter(Outcome& outcome, const Experiment& experiment, Worker& worker)
      : outcome_(&outcome),
        checkpoints_(experiment.checkpoints),
        worker_(&worker),
        runs_per_round_(1 / static_cast<double>(experiment.horizon() + 1)) {}

  /// For a run that has come to the checkpoint of this column.
  void note(std::size_t row, std::size_t column, const Regret& regret) {
    outcome_->regret[row * checkpoints_.size() + column] = regret.total();
    if (column + 1 == checkpoints_.size()) {
      std::ranges::copy(regret.pulls(), &outcome_->pulls[row * regret.pulls().size()]);
    }
    const std::int64_t before = column > 0 ? checkpoints_[column - 1] : -1;
    rounds_ += static_cast<double>(checkpoints_[column] - before);
    worker_->report(rounds_ * runs_per_round_);
  }

  /// Plays the run through the checkpoints from this column on.
  void finish(Run& run, std::size_t row, std::size_t column = 0) {
    for (; column < checkpoints_.size(); ++column) {
      run.play_to(checkpoints_[column]);
      note(row, column, run.regret());
    }
  }

 private:
  Outcome* outcome_;
  std::span<const std::int64_t> checkpoints_;
  Worker* worker_;
  // A run counts as one round more than its horizon, which may be 0.
  double runs_per_round_;
  double rounds_ = 0;
};

}  // namespace detail

}  // namespace klbandits
