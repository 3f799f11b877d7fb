// Runs that end as soon as the test by period proves which arm is best.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "klbandits/evidence/period_test.hpp"
#include "klbandits/simulation/identify.hpp"

namespace klbandits {

struct PeriodOptions {
  Bounds bounds{};
  Direction direction = Direction::maximize;
  /// Split each period only among the arms of PeriodTest::unbeaten, and not among all.
  bool race = false;
  /// If set, a copy of it allocates each period instead, and is then given the rewards.
  const Policy* policy = nullptr;
};

namespace detail {

inline ArmTotals draw_totals(std::size_t arm, const ArmLaw& law, std::int64_t count,
                             Generator& generator, Policy* learner) {
  // Sums around the true mean, so that the variance does not cancel.
  double sum = 0, squares = 0;
  const auto take = [&](double value, std::uint64_t times) {
    note_work(1);
    if (learner != nullptr && times > 0) learner->update(arm, value, static_cast<double>(times));
    const double excess = value - law.mean();
    sum += static_cast<double>(times) * excess;
    squares += static_cast<double>(times) * excess * excess;
  };
  if (law.is_finite()) {
    law.draw_counts(generator, static_cast<std::uint64_t>(count), take);
  } else {
    law.with_sampler([&](auto draw) {
      for (std::int64_t i = 0; i < count; ++i) take(draw(generator), 1);
    });
  }
  const auto size = static_cast<double>(count);
  const double shift = sum / size;
  return {arm, size, Bounds{law.lowest(), law.highest()}.clamp(law.mean() + shift),
          std::max(squares / size - shift * shift, 0.0)};
}

/// Those of the arms with the fewest pulls get what is left over.
inline std::vector<double> split_evenly(std::vector<std::size_t> arms, std::int64_t rounds,
                                        std::span<const std::int64_t> pulls_so_far) {
  std::ranges::sort(arms, {}, [&](std::size_t arm) { return std::pair(pulls_so_far[arm], arm); });
  std::vector<double> shares(pulls_so_far.size());
  for (auto waiting = std::ssize(arms); const std::size_t arm : arms) {
    const std::int64_t pulls = (rounds + waiting - 1) / waiting;
    shares[arm] = static_cast<double>(pulls);
    rounds -= pulls;
    --waiting;
  }
  return shares;
}

inline std::vector<ArmTotals> play_period(std::span<const double> shares,
                                          std::span<const ArmLaw> laws, Regret& regret,
                                          Generator& generator, Policy* learner) {
  std::vector<ArmTotals> period;
  for (std::size_t arm = 0; arm < laws.size(); ++arm) {
    const auto pulls = static_cast<std::int64_t>(shares[arm]);
    if (pulls == 0) continue;
    period.push_back(draw_totals(arm, laws[arm], pulls, generator, learner));
    regret.count(arm, pulls);
  }
  return period;
}

}  // namespace detail

/// Runs in which each batch of the experiment is a period, with a look after it. The horizon may
/// cut the last one short. Totals are drawn at once, and `delays` must be empty.
inline Identification identify_by_period(std::span<const ArmLaw> laws, const Experiment& experiment,
                                         PeriodOptions periods = {}, VerdictOptions options = {},
                                         const Watch& watch = {}) {
  const PeriodTable empty(laws.size(), periods.bounds, periods.direction);
  const std::vector<std::size_t> every_arm =
      PeriodTest(empty).unbeaten(options.confidence, options.tolerance);
  detail::check_laws(periods.bounds, laws);
  detail::check_experiment(experiment, /*rewards=*/0);
  if (experiment.batch < std::ssize(laws)) {
    refuse("batch", "at least the number of arms", static_cast<double>(experiment.batch));
  }
  if (periods.policy != nullptr && periods.policy->statistics().size() != laws.size()) {
    throw std::invalid_argument("the policy must have an arm for each law");
  }
  if (!experiment.delays.empty()) throw std::invalid_argument("periods take no delays");

  Identification found = Identification::of_size(experiment.runs, laws.size());
  const auto fill_row = [&](std::size_t row, const Worker& /*worker*/) {
    Generator generator = leap_generator(experiment.seed, experiment.first_run + row);
    const std::unique_ptr<Policy> policy = periods.policy ? periods.policy->clone() : nullptr;
    if (policy) policy->rekey(run_key(experiment.seed, experiment.first_run + row));
    PeriodTable table = empty;
    PeriodTest test(table);
    detail::Regret regret(laws.size(), periods.direction == Direction::maximize ? 1 : -1);
    regret.follow(laws);
    std::vector<std::size_t> unbeaten = every_arm;
    std::int64_t round = 0;
    bool is_decided = false;
    while (!is_decided && round < experiment.horizon()) {
      const std::int64_t rounds = std::min(experiment.batch, experiment.horizon() - round);
      const std::vector<double> shares =
          policy
              ? policy->reserve_many(static_cast<double>(rounds))
              : detail::split_evenly(periods.race ? unbeaten : every_arm, rounds, regret.pulls());
      table.add_period(detail::play_period(shares, laws, regret, generator, policy.get()));
      round += rounds;
      unbeaten = test.unbeaten(options.confidence, options.tolerance);
      is_decided = unbeaten.size() == 1;
    }
    found.fill(row, round, is_decided, test.leader(), regret);
  };
  detail::for_each_row(experiment, watch, fill_row);
  return found;
}

}  // namespace klbandits
