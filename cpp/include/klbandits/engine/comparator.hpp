// Which of two arms an index rule prefers, from bounds where they suffice and else by solving.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

struct Candidate {
  enum class Effort : std::uint8_t { bracket, sharp, solved };

  Standing standing;
  IndexBounds bracket{-infinity, -infinity};
  Effort effort = Effort::bracket;
  double index = 0;  // once solved

  [[nodiscard]] bool is_solved() const { return effort == Effort::solved; }
  [[nodiscard]] double least() const { return is_solved() ? index : bracket.floor; }
  [[nodiscard]] double most() const { return is_solved() ? index : bracket.ceiling; }
};

/// Lives for one decision.
template <IndexRule Rule>
class IndexComparator {
 public:
  IndexComparator(Rule& rule, const Policy& policy, Moment now)
      : rule_(&rule), statistics_(&policy.statistics()), policy_(&policy), now_(now) {}

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  [[nodiscard]] Moment now() const { return now_; }

  [[nodiscard]] Candidate candidate(std::size_t arm) const {
    return candidate({arm, statistics_->pulls(arm)});
  }

  [[nodiscard]] Candidate candidate(Standing standing) const {
    if constexpr (BoundsIndices<Rule>) {
      return {standing, bounds_of(standing, false)};
    } else {
      const double index = checked_index(*rule_, *statistics_, standing, now_);
      return {standing, around(index, std::abs(index)), Candidate::Effort::solved, index};
    }
  }

  [[nodiscard]] Candidate sharp_candidate(std::size_t arm) const {
    if constexpr (BoundsIndices<Rule>) {
      const Standing standing{arm, statistics_->pulls(arm)};
      return {standing, bounds_of(standing, true), Candidate::Effort::sharp};
    } else {
      return candidate(arm);
    }
  }

  /// candidate(arm), which costs nothing if `other` has the same statistics.
  [[nodiscard]] Candidate same_as(Candidate other, std::size_t arm) const {
    if (!statistics_->same_statistics(other.standing.arm, arm)) return candidate(arm);
    other.standing.arm = arm;
    return other;
  }

  /// The bounds of the arms from `first` on. They are undefined for an arm with no reward.
  void bound_many(std::size_t first, const Candidate& good, std::span<IndexBounds> bounds) const {
    if constexpr (BoundsManyIndices<Rule>) {
      const Benchmark benchmark{good.standing.arm, good.bracket.floor};
      if (rule_->bracket_many(*statistics_, first, now_, benchmark, bounds)) return;
    }
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (statistics_->has_reward(first + i)) bounds[i] = candidate(first + i).bracket;
    }
  }

  /// The larger index, then the larger mean, then the order of ties.
  bool prefers(Candidate& a, Candidate& b) const {
    if (are_apart(a, b)) return a.bracket.floor > b.bracket.ceiling;
    return prefers_closely(a, b);
  }

  /// They tie now, and will for as long as both wait.
  [[nodiscard]] bool always_tie(const Candidate& a, const Candidate& b) const {
    if (are_apart(a, b)) return false;
    return (a.standing.pulls == b.standing.pulls &&
            statistics_->same_statistics(a.standing.arm, b.standing.arm)) ||
           (is_saturated(a.standing.arm) && is_saturated(b.standing.arm));
  }

  [[nodiscard]] bool is_saturated([[maybe_unused]] std::size_t arm) const {
    if constexpr (KnowsSaturation<Rule>) {
      return rule_->is_saturated(*statistics_, arm);
    } else {
      return false;
    }
  }

  /// Whether the index is at least `bar`.
  bool reaches(Candidate& candidate, double bar) const {
    while (!candidate.is_solved() && candidate.least() < bar && bar <= candidate.most()) {
      refine(candidate);
    }
    return candidate.least() >= bar;
  }

 private:
  [[nodiscard]] KLBANDITS_INLINE IndexBounds bounds_of(Standing standing, bool sharp) const {
    const IndexBounds bounds = rule_->bracket(*statistics_, standing, now_, sharp);
    if (std::isunordered(bounds.floor, bounds.ceiling)) refuse_nan_index(standing);
    return bounds;
  }

  static bool are_apart(const Candidate& a, const Candidate& b) {
    return std::max(a.bracket.floor, b.bracket.floor) >
           std::min(a.bracket.ceiling, b.bracket.ceiling);
  }

  /// Refines the wider bounds first: solving the other may take a pass over a million rewards.
  bool prefers_closely(Candidate& a, Candidate& b) const {
    const std::size_t first = a.standing.arm;
    const std::size_t second = b.standing.arm;
    if (always_tie(a, b)) return policy_->order().precedes(first, second);
    while (!a.is_solved() || !b.is_solved()) {
      const bool a_is_wider = a.most() - a.least() > b.most() - b.least();
      refine(b.is_solved() || (a_is_wider && !a.is_solved()) ? a : b);
      if (a.least() > b.most() || b.least() > a.most()) return a.least() > b.most();
    }
    return a.index != b.index ? a.index > b.index : policy_->wins_tie(first, second);
  }

  /// From a bracket to a sharp one, and from that to the index.
  void refine(Candidate& candidate) const {
    if constexpr (BoundsIndices<Rule>) {
      if (candidate.effort == Candidate::Effort::bracket) {
        candidate.bracket = bounds_of(candidate.standing, true);
        candidate.effort = Candidate::Effort::sharp;
        return;
      }
    }
    candidate.index = checked_index(*rule_, *statistics_, candidate.standing, now_);
    candidate.effort = Candidate::Effort::solved;
  }

  Rule* rule_;
  const ArmStatistics* statistics_;
  const Policy* policy_;
  Moment now_;
};

}  // namespace klbandits
