// Finds the best arm on offer in one pass, from the bounds that each arm had when last looked at.
// For a few arms, or a part of many, that is cheaper than keeping a tree in order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/engine/comparator.hpp"
#include "klbandits/engine/shortlist.hpp"

namespace klbandits {

template <IndexRule Rule>
class LineContest {
 public:
  void clear() { lines_.clear(); }

  void void_line(std::size_t arm) {
    if (lines_.empty()) return;
    lines_[arm].expiry = -infinity;
    shortlist_.note_change(arm);
    if (arm == leader_) return;
    if (arm != voided_ && voided_ != no_arm) expiry_ = -infinity;
    voided_ = arm;
  }

  /// The eligible arm that goes first or, if all have a reward, the best of them.
  Candidate run(const Policy& policy, const Offer& offer, const IndexComparator<Rule>& comparator) {
    prepare(policy);
    const ArmStatistics& statistics = policy.statistics();
    const double drive = comparator.now().drive;
    if (offer.is_everything() && drive <= expiry_ && renew(policy, leader_, comparator)) {
      if (voided_ == no_arm && keeps_lead(drive) && !is_passed_over(statistics, leader_)) {
        return from_line(statistics, leader_, drive);
      }
      if (voided_ == no_arm || renew(policy, voided_, comparator)) {
        const Ranking ranking = rank_all(drive);
        if (!is_passed_over(statistics, ranking.top))
          return best_of(policy, ranking, offer, comparator);
      }
    }
    const bool is_long = lines_last_ && offer.among().size() >= detail::Shortlist::least_offer;
    return is_long ? run_by_shortlist(policy, offer, comparator)
                   : run_in_full(policy, offer, comparator);
  }

  /// After `run` on every arm: a bar a share of the way from the rivals up to `floor`, and the last
  /// drive at which none of them is above it. Nothing if a rival came close.
  [[nodiscard]] std::optional<Rivals> rivals(std::size_t leader, double floor, double share) const {
    if (!(runner_up_ < floor)) return std::nullopt;
    if (runner_up_ == -infinity) return Rivals{runner_up_, expiry_};
    return rivals_rising(runner_up_, share * (floor - runner_up_), leader);
  }

  /// The same at any time. If `sharply`, the highest line is first made as tight as it can be.
  KLBANDITS_OUTLINE Rivals exact_rivals(std::size_t leader, double floor, double share,
                                        const IndexComparator<Rule>& comparator, bool sharply) {
    const double drive = comparator.now().drive;
    Ranking ranking = rank_besides(leader, drive);
    if (sharply && ranking.top != no_arm) {
      keep(comparator.sharp_candidate(ranking.top), drive);
      ranking = rank_besides(leader, drive);
    }
    const double headroom = ranking.highest > -infinity ? floor - ranking.highest : 0;
    return rivals_rising(ranking.highest, share * std::max(headroom, 0.0), leader);
  }

  /// Whether the index of an arm with a reward is at least `bar`.
  bool reaches(const Policy& policy, std::size_t arm, double bar,
               const IndexComparator<Rule>& comparator) {
    prepare(policy);
    const double drive = comparator.now().drive;
    if (lines_[arm].is_valid(drive) && lines_[arm].at(drive) < bar) return false;
    Candidate candidate = comparator.candidate(arm);
    const bool does = comparator.reaches(candidate, bar);
    keep(candidate, drive);
    return does;
  }

 private:
  using Line = detail::CeilingLine;

  struct Ranking {
    std::size_t untried = no_arm;
    std::size_t top = no_arm;
    double highest = -infinity;
    double second = -infinity;
    double steepest = 0;

    KLBANDITS_INLINE void add(std::size_t arm, const Line& line, double drive) {
      const double height = line.at(drive);
      second = detail::larger(second, detail::smaller(height, highest));
      highest = detail::larger(height, highest);
      top += (arm - top) * static_cast<std::size_t>(height >= highest);  // with no branch
      steepest = detail::larger(steepest, line.slope);
    }
  };

