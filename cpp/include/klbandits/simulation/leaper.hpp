// Gives a policy many rewards of one arm, with no decision between them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "klbandits/policy/certificates.hpp"
#include "klbandits/policy/policy.hpp"
#include "klbandits/random/binomial_tables.hpp"
#include "klbandits/simulation/arm_law.hpp"
#include "klbandits/simulation/workers.hpp"

namespace klbandits {

/// How many of a leader's rewards can be drawn at once, with no need to see them one by one.
///
/// A leap is short enough if the certificate's slack cannot run out before its last reward: either
/// with the worst rewards, or except with the chance exp(-L), where L is risk_exponent.
///
/// For the second, the losses of k <= n rewards stay below a line in k that reaches
/// sqrt(2 n variance L) + scale L at n (Ville's inequality, at the tilt that is best there).
class LeapLength {
 public:
  LeapLength(const ArmLaw& law, double sign, double threshold)
      : per_slack_((1 - 1e-9) / std::max(sign * (threshold - worst_reward(law, sign)), 1e-300)),
        drift_(sign * (threshold - law.mean()) + 1e-15 * std::abs(law.mean())) {
    const ArmLaw::SubGamma losses = law.losses(sign);
    reserve_ = losses.scale * risk_exponent;
    spread_ = losses.variance * risk_exponent / 2;
  }

  /// At least 1 and at most `left`, for a slack that is not negative.
  std::int64_t operator()(double slack, std::int64_t left) const {
    double more = per_slack_ > 1e299 ? infinity : slack * per_slack_;
    const double room = slack - reserve_;
    if (room > 0 && room * room > 4 * spread_ * more) more = std::max(more, likely_length(room));
    return more < static_cast<double>(left) ? 1 + static_cast<std::int64_t>(more) : left;
  }

 private:
  /// The least n with drift n + 2 sqrt(spread n) = room. Infinite if there is none.
  [[nodiscard]] double likely_length(double room) const {
    const double discriminant = spread_ + drift_ * room;
    if (!(discriminant > 0 && room < infinity)) return infinity;
    const double root = room / (std::sqrt(spread_) + std::sqrt(discriminant));
    return root * root;
  }

  double per_slack_;  // rewards that a unit of slack pays for, at worst
  double drift_;      // what a reward takes from the slack, on average
  double reserve_;
  double spread_;
};

template <class Rewards>
class Leaper {
 public:
  /// `generator` draws the totals of the arms that have a leap law.
  Leaper(Policy& policy, Rewards& rewards, Generator generator, const Worker& worker)
      : policy_(&policy),
        rewards_(&rewards),
        generator_(generator),
        worker_(&worker),
        sign_(policy.statistics().model().sign()),
        takes_totals_(policy.takes_totals()),
        counts_coins_(has_whole_counts(policy.statistics())) {}

  Generator& generator() { return generator_; }

  /// Pulls the arm once, and again while `slack` lasts, at most `most` times. Returns how many.
  std::int64_t follow(std::size_t arm, double& slack, double threshold, std::int64_t most) {
    const ArmLaw* law = rewards_->leap_law(arm);
    std::int64_t left = most;
    if (law != nullptr) {
      left = follow_by_leaps(arm, *law, slack, threshold, left);
    } else {
      for (int steps = 0; left > 0 && slack >= 0 && steps < most_stretches; ++steps) {
        worker_->check();
        left -= step(arm, slack, threshold, left);
      }
    }
    record_total(arm);
    return most - left;
  }

  /// Settles `pulls` of the arm's pending pulls.
  void deliver(std::size_t arm, std::int64_t pulls) {
    const ArmLaw* law = rewards_->leap_law(arm);
    if (law != nullptr && pulls >= shortest_leap && policy_->ignores_order()) {
      leap(arm, *law, pulls);
      record_total(arm);
      return;
    }
    for (; pulls > 0; --pulls) {
      worker_->check();
      deliver_one(arm);
    }
  }

  void deliver_one(std::size_t arm) {
    policy_->update(arm, rewards_->upcoming(arm).front());
    rewards_->advance(arm, 1);
  }

 private:
  // Fewer rewards than this are drawn faster one by one.
  static constexpr std::int64_t shortest_leap = 8;
  static_assert(shortest_leap >= BinomialTables::fewest_trials);
  // Up to this many additions, a slack's rounding stays within the millionth set aside for it.
  static constexpr int most_stretches = 4'000'000;
  // Tables are worth building after this many short leaps.
  static constexpr int leaps_before_tables = 2000;

