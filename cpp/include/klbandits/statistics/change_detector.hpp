// Watches every arm for a change of mean, for drift = Restart.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/statistics/change_test.hpp"
#include "klbandits/statistics/saved_parts.hpp"
#include "klbandits/statistics/waiting_arms.hpp"

namespace klbandits::detail {

/// Methods that take `replaced` append the arms whose statistics they have rebuilt.
///
/// An alarm on an open block acts on the statistics at once, but the earlier blocks are kept until
/// it closes, since the rest of the block may retract the alarm.
class ChangeDetector {
 public:
  /// Only the latest changes are listed.
  static constexpr std::size_t most_changes = 100;

  ChangeDetector(const Restart& restart, const RewardModel& model, std::size_t arms)
      : false_alarm_(restart.parameter()), scale_(model), arms_(arms), waiting_(arms) {}

  [[nodiscard]] const DetectorScale& scale() const { return scale_; }
  [[nodiscard]] std::vector<Change> changes() const {
    std::vector<Change> all = changes_;
    if (first_kept_ > 0) list(latest_, all);
    return all;
  }
  [[nodiscard]] const WaitingArms& waiting() const { return waiting_; }

  /// Consumes the parts of a block that `statistics` has just recorded.
  void add_block(std::span<Part> parts, Blocking blocking, ArmStatistics& statistics,
                 std::vector<Replacement>& replaced) {
    new_rewards_.clear();
    for (auto& [arm, summary] : parts) {
      Monitor& monitor = arms_[arm];
      NewRewards& fresh =
          new_rewards_.emplace_back();  // In place: a copy would wait for its stores.
      fresh.arm = arm;
      fresh.count = summary.totals.count.head;
      fresh.mean = scale_.mean(summary.totals.sum, summary.totals.count);
      fresh.waited = waiting_.waited(arm, statistics.t());
      const double earlier = std::max(statistics.count(arm) - fresh.count, 0.0);
      monitor.test.add(std::move(summary), blocking, fresh.mean, earlier, scale_, workspace_);
      if (monitor.slack > 0) monitor.slack -= fresh.count * cost(monitor, fresh.mean);
      if (blocking == Blocking::extends) fresh = reopen_block(fresh, statistics, replaced);

      latest_wait_ = fresh.waited;
      first_kept_ =
          is_within_slack(arm, statistics) ? 0 : first_block_after_change(arm, statistics);
      if (first_kept_ > 0) {
        fresh.is_change = true;
        latest_ = {arm, statistics.t()};
        count_from(first_kept_, arm, statistics, replaced);
        if (blocking == Blocking::whole) close_block();
      }
      waiting_.set_mean(arm, mean_of(statistics[arm]));
    }

    const double best = waiting_.best_mean();
    for (const NewRewards& fresh : new_rewards_) {
      const bool is_losing = waiting_.means()[fresh.arm] < best && !fresh.is_change;
      waiting_.credits[fresh.arm] =
          is_losing ? std::min(fresh.waited * odds_of_rise(fresh, best), most_rounds) : 0;
      waiting_.last_seen[fresh.arm] = statistics.t();
    }
  }

  /// Makes the latest block's alarm final, if it has one.
  KLBANDITS_OUTLINE void close_block() {
    if (first_kept_ == 0) return;
    arms_[latest_.arm].test.keep_from(std::exchange(first_kept_, 0), scale_);
    list(latest_, changes_);
  }

  void forget(double factor, ArmStatistics& statistics, std::vector<Replacement>& /*replaced*/) {
    waiting_.drop_suspects();
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      arms_[arm].test.forget(factor, scale_);
      arms_[arm].slack = 0;
      waiting_.set_mean(arm, mean_of(statistics[arm]));
      waiting_.last_seen[arm] *= factor;
      waiting_.credits[arm] *= factor;
    }
  }

  void add_arm() {
    arms_.emplace_back();
    waiting_.add_arm();
  }

  void remove_arm(std::size_t arm) {
    arms_.erase(arms_.begin() + static_cast<std::ptrdiff_t>(arm));
    waiting_.remove_arm(arm);
    for (Monitor& monitor : arms_) monitor.slack = 0;  // The threshold has fallen.
    std::erase_if(changes_, [&](const Change& change) { return change.arm == arm; });
    for (Change& change : changes_) change.arm -= change.arm > arm ? 1 : 0;
  }

