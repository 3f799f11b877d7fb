// The half of a policy that takes in rewards, and says what follows from them alone.
// policy.hpp has the other half, which decides, and the errors of both.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

#include "klbandits/policy/checks.hpp"
#include "klbandits/policy/listener.hpp"
#include "klbandits/policy/options.hpp"
#include "klbandits/statistics/arm_statistics.hpp"
#include "klbandits/statistics/history.hpp"
#include "klbandits/statistics/intervals.hpp"
#include "klbandits/statistics/verdict.hpp"
#include "klbandits/statistics/verdict_difference.hpp"

namespace klbandits {

class Learner : public StatisticsListener {
 public:
  [[nodiscard]] const PolicyOptions& options() const { return options_; }
  [[nodiscard]] bool drifts() const { return options_.drift.has_value(); }
  [[nodiscard]] const ArmStatistics& statistics() const { return statistics_; }

  /// The latest 100 alarms of a Restart, oldest first.
  [[nodiscard]] std::vector<Change> changes() const { return history_.changes(); }

  /// The released name.
  [[nodiscard]] const ArmStatistics& ledger() const { return statistics_; }

  /// Per arm, bounds that hold its true mean at all times with probability `confidence` or more.
  [[nodiscard]] std::vector<Interval> intervals(double confidence = 0.95) const {
    return klbandits::intervals(statistics_, confidence);
  }

  /// Which arm is best, and whether it is proved to beat every other less `tolerance`.
  [[nodiscard]] Verdict verdict(double confidence = 0.95, double tolerance = 0) const {
    return klbandits::verdict(steady_statistics(), confidence, tolerance);
  }

  /// The mean of `arm` less that of `other`, with an interval that holds at all times.
  [[nodiscard]] Difference difference(std::size_t arm, std::size_t other,
                                      double confidence = 0.95) const {
    check_arm(statistics_, std::max(arm, other));
    return klbandits::difference(steady_statistics(), arm, other, confidence);
  }

  /// The statistics, for a use that assumes that the arms do not drift.
  [[nodiscard]] const ArmStatistics& steady_statistics() const {
    if (drifts()) throw Unsupported("a policy with drift has no verdict and no difference");
    return statistics_;
  }

  /// One call is one block, as is one of update_many.
  void update(std::size_t arm, double reward, double count = 1) {
    const EqualRewards rewards{arm, reward, count};
    detail::check_rewards(statistics_, rewards);
    detail::check_room(count, statistics_.t());
    if (drifts()) return record_block({&rewards, 1}, count);
    record(rewards);
  }

  /// All of them, or on an error none. With no `counts`, each reward comes once.
  void update_many(std::span<const std::size_t> arms, std::span<const double> rewards,
                   std::span<const double> counts = {}) {
    const auto [block, total] = detail::checked_block(statistics_, arms, rewards, counts);
    record_block(block, total);
  }

  /// Whether update_certified may be given a total in place of the rewards.
  [[nodiscard]] virtual bool takes_totals() const {
    return statistics_.model().keeps == Keeps::mean;
  }

  /// Whether the policy is left in the same state, in law, however rewards are ordered and grouped.
  [[nodiscard]] virtual bool ignores_order() const { return !drifts(); }

  /// For the holder of a certificate, who has checked the rewards: as update on each.
  void update_certified(std::size_t arm, std::span<const double> rewards) {
    if (rewards.empty()) return;
    if (statistics_.model().keeps == Keeps::mean && !takes_totals()) {
      for (const double reward : rewards) record({arm, reward, 1});
      return;
    }
    statistics_.record_each(arm, rewards);
    on_reward(arm, not_one_reward, static_cast<double>(rewards.size()));
  }

  /// The same from the rewards' total, for a policy that takes totals.
  void update_certified(std::size_t arm, double count, DoubleDouble total) {
    if (count == 0) return;
    statistics_.record_total(arm, count, total);
    on_reward(arm, not_one_reward, count);
  }

  void cancel(std::size_t arm, double count = 1) {
    check_arm(statistics_, arm);
    detail::check_count("count", count);
    if (count > statistics_.pending(arm)) {
      refuse("count", "at most the arm's " + to_text(statistics_.pending(arm)) + " pending pulls",
             count);
    }
    hold(arm, -count);
  }

  void cancel_all() {
    for (std::size_t arm = 0; arm < statistics_.size(); ++arm) {
      if (statistics_.pending(arm) > 0) hold(arm, -statistics_.pending(arm));
    }
  }

  /// Appends an arm with no reward.
  void add_arm() {
    options_.check_arms(statistics_.size() + 1);
    statistics_.resize(statistics_.size() + 1);
    history_.add_arm();
    on_arm_added();
  }

  /// Later arms move up by one position. t stays.
  void remove_arm(std::size_t arm) {
    check_arm(statistics_, arm);
    if (statistics_.size() == 1) throw std::invalid_argument("the last arm cannot be removed");
    statistics_.remove(arm);
    history_.remove_arm(arm);
    on_arm_removed(arm);
  }

  /// Multiplies every count, and t, by `factor`.
  void forget(double factor) {
    check_supported("forget");
    if (!(factor > 0 && factor <= 1)) refuse("factor", "in (0, 1]", factor);
    statistics_.forget(factor);
    on_forget(factor);
    announce(history_.forget(factor, statistics_));
  }

 protected:
  [[nodiscard]] bool keeps_history() const { return history_.is_kept(); }

  /// Throws Unsupported if "top", "forget" or "merge" has no meaning for the policy.
  virtual void check_supported(const char* /*method*/) const {}

  std::size_t hold(std::size_t arm, double pulls) {
    statistics_.add_pending(arm, pulls);
    on_change(arm);
    return arm;
  }

 private:
  friend class Policy;

  static constexpr double not_one_reward = std::numeric_limits<double>::quiet_NaN();

  Learner(std::size_t arms, const RewardModel& model, const PolicyOptions& options)
      : statistics_(options.check_arms(arms), model.facing(options.direction)),
        options_(options),
        history_(options.drift, statistics_.model(), arms) {}

  KLBANDITS_OUTLINE void record_block(std::span<const EqualRewards> block, double total) {
    if (const auto* discount = options_.drift_as<Discount>()) fade(discount->factor(total));
    for (const EqualRewards& rewards : block) {
      record(rewards);
      if (!keeps_history() || rewards.count == 0) continue;
      history_.note(rewards, latest_successes(), statistics_);
    }
    if (!keeps_history() || total == 0) return;
    announce(history_.end_block(statistics_));
    on_block_end();
  }

  void announce(std::span<const detail::Replacement> replaced) {
    for (const auto& [arm, successes] : replaced) on_replaced(arm, successes);
  }

  /// The one way in for a reward.
  KLBANDITS_INLINE void record(const EqualRewards& rewards) {
    if (rewards.count == 0) return;
    statistics_.record(rewards.arm, rewards.value, rewards.count);
    on_reward(rewards.arm, rewards.value, rewards.count);
  }

  void fade(double factor) {
    if (factor == 1) return;
    if (follows_fading() && statistics_.fade(factor)) return on_fade();
    statistics_.forget(factor);
    on_forget(factor);
  }

  ArmStatistics statistics_;
  PolicyOptions options_;
  detail::History history_;
};

}  // namespace klbandits
