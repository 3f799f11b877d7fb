// One thread's runs on coins, played side by side. Each makes the pulls that its Run would: that
// Run decides every near-tie, and takes over where lanes cannot go on or no longer pay.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "klbandits/lockstep/lane_contest.hpp"
#include "klbandits/simulation/outcome.hpp"
#include "klbandits/simulation/run.hpp"

namespace klbandits::detail::lockstep {

/// How many runs each thread should play side by side: none where it cannot, or would gain nothing.
inline std::size_t lanes_for(const Policy& policy, std::span<const Bandit> bandits,
                             const Experiment& experiment) {
  constexpr std::size_t fewest_lanes = 4, most_arms = 128;
  const ArmStatistics& statistics = policy.statistics();
  const auto starts_with_coins = [](const Bandit& bandit) {
    return std::ranges::all_of(bandit.laws_at(0), &ArmLaw::is_coin);
  };
  const std::size_t for_each = (experiment.runs + experiment.threads - 1) / experiment.threads;
  const bool fits =
      for_each >= fewest_lanes && policy.coin_formula() && policy.options().allow_certificates() &&
      statistics.t() == 0 && statistics.model().bounds == Bounds{0, 1} && statistics.size() >= 2 &&
      statistics.size() <= most_arms && !experiment.aggregate &&
      Environment(experiment, 0).is_immediate() && std::ranges::all_of(bandits, starts_with_coins);
  return fits ? std::min(for_each, most_lanes) : 0;
}

class Runs {
 public:
  /// All that is given must outlive it.
  Runs(const Policy& policy, std::span<const Bandit> bandits, const Experiment& experiment,
       std::size_t lanes, SharedRows& rows, OutcomeWriter& writer, const Worker& worker)
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
      : contest_(*policy.coin_formula(), policy.statistics().size(), lanes),
        policy_(&policy),
        bandits_(bandits),
        experiment_(&experiment),
        rows_(&rows),
        writer_(&writer),
        worker_(&worker),
        is_minimising_(policy.statistics().model().sign() < 0),
        lanes_(lanes) {}

  /// Takes rows until none is left.
  void play() {
    for (fill_lanes(); busy_ != 0; fill_lanes()) {
      while (play_steps()) {
      }
      for_each_bit(busy_, [this](std::size_t lane) { hand_over(lane); });
    }
  }

 private:
  struct Lane {
    std::size_t row = 0;
    std::uint64_t number = 0;
    std::span<const ArmLaw> laws;
    std::vector<std::size_t> arms;  // by place
    Regret regret{0, 1};
    std::unique_ptr<Run> run;  // Made when it is first needed.
    std::size_t column = 0;    // of the next checkpoint
    std::int32_t last_round = 0, stop = 0;
  };

  /// Plays some steps. Returns whether Runs would have taken longer over those rounds. The costs
  /// are rough nanoseconds, and decide no pull.
  bool play_steps() {
    constexpr std::size_t steps = 64;
    const std::size_t step_cost =
        whole_vectors(lanes_.size()) * (6 + policy_->statistics().size() / 2);
    settling_cost_ = 0;
    for (std::size_t step = 0; step < steps && busy_ != 0; ++step) {
      worker_->check();
      for_each_bit(contest_.find_winners() & busy_, [this](std::size_t lane) { settle(lane); });
      for_each_bit(contest_.pull() & busy_, [this](std::size_t lane) { attend(lane); });
    }
    const auto changes = static_cast<std::size_t>(contest_.take_changes_of_leader());
    return 300 * changes + 32 * std::exchange(words_, 0) > steps * step_cost + settling_cost_;
  }

  void fill_lanes() {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) fill(lane);
  }

  /// Starts runs in the lane until one has rounds to play there.
  void fill(std::size_t lane) {
    busy_ &= ~(std::uint64_t{1} << lane);
    while (const std::optional<std::size_t> row = rows_->take()) {
      start(lane, *row);
      if (!goes_on(lane)) continue;
      busy_ |= std::uint64_t{1} << lane;
      return;
    }
  }