  /// Adding to a fractional count rounds, so it matters how the rewards are grouped.
  static bool has_whole_counts(const ArmStatistics& statistics) {
    bool is_whole = statistics.t() == std::floor(statistics.t());
    for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
      is_whole &= statistics.count(arm) == std::floor(statistics.count(arm));
    }
    return is_whole;
  }

  /// Returns the pulls that are left.
  KLBANDITS_OUTLINE std::int64_t follow_by_leaps(std::size_t arm, const ArmLaw& law, double& slack,
                                                 double threshold, std::int64_t left) {
    const LeapLength length(law, sign_, threshold);
    for (int leaps = 0; left > 0 && slack >= 0 && leaps < most_stretches; ++leaps) {
      worker_->check();
      std::int64_t pulls = length(slack, left);
      if (pulls < shortest_leap) {
        left -= step(arm, slack, threshold, std::min<std::int64_t>(left, 16));
        continue;
      }
      const double sum = has_table(law, pulls) ? leap_by_table(pulls) : leap(arm, law, pulls);
      slack += sign_ * (sum - threshold * static_cast<double>(pulls));
      left -= pulls;
    }
    return left;
  }

  /// Takes upcoming rewards while the slack lasts. Returns how many.
  KLBANDITS_INLINE std::int64_t step(std::size_t arm, double& slack, double threshold,
                                     std::int64_t left) {
    const std::span<const double> next = rewards_->upcoming(arm);
    const std::size_t most = std::min(next.size(), static_cast<std::size_t>(left));
    double balance = slack;
    double sum = 0;
    std::size_t taken = 0;
    const auto take_while_it_lasts = [&](auto gain_of) {
      for (; taken < most && balance >= 0; ++taken) {
        sum += next[taken];
        balance += gain_of(next[taken]);
      }
    };
    if (sign_ > 0) {  // Two loops, since a reward costs only a few instructions.
      take_while_it_lasts([=](double reward) { return reward - threshold; });
    } else {
      take_while_it_lasts([=](double reward) { return threshold - reward; });
    }
    slack = balance;
    if (counts_coins_ && rewards_->is_coin(arm)) {
      count_ += static_cast<std::int64_t>(taken);
      sum_.head += sum;
    } else {
      policy_->update_certified(arm, next.first(taken));
    }
    rewards_->advance(arm, taken);
    return static_cast<std::int64_t>(taken);
  }

  /// Draws `pulls` rewards at once. Returns their sum.
  double leap(std::size_t arm, const ArmLaw& law, std::int64_t pulls) {
    const auto draws = static_cast<std::uint64_t>(pulls);
    if (takes_totals_ || law.is_coin()) {
      const DoubleDouble sum = law.draw_total(generator_, draws);
      count_ += pulls;
      sum_ = sum_ + sum;
      return sum.head;
    }
    double sum = 0;
    law.draw_counts(generator_, draws, [&](double value, std::uint64_t count) {
      policy_->update(arm, value, static_cast<double>(count));
      sum += value * static_cast<double>(count);
    });
    return sum;
  }

  bool has_table(const ArmLaw& law, std::int64_t pulls) {
    if (!law.is_coin() || std::cmp_greater(pulls, BinomialTables::most_trials)) return false;
    if (tables_ && tables_->chance() == law.mean()) return true;
    if (++leaps_without_table_ == leaps_before_tables) {
      tables_ = std::make_unique<BinomialTables>(law.mean());
      leaps_without_table_ = 0;
    }
    return false;
  }

  /// Shortens the leap to one that has a table.
  double leap_by_table(std::int64_t& pulls) {
    const auto trials = static_cast<std::uint64_t>(pulls);
    const double ones = tables_->draw(trials, generator_.next());
    pulls = static_cast<std::int64_t>(BinomialTables::round_down(trials));
    count_ += pulls;
    sum_.head += ones;
    return ones;
  }

  void record_total(std::size_t arm) {
    if (count_ == 0) return;
    const auto count = static_cast<double>(std::exchange(count_, 0));
    const DoubleDouble sum = std::exchange(sum_, {});
    if (takes_totals_) return policy_->update_certified(arm, count, sum);
    if (sum.head < count) policy_->update(arm, 0, count - sum.head);
    if (sum.head > 0) policy_->update(arm, 1, sum.head);
  }

  Policy* policy_;
  Rewards* rewards_;
  Generator generator_;
  const Worker* worker_;
  double sign_;
  bool takes_totals_;
  bool counts_coins_;

  // Rewards that are drawn and not yet recorded. Unless the policy takes totals, they are coins.
  std::int64_t count_ = 0;
  DoubleDouble sum_;

  // For one coin at a time, so that memory does not grow with the arms.
  std::unique_ptr<BinomialTables> tables_;
  int leaps_without_table_ = 0;
};

}  // namespace klbandits
