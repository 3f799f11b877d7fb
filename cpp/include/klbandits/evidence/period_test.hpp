// The test by period. It compares arms only within periods, so its verdicts hold whatever the
// shares and the base rate do from one period to the next: see docs/verdict-proof.md.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/evidence/difference.hpp"
#include "klbandits/evidence/period_table.hpp"
#include "klbandits/evidence/shared_periods.hpp"
#include "klbandits/evidence/verdict.hpp"

namespace klbandits {

/// One mean minus another by period, in reward units. For arms that share no period it is NaN, with
/// infinite variances.
struct Estimate {
  double difference = 0;
  /// Its variance is the sum of these, which come from the noise of each arm.
  double variance_from_arm = 0, variance_from_other = 0;
};

/// Follows a table, which must outlive it. Ask again after adding periods: it reads only the new
/// ones. A tolerance is in reward units, and less than the width of the bounds. Nothing is locked.
class PeriodTest {
 public:
  explicit PeriodTest(const PeriodTable& table) : table_(&table) {}
  explicit PeriodTest(PeriodTable&&) = delete;

  /// The winner of one knockout pass over the arms; none before any reward.
  std::optional<std::size_t> leader() {
    std::optional<std::size_t> best;
    for (std::size_t arm = 0; arm < table_->arms(); ++arm) {
      if (table_->count(arm) > 0 && (!best || displaces(arm, *best))) best = arm;
    }
    return best;
  }

  Verdict verdict(double confidence = 0.95, double tolerance = 0) {
    const double threshold = threshold_for(confidence), slack = slack_for(tolerance);
    const std::optional<std::size_t> best = leader();
    const std::vector<std::size_t> order = best_first(best);
    if (!best) return {std::nullopt, false, order, 0};

    const auto arms = static_cast<double>(order.size());
    const double surely_out = threshold + std::log(arms);
    double weakest = infinity;
    std::vector<double> against(order.size(), -infinity);
    detail::WitnessRule rule;
    std::vector<std::size_t> witnesses;
    for (std::size_t place = 1; place < order.size(); ++place) {
      if (rule.admits(table_->count(order[place - 1]))) witnesses.push_back(order[place - 1]);
      const PairEvidence& by_leader = evidence(*best, order[place]);
      double strongest = by_leader.log_evidence(0);
      weakest = std::min(weakest, slack == 0 ? strongest : by_leader.log_evidence(-slack));
      for (std::size_t i = 1; i < witnesses.size() && strongest < surely_out; ++i) {
        const double found = evidence(witnesses[i], order[place]).log_evidence(0);
        strongest = std::max(strongest, found - detail::WitnessRule::handicap);
      }
      against[place] = strongest;
    }
    return detail::conclude(order, std::move(against), weakest, arms, confidence, slack);
  }

  /// The leader, and then the arms that it is not proved to beat within the tolerance, in their
  /// order. The leader is alone when the verdict is decided. Before any reward it is every arm.
  std::vector<std::size_t> unbeaten(double confidence = 0.95, double tolerance = 0) {
    const double slack = slack_for(tolerance), arms = static_cast<double>(table_->arms());
    detail::checked_confidence(confidence);
    const std::size_t best = leader().value_or(0);
    std::vector<std::size_t> left{best};
    for (std::size_t arm = 0; arm < table_->arms(); ++arm) {
      if (arm == best) continue;
      const double found = evidence(best, arm).log_evidence(-slack);
      if (detail::confidence_reached(found, arms) < confidence) left.push_back(arm);
    }
    return left;
  }

  /// The average over the shared periods of the mean of `arm` minus that of `other`.
  Estimate estimate(std::size_t arm, std::size_t other) {
    table_->check_arm(std::max(arm, other));
    if (arm == other) return {};
    const detail::PairAverages& pair = averages_.of(*table_, arm, other);
    if (pair.is_empty()) return {unknown, infinity, infinity};
    const double width = table_->width();
    return {width * pair.lead(), width * width * pair.first().variance_of_mean(),
            width * width * pair.second().variance_of_mean()};
  }

  /// That estimate, with an interval that ever misses with chance at most 1 - confidence.
  Difference difference(std::size_t arm, std::size_t other, double confidence = 0.95) {
    const double threshold = threshold_of_pair(arm, other, confidence);
    if (arm == other) return {};
    return difference_of(averages_.of(*table_, arm, other), bets_.of(*table_, arm, other),
                         bets_.of(*table_, other, arm), threshold);
  }

  /// `difference` as it stood after each period.
  [[nodiscard]] std::vector<Difference> differences_over_time(std::size_t arm, std::size_t other,
                                                              double confidence = 0.95) const {
    const double threshold = threshold_of_pair(arm, other, confidence);
    std::vector<Difference> path(table_->periods());
    if (arm == other) return path;
    detail::SharedPeriods place;
    detail::PairAverages averages;
    detail::CentredBets above, below;
    const auto add = [&](const Moments& a, const Moments& b) {
      averages.add(a, b);
      above.add(a, b);
      below.add(b, a);
    };
    for (std::size_t period = 0; period < path.size(); ++period) {
      note_work(1);
      place.advance(rows_before(arm, period + 1), rows_before(other, period + 1), add);
      path[period] = difference_of(averages, above, below, threshold);
    }
    return path;
  }