  void prepare(const Policy& policy) {
    if (!lines_.empty()) return;
    lines_.resize(policy.statistics().size());
    expiry_ = -infinity;
    voided_ = no_arm;
    shortlist_.clear();
    lines_last_ = policy.options().discount() == nullptr;
  }

  /// The lines besides the leader's are at most `start`. They stay under the bar until one reaches
  /// it or expires, and under the chord to there, since the highest of some lines is convex.
  [[nodiscard]] Rivals rivals_rising(double start, double rise, std::size_t leader) const {
    const double bar = start + rise;
    double expiry = infinity;
    const auto visit = [&](std::span<const Line> lines) {
      for (const Line& line : lines) {
        // A line that is flat at the bar gives NaN, which is ignored.
        const double crossing = line.drive + (bar - line.ceiling) / line.slope;
        expiry = detail::smaller(detail::smaller(crossing, line.expiry), expiry);
      }
    };
    visit(std::span(lines_).first(leader));
    visit(std::span(lines_).subspan(leader + 1));
    return {bar, expiry, start};
  }

  /// Whether the leader's floor is well above all that the other lines can have risen to.
  bool keeps_lead(double drive) {
    const double rise = steepest_ * detail::larger(drive - ranked_at_, 0);
    const Line& line = lines_[leader_];
    if (!(line.drive == drive && 4 * rise < line.floor - second_)) return false;
    runner_up_ = second_ + rise;
    return true;
  }

  /// Needs every line to be valid.
  Ranking rank_all(double drive) {
    Ranking ranking;
    const std::span<const Line> lines = lines_;
    for (std::size_t arm = 0; arm < lines.size(); ++arm) ranking.add(arm, lines[arm], drive);
    leader_ = ranking.top;
    voided_ = no_arm;
    second_ = ranking.second;
    steepest_ = ranking.steepest;
    ranked_at_ = drive;
    return ranking;
  }

  KLBANDITS_OUTLINE Candidate run_by_shortlist(const Policy& policy, const Offer& offer,
                                               const IndexComparator<Rule>& comparator) {
    const double drive = comparator.now().drive;
    if (const Positions few = shortlist_.arms_for(offer.among(), policy.statistics());
        !few.empty()) {
      std::vector<std::size_t> room;
      const Candidate best = run_in_full(policy, {policy.statistics(), few, room}, comparator);
      if (shortlist_.are_others_below(best.bracket.floor, drive)) return best;
    }
    const Candidate best = run_in_full(policy, offer, comparator);
    shortlist_.renew(lines_, drive);
    return best;
  }

  KLBANDITS_OUTLINE Candidate run_in_full(const Policy& policy, const Offer& offer,
                                          const IndexComparator<Rule>& comparator) {
    const Ranking ranking = rank(policy, offer, comparator);
    if (ranking.untried != no_arm) return {{ranking.untried}};
    return best_of(policy, ranking, offer, comparator);
  }

  Ranking rank(const Policy& policy, const Offer& offer, const IndexComparator<Rule>& comparator) {
    const double drive = comparator.now().drive;
    const std::span<const Line> lines = lines_;
    Ranking ranking;
    const auto enter = [&](std::size_t arm) {
      if (renew(policy, arm, comparator)) {
        if (!(lines[arm].at(drive) < ranking.second)) ranking.add(arm, lines[arm], drive);
      } else if (ranking.untried == no_arm || policy.is_less_busy(arm, ranking.untried)) {
        ranking.untried = arm;
      }
    };
    offer.for_each_eligible(enter);
    if (offer.is_everything()) {
      expiry_ = std::ranges::min(lines, {}, &Line::expiry).expiry;
      if (drive <= expiry_) {
        rank_all(drive);
      } else {
        expiry_ = -infinity;
      }
    }
    return ranking;
  }