  void start(std::size_t lane, std::size_t row) {
    const std::uint64_t number = experiment_->first_run + row;
    const Bandit& bandit = bandit_of_run(bandits_, number);
    Lane& own = lanes_[lane];
    own = {.row = row,
           .number = number,
           .laws = bandit.laws_at(0),
           .arms = std::vector<std::size_t>(bandit.arms()),
           .regret = Regret(bandit.arms(), policy_->statistics().model().sign()),
           .run = nullptr,
           .last_round = static_cast<std::int32_t>(
               std::min<std::int64_t>(CoinTally::most_pulls, bandit.next_change(0)))};
    own.regret.follow(own.laws);
    std::iota(own.arms.begin(), own.arms.end(), std::size_t{0});
    const TieOrder order(policy_->options().ties, run_key(experiment_->seed, number));
    std::ranges::sort(own.arms, [&](std::size_t a, std::size_t b) { return order.precedes(a, b); });
    contest_.start_run(lane);
    for (std::size_t place = 0; place < own.arms.size(); ++place) flip_coins(lane, place);
  }

  void attend(std::size_t lane) {
    const std::size_t place = contest_.winner(lane);
    if (contest_.tally(lane, place).pulls() % LaneContest::coins_per_word == 0) {
      flip_coins(lane, place);
      ++words_;
    }
    if (contest_.round(lane) == lanes_[lane].stop && !goes_on(lane)) fill(lane);
  }

  /// At a stop: notes a checkpoint, and sets the next stop. Returns false once the run is over.
  KLBANDITS_OUTLINE bool goes_on(std::size_t lane) {
    Lane& own = lanes_[lane];
    const std::vector<std::int64_t>& checkpoints = experiment_->checkpoints;
    const std::int32_t round = contest_.round(lane);
    if (round == checkpoints[own.column]) {
      for (std::size_t place = 0; place < own.arms.size(); ++place) {
        const std::size_t arm = own.arms[place];
        own.regret.count(arm, contest_.tally(lane, place).pulls() - own.regret.pulls()[arm]);
      }
      writer_->note(own.row, own.column++, own.regret);
      if (own.column == checkpoints.size()) return false;
    }
    // Near stops keep the tables short for runs that are handed over early.
    const std::int64_t stop = std::min(own.last_round, round + 2048);
    own.stop =
        contest_.stop_at(lane, static_cast<std::int32_t>(std::min(stop, checkpoints[own.column])));
    if (own.stop == round) hand_over(lane);
    return own.stop > round;
  }

  /// When minimising, a success is a reward of 0.
  void flip_coins(std::size_t lane, std::size_t place) {
    const Lane& own = lanes_[lane];
    const std::size_t arm = own.arms[place];
    const auto first = static_cast<std::uint64_t>(contest_.tally(lane, place).pulls());
    const auto ones = RewardStream(own.laws[arm], experiment_->seed, own.number, arm).coins(first);
    contest_.give_coins(lane, place, is_minimising_ ? ~ones : ones);
  }

  KLBANDITS_OUTLINE void settle(std::size_t lane) {
    settling_cost_ += 200 + 2 * policy_->statistics().size();
    if (contest_.settle(lane)) return;
    settling_cost_ += 300;
    const std::vector<std::size_t>& arms = lanes_[lane].arms;
    const auto place = std::ranges::find(arms, caught_up(lane).next_arm()) - arms.begin();
    contest_.choose(lane, static_cast<std::size_t>(place));
  }

  void hand_over(std::size_t lane) {
    writer_->finish(caught_up(lane), lanes_[lane].row, lanes_[lane].column);
  }

  Run& caught_up(std::size_t lane) {
    Lane& own = lanes_[lane];
    if (!own.run) {
      own.run = std::make_unique<Run>(*policy_, bandits_, *experiment_, own.number, *worker_);
    }
    for (std::size_t place = 0; place < own.arms.size(); ++place) {
      const CoinTally tally = contest_.tally(lane, place);
      const int ones = is_minimising_ ? tally.pulls() - tally.successes() : tally.successes();
      own.run->catch_up(own.arms[place], tally.pulls(), ones);
    }
    return *own.run;
  }

  LaneContest contest_;
  const Policy* policy_;
  std::span<const Bandit> bandits_;
  const Experiment* experiment_;
  SharedRows* rows_;
  OutcomeWriter* writer_;
  const Worker* worker_;
  bool is_minimising_;
  std::vector<Lane> lanes_;
  std::uint64_t busy_ = 0;                     // a bit for each lane
  std::size_t settling_cost_ = 0, words_ = 0;  // of the latest steps
};

}  // namespace klbandits::detail::lockstep