  void write(const RewardModel& model, Columns& columns) const {
    if (columns.contains("open_arm")) {
      columns["open_first"] = {static_cast<double>(first_kept_)};
      columns["open_wait"] = {latest_wait_};
    }
    std::vector<Part> parts;
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      for (const auto& block : arms_[arm].test.blocks()) parts.push_back({arm, block.summary});
    }
    columns["last_seen"] = waiting_.last_seen;
    columns["credits"] = waiting_.credits;
    write_parts(parts, model, columns);
    std::vector<double>& arms = columns["change_arms"];
    std::vector<double>& times = columns["change_times"];
    for (const Change& change : changes_) {
      arms.push_back(static_cast<double>(change.arm));
      times.push_back(change.t);
    }
  }

  /// Fills a new detector. Throws std::invalid_argument unless it then adds up to `state`.
  void read(ColumnReader& columns, const RewardModel& model, const State& state,
            std::optional<std::size_t> open_arm) {
    for (auto& [arm, summary] : read_parts(columns, model, state)) {
      arms_[arm].test.restore(std::move(summary), scale_);
    }
    if (open_arm) {
      latest_ = {*open_arm, state.t};
      first_kept_ = ColumnReader::below(arms_[*open_arm].test.blocks().size(),
                                        columns.take("open_first", 1).front(), "open_first");
      const Totals all = arms_[*open_arm].test.summary_from(0).totals;
      check_fits_in_t(all.count.head - state.tallies[*open_arm].count, state);
      latest_wait_ = columns.take("open_wait", 1).front();
      ColumnReader::require(latest_wait_ >= 0 && latest_wait_ <= 2 * most_rounds, "open_wait",
                            "lie in [0, 2^54]");
    }
    const std::vector<double>& last_seen = waiting_.last_seen =
        columns.take("last_seen", arms_.size());
    const std::vector<double>& credits = waiting_.credits = columns.take("credits", arms_.size());
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      Totals counted;
      double magnitude = 0;
      for (const auto& [summary, mean] :
           std::span(arms_[arm].test.blocks()).subspan(arm == open_arm ? first_kept_ : 0)) {
        counted += summary.totals;
        magnitude += std::abs(summary.totals.sum.head);
      }
      check_parts_add_up(counted, magnitude, state.tallies[arm]);
      require_consistent(last_seen[arm] >= 0 && last_seen[arm] <= state.t,
                         "history.last_seen must lie between 0 and t");
      require_consistent(credits[arm] >= 0 && credits[arm] <= most_rounds,
                         "history.credits must lie in [0, 2^53]");
      waiting_.set_mean(arm, mean_of(state.tallies[arm]));
    }
    const std::vector<double> arms = columns.take("change_arms");
    const std::vector<double> times = columns.take("change_times", arms.size());
    require_consistent(arms.size() <= most_changes, "history must list at most 100 changes");
    for (std::size_t i = 0; i < arms.size(); ++i) {
      require_consistent(times[i] >= 0 && times[i] <= most_rounds,
                         "history.change_times must lie in [0, 2^53]");
      changes_.push_back({ColumnReader::below(arms_.size(), arms[i], "change_arms"), times[i]});
    }
  }

 private:
  struct Monitor {
    ChangeTest test;
    // Cached from the last test: the threshold minus the evidence and the cost of later blocks; the
    // smallest dispersion for which that holds; the mean; and the costs of a 0 and of a 1.
    double slack = 0;
    double dispersion = 1;
    double anchor = 0;
    std::optional<double> cost_of_zero;
    std::optional<double> cost_of_one;
  };

  /// One arm's rewards in the latest block.
  struct NewRewards {
    std::size_t arm = 0;
    double count = 0;
    double mean = 0;
    double waited = 0;
    bool is_change = false;
  };

  /// How far above the best mean, in divergence, a losing arm is suspected to have risen.
  static constexpr double suspected_rise = 0.15;

  [[nodiscard]] double mean_of(const Tally& tally) const {
    return tally.count > 0 ? scale_.mean(tally.sum, {tally.count}) : -infinity;
  }

  /// log(K (n + 100)^1.5 / false_alarm). It never falls as rewards come. Without the 100, the first
  /// few rewards of a Gaussian or exponential arm alone would use up `false_alarm`.
  [[nodiscard]] double threshold(double count) const {
    return 1.5 * std::log(count + 100) + std::log(static_cast<double>(arms_.size())) -
           std::log(false_alarm_);
  }

  /// Evidence is the best log-likelihood with a split, minus the best with none. The first gains at
  /// most what each new block has at its own mean, and the second at least what it has at the
  /// anchor. So a block of k rewards adds at most k d(its mean, anchor) to the largest evidence.
  double cost(Monitor& monitor, double mean) const {
    if (mean != 0 && mean != 1) return scale_.family().divergence(mean, monitor.anchor);
    std::optional<double>& known = mean == 0 ? monitor.cost_of_zero : monitor.cost_of_one;
    if (!known) known = scale_.family().divergence(mean, monitor.anchor);
    return *known;
  }

  /// The likelihood ratio of the suspected mean to the arm's own. With it the credit is the
  /// Shiryaev-Roberts statistic of a change that is as likely in one round as in any other.
  [[nodiscard]] double odds_of_rise(const NewRewards& fresh, double best) const {
    const OrientedFamily family = scale_.family();
    const double suspected = family.upper(best, suspected_rise);
    if (!std::isfinite(suspected)) return 0;
    const double log_odds =
        fresh.count * (family.divergence(fresh.mean, waiting_.means()[fresh.arm]) -
                       family.divergence(fresh.mean, suspected));
    return std::isfinite(log_odds) ? std::min(std::exp(log_odds), most_rounds) : 0;
  }

  /// Retracts the open block's alarm, if any. Returns the rewards of that whole block.
  KLBANDITS_OUTLINE NewRewards reopen_block(NewRewards more, ArmStatistics& statistics,
                                            std::vector<Replacement>& replaced) const {
    if (first_kept_ > 0) count_from(0, more.arm, statistics, replaced);
    const ChangeTest::Block& block = arms_[more.arm].test.blocks().back();
    return {more.arm, block.count(), block.mean, latest_wait_ + more.count};
  }

  /// Whether the last test still shows that there is no change.
  [[nodiscard]] bool is_within_slack(std::size_t arm, const ArmStatistics& statistics) const {
    const Monitor& monitor = arms_[arm];
    return monitor.slack > 0 &&
           (monitor.dispersion == 1 || statistics.dispersion(arm) >= monitor.dispersion);
  }

  /// 0 if there is no change.
  KLBANDITS_OUTLINE std::size_t first_block_after_change(std::size_t arm,
                                                         const ArmStatistics& statistics) {
    Monitor& monitor = arms_[arm];
    if (monitor.test.ends_in_zeros(scale_)) return 0;

    const Split split = monitor.test.likeliest_split(scale_, workspace_);
    const double limit = threshold(statistics.count(arm));
    const double dispersion = statistics.dispersion(arm);
    monitor.dispersion = std::max(1.0, 0.8 * dispersion);
    // A thousandth is for rounding.
    monitor.slack = monitor.dispersion * limit * (1 - 1e-3) - split.evidence;
    monitor.anchor = split.mean_of_all;
    monitor.cost_of_zero = monitor.cost_of_one = std::nullopt;
    return split.evidence > dispersion * limit * (1 + near_tie) ? split.block : 0;
  }

  /// Leaves the arm with the rewards of its blocks from `first` on.
  KLBANDITS_OUTLINE void count_from(std::size_t first, std::size_t arm, ArmStatistics& statistics,
                                    std::vector<Replacement>& replaced) const {
    const RewardSummary kept = arms_[arm].test.summary_from(first);
    statistics.reset(arm);
    for (const Atom& atom : kept.law) statistics.law(arm).add(atom.value, atom.weight);
    statistics.assign(arm, kept.totals.count, kept.totals.sum, kept.totals.squares);
    replaced.push_back({arm, kept.totals.successes.head});
  }

  /// Retracting an alarm must not leave more rewards than t.
  static void check_fits_in_t(double rewards, const State& state) {
    for (const Tally& tally : state.tallies) rewards += tally.count;
    require_consistent(rewards * (1 - state_tolerance) <= state.t,
                       "the counts of history must add up to at most t");
  }

  static void list(Change change, std::vector<Change>& changes) {
    if (changes.size() == most_changes) changes.erase(changes.begin());
    changes.push_back(change);
  }

  double false_alarm_;
  DetectorScale scale_;
  std::vector<Monitor> arms_;
  WaitingArms waiting_;
  std::vector<Change> changes_;
  // The latest alarm; how long the latest block's arm had waited by its end; and while that block
  // is open with an alarm, the first of the arm's blocks that counts.
  Change latest_;
  double latest_wait_ = 0;
  std::size_t first_kept_ = 0;
  // Reused between blocks, to avoid allocation.
  std::vector<NewRewards> new_rewards_;
  ChangeTest::Workspace workspace_;
};

}  // namespace klbandits::detail
