// KL-UCB: the largest q with N d(mean, q) <= f (Maillard, Munos & Stoltz 2011; Cappe et al. 2013).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "klbandits/divergence/family.hpp"
#include "klbandits/engine/index_policy.hpp"
#include "klbandits/policies/bernoulli_brackets.hpp"
#include "klbandits/policies/family_brackets.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

class KlUcbRule : public OptimisticRule {
 public:
  static constexpr bool rises_with_rewards = true;

  explicit KlUcbRule(const Family& family = {}, std::optional<Bounds> bounds = {},
                     Exploration exploration = Exploration::log())
      : OptimisticRule(RewardModel::of_family(family, bounds), std::move(exploration)) {}

  [[nodiscard]] PolicySpec spec() const {
    return exploration().added_to(spec_with_family("KLUCB", model()));
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    return statistics.model().rescaled_family().upper(
        statistics.rescaled_mean(standing.arm),
        budget(statistics, standing, now).value / standing.pulls);
  }

  [[nodiscard]] std::optional<CoinFormula> coin_formula(const ArmStatistics& statistics) const {
    if (!statistics.model().spans_unit_interval()) return std::nullopt;
    return OptimisticFormula{KlFormula{}, &exploration()};
  }

  void reset(const ArmStatistics& statistics) {
    const OrientedFamily family = statistics.model().rescaled_family();
    highest_ = family.highest();
    is_bernoulli_ = statistics.model().spans_unit_interval();
    is_convex_ = family.convex();
    if (is_bernoulli_) {
      of_bernoulli_.reset(statistics.size());
    } else {
      of_family_.reset(family, statistics.size());
    }
  }

  [[nodiscard]] bool is_saturated(const ArmStatistics& statistics, std::size_t arm) const {
    return statistics.rescaled_mean(arm) == highest_;
  }

  KLBANDITS_INLINE IndexBounds bracket(const ArmStatistics& statistics, Standing standing,
                                       Moment now, bool sharp) {
    const double mean = statistics.rescaled_mean(standing.arm);
    const Budget f = budget(statistics, standing, now);
    if (is_bernoulli_)
      return per_unit_of_drive(of_bernoulli_.bracket(standing, mean, f.value, sharp), f);
    const OrientedFamily family = statistics.model().rescaled_family();
    return per_unit_of_drive(of_family_.bracket(family, standing, mean, f.value, sharp), f);
  }

  bool bracket_many(const ArmStatistics& statistics, std::size_t first, Moment now, Benchmark good,
                    std::span<IndexBounds> bounds) const {
    if (!is_bernoulli_ || !exploration().is_of_time_alone()) return false;
    detail::BernoulliBrackets::bracket_many(statistics, first, now.drive, good, bounds);
    return true;
  }

  [[nodiscard]] LeadCertificate certify_lead(const ArmStatistics& statistics, Standing standing,
                                             Moment now, const IndexBounds& bracket, Rivals rivals,
                                             double wanted) const {
    if (is_convex_) {
      return OptimisticRule::certify_lead(statistics, standing, now, bracket, rivals, wanted);
    }
    const RewardModel& model = statistics.model();
    const OrientedFamily family = model.rescaled_family();
    // Without convexity: while the mean stays above `least`, the index stays above the bar for as
    // long as (N + m) d(least, bar) <= f - decay m / N.
    const double mean = statistics.rescaled_mean(standing.arm);
    const double rounding =
        rounding_of_certificate(model, std::abs(mean) + std::abs(bracket.floor - mean));
    const double bar = rivals.bar + rounding;
    if (!(bracket.floor > bar && bracket.floor < highest_)) return {};
    const double ratio = family.variance_at(mean) / family.variance_at(bracket.floor);
    const double room = std::sqrt(std::min(1.0, ratio)) * (bracket.floor - bar) / 2;
    const double least = std::max(family.lowest(), mean - room);
    const double cost = least < bar ? family.divergence(least, bar) * (1 + margin) : 0;
    const Budget f = budget(statistics, standing, now);
    const double pulls = (f.value - standing.pulls * cost) / (cost + f.decay / standing.pulls);
    if (!(pulls >= 1)) return {};
    return until_expiry(make_certificate(model, standing.pulls * (mean - least), least,
                                         std::min(wanted, pulls * (1 - 1e-6))),
                        now, rivals);
  }

  /// The Bernoulli index is concave, and 0 where the mean and the level are. So while both keep a
  /// share of their values, the index keeps that share of its own. They do while the count and N
  /// are at most their values over that share, since neither the sum nor the drive falls.
  [[nodiscard]] PendingLead certify_pending_lead(const ArmStatistics& statistics, Standing standing,
                                                 Moment now, const IndexBounds& bracket,
                                                 Rivals rivals) const {
    if (!is_bernoulli_ || !exploration().is_of_time_alone()) return {};
    const double share = rivals.bar / bracket.floor * (1 + margin);
    if (!(rivals.bar > 0 && rivals.bar < bracket.floor)) return {};
    const double most_pulls = standing.pulls / share;
    return {statistics.count(standing.arm) / share, most_pulls, now.t,
            now.t + exploration().rounds_until(now, rivals.expiry, most_pulls - standing.pulls)};
  }

 private:
  double highest_ = 1;
  bool is_bernoulli_ = true;
  bool is_convex_ = true;
  detail::BernoulliBrackets of_bernoulli_;
  detail::FamilyBrackets of_family_;
};

static_assert(BoundsIndices<KlUcbRule> && CertifiesLeads<KlUcbRule> && KnowsSaturation<KlUcbRule> &&
              CertifiesPendingLeads<KlUcbRule> && FollowsFading<KlUcbRule> &&
              BoundsManyIndices<KlUcbRule> && HasCoinFormula<KlUcbRule>);

using KlUcb = IndexPolicy<KlUcbRule>;

}  // namespace klbandits
