// A proof that an arm keeps the lead while the others get rewards too, as they do under min_share.
#pragma once

#include <cmath>
#include <cstddef>

#include "klbandits/policy/index_rule.hpp"

namespace klbandits::detail {

/// Whether `leader` has the largest index throughout `rounds` rounds, in which no other arm is
/// pulled more than `others` times. For a rule that RisesWithRewards and FallsWithPulls.
///
/// Its index is at least that with the worst reward in every round, its last N and the first t.
/// Another's is at most that with the best rewards, its first N and the last t.
template <IndexRule Rule>
bool leads_at_worst(Rule rule, const ArmStatistics& now, std::size_t leader, double rounds,
                    double others) {
  const RewardModel& model = now.model();
  ArmStatistics worst = now;
  for (std::size_t arm = 0; arm < now.size(); ++arm) {
    arm == leader ? worst.record(arm, model.worst_reward(), rounds)
                  : worst.record(arm, model.best_reward(), others);
  }
  if constexpr (HearsOfResets<Rule>) rule.reset(worst);
  const auto moment = [&](double t) { return Moment{t, rule.drive(worst, Offer(worst), t)}; };
  const double floor = checked_index(rule, worst, {leader, worst.count(leader)}, moment(now.t()));
  const Moment last = moment(now.t() + rounds - 1);
  // Far above the solvers' errors, which for an empirical rule are relative to the bounds.
  const double width = model.keeps == Keeps::law ? model.bounds.high - model.bounds.low : 0;
  const double bar = floor - 1e-9 * (std::abs(floor) + width);
  for (std::size_t arm = 0; arm < now.size(); ++arm) {
    if (arm == leader) continue;
    note_work(8);
    if (!(worst.rescaled_mean(arm) < worst.rescaled_mean(leader) &&
          checked_index(rule, worst, {arm, now.count(arm)}, last) < bar)) {
      return false;
    }
  }
  return true;
}

}  // namespace klbandits::detail
