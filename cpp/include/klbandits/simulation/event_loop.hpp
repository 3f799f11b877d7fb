// One policy against one source of rewards. Its events are changes of leader: the rounds in
// between are known from the leader's certificate, and cost the policy no decision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/policy/policy.hpp"
#include "klbandits/simulation/arm_law.hpp"
#include "klbandits/simulation/workers.hpp"

namespace klbandits {

template <class Rewards>
class EventLoop {
 public:
  /// `leaps` draws the totals of the arms that have a leap law.
  EventLoop(Policy& policy, Rewards& rewards, Generator leaps, const Worker& worker)
      : policy_(&policy),
        rewards_(&rewards),
        leaps_(leaps),
        worker_(&worker),
        sign_(policy.statistics().model().sign()) {}

  /// Plays `rounds` rounds, each reward known before the next choice. Calls note(arm, pulls) on
  /// each stretch of pulls of one arm.
  template <class Note>
  void play(std::int64_t rounds, Note&& note) {
    while (rounds > 0) {
      worker_->check();
      const auto wanted = static_cast<double>(rounds - 1);
      const auto [arm, certificate] = policy_->lead(wanted);
      std::int64_t pulls = 1;
      if (certificate.pulls >= 1) {
        pulls = follow(arm, certificate,
                       1 + static_cast<std::int64_t>(std::min(certificate.pulls, wanted)));
      } else {
        deliver_one(arm);
      }
      note(arm, pulls);
      rounds -= pulls;
    }
  }

  /// Plays one round, and asks for no certificate. Returns the arm.
  std::size_t play_one() {
    worker_->check();
    const std::size_t arm = policy_->select();
    deliver_one(arm);
    return arm;
  }

  /// Chooses `rounds` times with reserve, and leaves the rewards owed.
  template <class Note>
  void reserve(std::int64_t rounds, Note&& note) {
    if (std::cmp_less(rounds, policy_->statistics().size())) {
      for (; rounds > 0; --rounds) {
        worker_->check();
        note(policy_->reserve(), 1);
      }
      return;
    }
    const std::vector<double> pulls =
        policy_->reserve_many(static_cast<double>(rounds), {}, [this] { worker_->check(); });
    for (std::size_t arm = 0; arm < pulls.size(); ++arm) {
      if (pulls[arm] > 0) note(arm, static_cast<std::int64_t>(pulls[arm]));
    }
  }

  /// Settles so many of the arm's pending pulls.
  void deliver(std::size_t arm, std::int64_t pulls) {
    if (const ArmLaw* law = rewards_->leap_law(arm); law != nullptr && pulls >= shortest_leap) {
      Total total;
      leap(arm, *law, pulls, total);
      record(arm, total);
      return;
    }
    for (; pulls > 0; --pulls) {
      worker_->check();
      deliver_one(arm);
    }
  }

 private:
  // Fewer rewards than this are drawn faster one by one.
  static constexpr std::int64_t shortest_leap = 16;
  // So many additions keep the rounding of a slack within the millionth that it sets aside.
  static constexpr int most_stretches = 4'000'000;

  /// Rewards drawn by leaps and not yet recorded.
  struct Total {
    double count = 0;
    DoubleDouble sum;
  };

  void deliver_one(std::size_t arm) {
    policy_->update(arm, rewards_->upcoming(arm).front());
    rewards_->advance(arm, 1);
  }

  /// Pulls the arm while its certificate holds, at most `most` times. Returns how many.
  std::int64_t follow(std::size_t arm, const LeadCertificate& certificate, std::int64_t most) {
    const ArmLaw* law = rewards_->leap_law(arm);
    // Even the worst reward takes no more than 1 / per_slack from the slack.
    const double most_lost =
        law == nullptr ? infinity : sign_ * (certificate.threshold - worst_reward(*law, sign_));
    const double per_slack = 1 / std::max(most_lost, 1e-300) * (1 - 1e-9);
    double slack = certificate.slack;
    std::int64_t left = most;
    Total total;
    for (int stretches = 0; left > 0 && slack >= 0 && stretches < most_stretches; ++stretches) {
      worker_->check();
      const std::int64_t sure = law == nullptr ? 0 : sure_pulls(slack, per_slack, left);
      if (sure >= shortest_leap) {
        slack += sign_ * leap(arm, *law, sure, total, certificate.threshold);
        left -= sure;
      } else {
        left -= step(arm, slack, certificate.threshold, left);
      }
    }
    record(arm, total);
    return most - left;
  }

  static std::int64_t sure_pulls(double slack, double per_slack, std::int64_t left) {
    const double more = slack * per_slack;
    const bool nothing_costs = per_slack > 1e299;
    return nothing_costs || more >= static_cast<double>(left) ? left
                                                              : 1 + static_cast<std::int64_t>(more);
  }

  /// Takes upcoming rewards while the slack lasts. Returns how many.
  std::int64_t step(std::size_t arm, double& slack, double threshold, std::int64_t left) {
    const std::span<const double> next = rewards_->upcoming(arm);
    const std::size_t most = std::min(next.size(), static_cast<std::size_t>(left));
    double balance = slack;
    std::size_t taken = 0;
    if (sign_ > 0) {  // Two loops, since a reward costs only a few instructions.
      while (taken < most && balance >= 0) balance += next[taken++] - threshold;
    } else {
      while (taken < most && balance >= 0) balance += threshold - next[taken++];
    }
    slack = balance;
    policy_->update_certified(arm, next.first(taken));
    rewards_->advance(arm, taken);
    return static_cast<std::int64_t>(taken);
  }

  /// Draws `pulls` rewards at once. Returns their sum, less `threshold` for each.
  double leap(std::size_t arm, const ArmLaw& law, std::int64_t pulls, Total& total,
              double threshold = 0) {
    const auto draws = static_cast<std::uint64_t>(pulls);
    if (policy_->statistics().model().keeps == Keeps::mean) {
      const DoubleDouble sum = law.draw_total(leaps_, draws);
      total.count += static_cast<double>(pulls);
      total.sum = total.sum + sum;
      return sum.head - threshold * static_cast<double>(pulls);
    }
    double gain = 0;
    law.draw_counts(leaps_, draws, [&](double value, std::uint64_t count) {
      policy_->update(arm, value, static_cast<double>(count));
      gain += (value - threshold) * static_cast<double>(count);
    });
    return gain;
  }

  void record(std::size_t arm, const Total& total) {
    if (total.count > 0) policy_->update_certified(arm, total.count, total.sum);
  }

  Policy* policy_;
  Rewards* rewards_;
  Generator leaps_;
  const Worker* worker_;
  double sign_;
};

}  // namespace klbandits
