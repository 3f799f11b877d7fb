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

namespace klbandits::detail {

/// What the retries need to know of an arm.
struct Waiting {
  /// On the watched scale.
  double mean = -infinity;
  /// t after its last reward.
  double last_seen = 0;
  /// The waiting that it carries over from before that reward.
  double credit = 0;
};

/// Methods that take `replaced` append the arms whose statistics they have made anew.
class ChangeDetector {
 public:
  /// The latest changes that are listed.
  static constexpr std::size_t most_changes = 100;

  ChangeDetector(const Restart& restart, const RewardModel& model, std::size_t arms)
      : false_alarm_(restart.parameter()), scale_(model), arms_(arms), waiting_(arms) {}

  [[nodiscard]] const WatchedScale& scale() const { return scale_; }
  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }
  [[nodiscard]] const Waiting& waiting(std::size_t arm) const { return waiting_[arm]; }

  /// Takes over the parts of a block that `statistics` has just recorded.
  void add_block(std::span<Part> parts, ArmStatistics& statistics,
                 std::vector<Replacement>& replaced) {
    news_.clear();
    for (auto& [arm, summary] : parts) {
      Watch& watch = arms_[arm];
      const double count = summary.totals.count.head;
      const double mean = scale_.mean(summary.totals.sum, summary.totals.count);
      const double earlier = std::max(statistics.count(arm) - count, 0.0);
      watch.test.add(std::move(summary), mean, earlier, scale_, room_);
      if (watch.slack > 0) watch.slack -= count * cost(watch, mean);
      const bool needs_test = !(watch.slack > 0) && !watch.test.is_open(scale_);
      const bool is_change = needs_test && restart_if_changed(arm, statistics, replaced);
      news_.push_back({arm, count, mean, is_change});
      waiting_[arm].mean = mean_of(statistics[arm]);
    }
    const double best = std::ranges::max(waiting_, {}, &Waiting::mean).mean;
    for (const News& news : news_) {
      Waiting& waiting = waiting_[news.arm];
      const bool is_losing = waiting.mean < best && !news.is_change;
      const double waited = waiting.credit + (statistics.t() - waiting.last_seen);
      waiting.credit = is_losing ? std::min(waited * odds_of_rise(news, best), most_rounds) : 0;
      waiting.last_seen = statistics.t();
    }
  }