  /// The arm with the highest line, if its floor shows that it has won.
  KLBANDITS_INLINE Candidate best_of(const Policy& policy, const Ranking& ranking,
                                     const Offer& offer, const IndexComparator<Rule>& comparator) {
    const double drive = comparator.now().drive;
    runner_up_ = ranking.second;
    // A floor holds while the drive has not fallen, and is good enough while it loses little.
    const Line& line = lines_[ranking.top];
    const bool is_fresh = line.drive == drive && line.is_valid(drive);
    if (drive >= line.drive && line.floor > ranking.second &&
        (is_fresh || 4 * (ranking.highest - line.floor) < ranking.highest - ranking.second)) {
      return from_line(policy.statistics(), ranking.top, drive);
    }
    const Candidate best = look_at(ranking.top, comparator);
    return best.bracket.floor > ranking.second ? best : run_closely(best, offer, comparator);
  }

  [[nodiscard]] Candidate from_line(const ArmStatistics& statistics, std::size_t arm,
                                    double drive) const {
    return {{arm, statistics.pulls(arm)},
            {lines_[arm].floor, lines_[arm].at(drive), lines_[arm].slope}};
  }

  [[nodiscard]] Ranking rank_besides(std::size_t leader, double drive) const {
    Ranking ranking;
    for (std::size_t arm = 0; arm < lines_.size(); ++arm) {
      if (arm == leader) continue;
      ranking.add(arm, lines_[arm].is_valid(drive) ? lines_[arm] : Line{0, infinity}, drive);
    }
    return ranking;
  }

  /// Makes the arm's line valid. Returns false if it has no reward.
  bool renew(const Policy& policy, std::size_t arm, const IndexComparator<Rule>& comparator) {
    if (lines_[arm].is_valid(comparator.now().drive)) return true;
    if (!policy.statistics().has_reward(arm)) return false;
    look_at(arm, comparator);
    return true;
  }

  KLBANDITS_OUTLINE Candidate look_at(std::size_t arm, const IndexComparator<Rule>& comparator) {
    const Candidate candidate = comparator.candidate(arm);
    keep(candidate, comparator.now().drive);
    return candidate;
  }

  void keep(const Candidate& candidate, double drive) {
    const IndexBounds& bounds = candidate.bracket;
    const bool has_slope = bounds.slope < infinity;
    const double expiry = lines_last_ && has_slope ? drive + bounds.reach : -infinity;
    const double slope = has_slope ? bounds.slope : 0;
    lines_[candidate.standing.arm] = {bounds.floor, bounds.ceiling, slope, drive, expiry};
    expiry_ = detail::smaller(expiry, expiry_);
    if (candidate.standing.arm != leader_) second_ = infinity;
  }

  /// Compares `best` with each arm whose line reaches it. Every line is as of this decision.
  KLBANDITS_OUTLINE Candidate run_closely(Candidate best, const Offer& offer,
                                          const IndexComparator<Rule>& comparator) {
    const double drive = comparator.now().drive;
    const std::size_t first = best.standing.arm;
    offer.for_each_eligible([&](std::size_t arm) {
      if (arm == first || lines_[arm].at(drive) < best.bracket.floor) return;
      Candidate rival = comparator.same_as(best, arm);
      if (comparator.prefers(rival, best)) std::swap(best, rival);
      keep(rival, drive);
    });
    keep(best, drive);
    runner_up_ = infinity;
    return best;
  }

  std::vector<Line> lines_;
  detail::Shortlist shortlist_;
  // Every line but those of `leader_` and `voided_` is valid up to this drive.
  double expiry_ = -infinity;
  std::size_t leader_ = no_arm;
  std::size_t voided_ = no_arm;
  // From the last rank_all: the highest line but the leader's, and the steepest of all.
  double second_ = infinity;
  double steepest_ = 0;
  double ranked_at_ = 0;
  double runner_up_ = infinity;  // at least every line but the last winner's
  bool lines_last_ = true;       // A discount moves every index in every round.
};

}  // namespace klbandits