  /// The further periods that a verdict will take if each pair's estimate is true, and it goes on
  /// sharing the traffic that it did over the last seven. Infinite if no number suffices.
  double periods_to_verdict(double confidence = 0.95, double tolerance = 0) {
    const double threshold = threshold_for(confidence), slack = slack_for(tolerance);
    const std::vector<std::size_t> left = unbeaten(confidence, tolerance);
    if (table_->count(left.front()) == 0) return infinity;
    double periods = 0;
    for (std::size_t place = 1; place < left.size() && periods < infinity; ++place) {
      const auto [high, low] = facing(left.front(), left[place]);
      const detail::PairAverages& pair = averages_.of(*table_, high, low);
      const auto [first, second] = recent_traffic(high, low);
      if (first == 0 || pair.lead() + slack <= 0) return infinity;
      const Moments a = pair.first().more(first), b = pair.second().more(second);
      PairEvidence next;
      next.add(a, b, detail::CentredBets::pooled_mean(a, b), first, second);
      periods = detail::least_sufficient(std::max(periods, 1.0), [&](double more) {
        PairEvidence later = evidence(left.front(), left[place]);
        later.repeat(next, more);
        return later.log_evidence(-slack) >= threshold;
      });
    }
    return periods;
  }

 private:
  using Rows = std::span<const PeriodTable::Row>;

  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  /// A week of days, so that a weekend does not pass for the usual traffic.
  static constexpr std::size_t recent_periods = 7;

  [[nodiscard]] double threshold_for(double confidence) const {
    return detail::threshold_of(static_cast<double>(table_->arms()),
                                detail::checked_confidence(confidence));
  }

  [[nodiscard]] double threshold_of_pair(std::size_t arm, std::size_t other,
                                         double confidence) const {
    table_->check_arm(std::max(arm, other));
    return detail::threshold_of(2, detail::checked_confidence(confidence));
  }

  [[nodiscard]] double slack_for(double tolerance) const {
    if (detail::checked_tolerance(tolerance) >= table_->width()) {
      refuse("tolerance", "below the width of the bounds, " + to_text(table_->width()), tolerance);
    }
    return tolerance / table_->width();
  }

  /// The one whose mean is the higher if `better` is better, and the other.
  [[nodiscard]] std::pair<std::size_t, std::size_t> facing(std::size_t better,
                                                           std::size_t worse) const {
    const bool maximises = table_->direction() == Direction::maximize;
    return {maximises ? better : worse, maximises ? worse : better};
  }

  const PairEvidence& evidence(std::size_t better, std::size_t worse) {
    const auto [high, low] = facing(better, worse);
    return bets_.of(*table_, high, low).evidence();
  }

  /// Its `lead` is positive if `better` looks better.
  const detail::PairAverages& averages(std::size_t better, std::size_t worse) {
    const auto [high, low] = facing(better, worse);
    return averages_.of(*table_, high, low);
  }

  /// With no estimate or a tie, the arm that ran last leads, since it can still meet the others.
  bool displaces(std::size_t arm, std::size_t holder) {
    if (const double lead = averages(holder, arm).lead(); lead != 0) return lead < 0;
    const auto standing = [&](std::size_t one) {
      return std::pair(table_->rows(one).back().period, table_->count(one));
    };
    return standing(arm) > standing(holder);
  }

  /// By their estimates against the leader. Those that have none come last.
  std::vector<std::size_t> best_first(std::optional<std::size_t> best) {
    std::vector<detail::Merit> merits(table_->arms());
    for (std::size_t arm = 0; best && arm < merits.size(); ++arm) {
      merits[arm].count = table_->count(arm);
      if (arm == *best) {
        merits[arm].mean = infinity;
      } else if (const detail::PairAverages& pair = averages(*best, arm); !pair.is_empty()) {
        merits[arm].mean = -pair.lead();
      }
    }
    return detail::best_first(merits);
  }

  [[nodiscard]] Difference difference_of(const detail::PairAverages& pair,
                                         const detail::CentredBets& above,
                                         const detail::CentredBets& below, double threshold) const {
    const double width = table_->width();
    return detail::holding(pair.is_empty() ? unknown : width * pair.lead(),
                           width * above.evidence().proved_lead(threshold),
                           0 - width * below.evidence().proved_lead(threshold));
  }

  [[nodiscard]] Rows rows_before(std::size_t arm, std::size_t period) const {
    const Rows rows = table_->rows(arm);
    return {rows.begin(), std::ranges::lower_bound(rows, period, {}, &PeriodTable::Row::period)};
  }

  /// Each arm's rewards in the recent periods that the two shared, per recent period.
  [[nodiscard]] std::pair<double, double> recent_traffic(std::size_t one, std::size_t other) const {
    const std::size_t recent = std::min(recent_periods, table_->periods());
    const std::size_t start = table_->periods() - recent;
    detail::SharedPeriods place{rows_before(one, start).size(), rows_before(other, start).size()};
    std::pair<double, double> traffic;
    place.advance(table_->rows(one), table_->rows(other), [&](const Moments& a, const Moments& b) {
      traffic.first += a.count / static_cast<double>(recent);
      traffic.second += b.count / static_cast<double>(recent);
    });
    return traffic;
  }

  const PeriodTable* table_;
  detail::PairCache<detail::PairAverages> averages_;
  detail::PairCache<detail::CentredBets> bets_;
};

}  // namespace klbandits
