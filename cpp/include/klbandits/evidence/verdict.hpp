// Which arm is best, and is that proved? However the arms were chosen and however often one looks,
// the chance that a verdict is ever wrong is at most 1 - confidence: see docs/verdict-proof.md.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "klbandits/errors.hpp"
#include "klbandits/evidence/edge.hpp"
#include "klbandits/evidence/intervals.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits {

struct Verdict {
  /// The arm with the best mean; none before any reward.
  std::optional<std::size_t> best;
  /// Whether `best` is proved to beat every other arm, within the tolerance.
  bool decided = false;
  /// The arms not proved worse than some other, best first.
  std::vector<std::size_t> contenders;
  /// The highest confidence at which it is decided, or 0.
  double reached = 0;
};

namespace detail {

inline double checked_tolerance(double tolerance) {
  if (!(tolerance >= 0 && tolerance < infinity)) {
    refuse("tolerance", "finite, and 0 or more", tolerance);
  }
  return tolerance;
}

/// The evidence needed where the risk is divided among so many claims.
inline double threshold_of(double claims, double confidence) {
  return std::log(claims) - std::log1p(-confidence);
}

/// The inverse of threshold_of, or 0.
inline double confidence_reached(double evidence, double claims) {
  const double log_claims = std::log(claims);
  return evidence > log_claims ? -std::expm1(log_claims - evidence) : 0;
}

/// One for each arm. But removing arms can pick out any pair, and then each pair counts.
inline double claims_of(const ArmStatistics& statistics) {
  const double removed = statistics.past().removed_arms;
  const double arms = static_cast<double>(statistics.size()) + removed;
  return removed > 0 ? arms * (arms - 1) : arms;
}

/// With this much evidence beyond log(claims), the confidence reached rounds to 1.
inline constexpr double evidence_for_certainty = 38;

/// The sort key of arms: the better mean, then more rewards. Arms with no reward come last.
struct Merit {
  double mean = -infinity, count = 0;

  static Merit of(const ArmStatistics& statistics, std::size_t arm) {
    if (!statistics.has_reward(arm)) return {};
    return {statistics.rescaled_mean(arm), statistics.count(arm)};
  }

  [[nodiscard]] bool exceeds(const Merit& other) const {
    return mean != other.mean ? mean > other.mean : count > other.count;
  }
};

inline std::vector<std::size_t> best_first(const std::vector<Merit>& merits) {
  std::vector<std::size_t> arms(merits.size());
  std::iota(arms.begin(), arms.end(), 0);
  std::ranges::sort(arms, [&](std::size_t a, std::size_t b) {
    return merits[a].exceeds(merits[b]) || (a < b && !merits[b].exceeds(merits[a]));
  });
  return arms;
}

inline std::vector<std::size_t> best_first(const ArmStatistics& statistics) {
  std::vector<Merit> merits(statistics.size());
  for (std::size_t arm = 0; arm < merits.size(); ++arm) merits[arm] = Merit::of(statistics, arm);
  return best_first(merits);
}

/// Picks the arms that later ones are compared with: the eight best, then each that has a quarter
/// more rewards than any of them. So the cost of a verdict does not grow as the square of the arms.
class WitnessRule {
 public:
  /// E is halved for any witness but the leader.
  static constexpr double handicap = std::numbers::ln2;

  /// Call with the rewards of each arm in order, best first.
  bool admits(double count) {
    if (count == 0 || (admitted_ >= 8 && count <= 1.25 * most_rewards_)) return false;
    ++admitted_;
    most_rewards_ = std::max(most_rewards_, count);
    return true;
  }

 private:
  std::size_t admitted_ = 0;
  double most_rewards_ = 0;
};

class Witnesses {
 public:
  Witnesses(const StandardUnits& units, const ArmStatistics& statistics)
      : units_(&units), statistics_(&statistics) {}

  /// Call on each arm in order, best first.
  void consider(std::size_t arm) {
    if (!rule_.admits(statistics_->count(arm))) return;
    factors_.emplace_back(*units_, *statistics_, arm, Role::better);
  }

  [[nodiscard]] const Factors& leader() const { return factors_.front(); }

  /// The strongest evidence against `rival`, given the leader's.
  [[nodiscard]] double against(const Factors& rival, double strongest, double floor,
                               double cap) const {
    constexpr double half = WitnessRule::handicap;
    for (std::size_t i = 1; i < factors_.size() && strongest < cap; ++i) {
      const Edge edge(*units_, factors_[i], rival, 0);
      const double least = edge.least(std::max(floor, strongest) + half, cap + 2 * half).value;
      strongest = std::max(strongest, least - half);
    }
    return strongest;
  }