  void forget(double factor, ArmStatistics& statistics, std::vector<Replacement>& /*replaced*/) {
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      arms_[arm].test.forget(factor, scale_);
      arms_[arm].slack = 0;
      Waiting& waiting = waiting_[arm];
      waiting = {mean_of(statistics[arm]), waiting.last_seen * factor, waiting.credit * factor};
    }
  }

  void add_arm() {
    arms_.emplace_back();
    waiting_.emplace_back();
  }

  void remove_arm(std::size_t arm) {
    arms_.erase(arms_.begin() + static_cast<std::ptrdiff_t>(arm));
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(arm));
    for (Watch& watch : arms_) watch.slack = 0;  // The threshold has fallen.
    std::erase_if(changes_, [&](const Change& change) { return change.arm == arm; });
    for (Change& change : changes_) change.arm -= change.arm > arm ? 1 : 0;
  }

  void write(const RewardModel& model, Columns& columns) const {
    std::vector<Part> parts;
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      for (const auto& block : arms_[arm].test.blocks()) parts.push_back({arm, block.summary});
      columns["last_seen"].push_back(waiting_[arm].last_seen);
      columns["credits"].push_back(waiting_[arm].credit);
    }
    write_parts(std::move(parts), model, columns);
    std::vector<double>& arms = columns["change_arms"];
    std::vector<double>& times = columns["change_times"];
    for (const Change& change : changes_) {
      arms.push_back(static_cast<double>(change.arm));
      times.push_back(change.t);
    }
  }

  /// Fills a new detector. Throws std::invalid_argument unless it then adds up to `state`.
  void read(ColumnReader& columns, const RewardModel& model, const State& state) {
    std::vector<Totals> totals(arms_.size());
    std::vector<double> magnitudes(arms_.size());
    for (auto& [arm, summary] : read_parts(columns, model, arms_.size())) {
      totals[arm] += summary.totals;
      magnitudes[arm] += std::abs(summary.totals.sum.head);
      arms_[arm].test.restore(std::move(summary), scale_);
    }
    const std::vector<double> last_seen = columns.take("last_seen", arms_.size());
    const std::vector<double> credits = columns.take("credits", arms_.size());
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) {
      check_parts_add_up(totals[arm], magnitudes[arm], state.tallies[arm]);
      require_consistent(last_seen[arm] >= 0 && last_seen[arm] <= state.t,
                         "history.last_seen must lie between 0 and t");
      require_consistent(credits[arm] >= 0 && credits[arm] <= most_rounds,
                         "history.credits must lie in [0, 2^53]");
      waiting_[arm] = {mean_of(state.tallies[arm]), last_seen[arm], credits[arm]};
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
  struct Watch {
    ChangeTest test;
    // Cache, from the last test: how far the evidence was below the threshold, less the cost of the
    // blocks since; the mean; and the costs of a 0 and of a 1, once they are known.
    double slack = 0;
    double anchor = 0;
    std::optional<double> cost_of_zero;
    std::optional<double> cost_of_one;
  };

  /// One arm's rewards in the latest block.
  struct News {
    std::size_t arm = 0;
    double count = 0;
    double mean = 0;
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

  /// Evidence is the best log-likelihood with a split, less the best with none. The first gains at
  /// most what each new block has at its own mean, and the second at least what it has at the
  /// anchor. So a block of k rewards adds at most k d(its mean, anchor) to the largest evidence.
  double cost(Watch& watch, double mean) const {
    if (mean != 0 && mean != 1) return scale_.family().divergence(mean, watch.anchor);
    std::optional<double>& known = mean == 0 ? watch.cost_of_zero : watch.cost_of_one;
    if (!known) known = scale_.family().divergence(mean, watch.anchor);
    return *known;
  }

  /// The likelihood ratio of the suspected mean to the arm's own. With it the credit is the
  /// Shiryaev-Roberts statistic of a change that is as likely in one round as in any other.
  [[nodiscard]] double odds_of_rise(const News& news, double best) const {
    const OrientedFamily family = scale_.family();
    const double suspected = family.upper(best, suspected_rise);
    if (!std::isfinite(suspected)) return 0;
    const double log_odds = news.count * (family.divergence(news.mean, waiting_[news.arm].mean) -
                                          family.divergence(news.mean, suspected));
    return std::isfinite(log_odds) ? std::min(std::exp(log_odds), most_rounds) : 0;
  }

  bool restart_if_changed(std::size_t arm, ArmStatistics& statistics,
                          std::vector<Replacement>& replaced) {
    Watch& watch = arms_[arm];
    const Split split = watch.test.likeliest_split(scale_, room_);
    const double limit = threshold(statistics.count(arm));
    watch.slack = limit * (1 - 1e-3) - split.evidence;  // A thousandth is for rounding.
    watch.anchor = split.mean_of_all;
    watch.cost_of_zero = watch.cost_of_one = std::nullopt;
    if (!(split.evidence > limit * (1 + near_tie))) return false;

    const Summary& kept = watch.test.keep_from(split.block, scale_);
    statistics.reset(arm);
    for (const Atom& atom : kept.law) statistics.law(arm).add(atom.value, atom.weight);
    assign_totals(statistics, arm, kept.totals);
    replaced.push_back({arm, kept.totals.successes.head});
    if (changes_.size() == most_changes) changes_.erase(changes_.begin());
    changes_.push_back({arm, statistics.t()});
    return true;
  }

  double false_alarm_;
  WatchedScale scale_;
  std::vector<Watch> arms_;
  std::vector<Waiting> waiting_;
  std::vector<Change> changes_;
  // Room for one block, kept so that the next allocates nothing.
  std::vector<News> news_;
  ChangeTest::Room room_;
};

}  // namespace klbandits::detail