 private:
  const StandardUnits* units_;
  const ArmStatistics* statistics_;
  std::vector<Factors> factors_;
  WitnessRule rule_;
};

/// The evidence that eliminates an arm: threshold + log c, for the smallest c that leaves at most c
/// arms. `against` has an entry for every arm.
inline double threshold_to_leave(std::vector<double> against, double threshold) {
  std::ranges::sort(against);
  std::size_t left = 1;
  const auto needed = [&] { return threshold + std::log(static_cast<double>(left)); };
  while (left < against.size() && against[left] < needed()) ++left;
  return needed();
}

/// The verdict on arms that are in order, best first. `against` has the evidence against each, and
/// `weakest` is the leader's least against another, with the slack of the tolerance.
inline Verdict conclude(const std::vector<std::size_t>& order, std::vector<double> against,
                        double weakest, double claims, double confidence, double slack) {
  Verdict result{order[0], false, {}, confidence_reached(weakest, claims)};
  result.decided = result.reached >= confidence;
  // Rounding must not leave a decided verdict with a second contender.
  if (slack == 0 && result.decided) std::fill(against.begin() + 1, against.end(), infinity);
  const double needed = threshold_to_leave(against, threshold_of(claims, confidence));
  for (std::size_t place = 0; place < order.size(); ++place) {
    if (against[place] < needed) result.contenders.push_back(order[place]);
  }
  return result;
}

/// The smallest sufficient whole number from `least` up, to four digits; infinite beyond 2^53.
template <class Suffices>
double least_sufficient(double least, const Suffices& suffices) {
  double enough = least;
  while (!suffices(enough)) {
    least = std::exchange(enough, 2 * enough + 1);
    if (enough > most_rounds) return infinity;
  }
  while (enough - least > std::max(1.0, 1e-4 * enough)) {
    const double middle = std::floor((least + enough) / 2);
    (suffices(middle) ? enough : least) = middle;
  }
  return enough;
}

}  // namespace detail

/// The arm with the best mean. Ties go to the one with more rewards, then to the earlier.
inline std::optional<std::size_t> best_arm(const ArmStatistics& statistics) {
  std::size_t best = 0;
  detail::Merit highest;
  for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
    if (const auto merit = detail::Merit::of(statistics, arm); merit.exceeds(highest)) {
      best = arm;
      highest = merit;
    }
  }
  return highest.count > 0 ? std::optional(best) : std::nullopt;
}

/// `tolerance` is in reward units. It assumes that the arms do not drift, and no reward has a
/// weight.
inline Verdict verdict(const ArmStatistics& statistics, double confidence = 0.95,
                       double tolerance = 0) {
  using detail::Edge, detail::Factors;
  const std::size_t arms = statistics.size();
  const double claims = detail::claims_of(statistics);
  const double threshold = detail::threshold_of(claims, detail::checked_confidence(confidence));
  const detail::StandardUnits units(statistics.model());
  const double slack = detail::checked_tolerance(tolerance) / units.unit;
  const std::vector<std::size_t> order = detail::best_first(statistics);
  if (!statistics.has_reward(order[0])) return {std::nullopt, false, order, 0};

  const double log_claims = std::log(claims);
  const double surely_out = threshold + std::log(static_cast<double>(arms));
  double weakest = log_claims + detail::evidence_for_certainty;
  std::vector<double> against(arms, -infinity);
  detail::Witnesses witnesses(units, statistics);
  for (std::size_t place = 1; place < arms; ++place) {
    witnesses.consider(order[place - 1]);
    const Factors rival(units, statistics, order[place], detail::Role::worse);
    const bool can_weaken = weakest > log_claims;
    const bool serves_both = can_weaken && slack == 0;
    const Edge edge(units, witnesses.leader(), rival, 0);
    const double plain = serves_both ? edge.least(log_claims, std::max(weakest, surely_out)).value
                                     : edge.least(threshold, surely_out).value;
    if (serves_both) {
      weakest = std::min(weakest, plain);
    } else if (can_weaken) {
      weakest = Edge(units, witnesses.leader(), rival, slack).least(log_claims, weakest).value;
    }
    against[place] = witnesses.against(rival, plain, threshold, surely_out);
  }
  return detail::conclude(order, std::move(against), weakest, claims, confidence, slack);
}

/// The further rewards that a verdict will take if the empirical laws stay as they are, split
/// evenly between the best arm and those that it has not beaten. Infinite if no number suffices.
inline double rewards_to_verdict(const ArmStatistics& statistics, double confidence = 0.95,
                                 double tolerance = 0) {
  using detail::Factors;
  const double threshold =
      detail::threshold_of(detail::claims_of(statistics), detail::checked_confidence(confidence));
  const detail::StandardUnits units(statistics.model());
  const double slack = detail::checked_tolerance(tolerance) / units.unit;
  const std::optional<std::size_t> best = best_arm(statistics);
  if (!best) return infinity;

  const Factors leader(units, statistics, *best, detail::Role::better);
  double each = 0, racing = 1;
  for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
    if (arm == *best) continue;
    const Factors rival(units, statistics, arm, detail::Role::worse);
    const auto suffices = [&](double more) {
      Factors a = leader, b = rival;
      a.count *= 1 + more / statistics.count(*best);
      if (b.count > 0) b.count *= 1 + more / statistics.count(arm);
      return detail::Edge(units, a, b, slack).least(threshold, threshold).value >= threshold;
    };
    if (suffices(0)) continue;
    if (rival.count == 0 || statistics.has_only_zeros(*best)) return infinity;
    racing += 1;
    each = detail::least_sufficient(each, suffices);
    if (each == infinity) break;
  }
  return each * racing;
}

}  // namespace klbandits
