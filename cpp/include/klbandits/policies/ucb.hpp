// Indices with a closed form: UCB, UCB1, MOSS and UCB-V, for rewards rescaled to [0, 1].
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "klbandits/engine/index_policy.hpp"
#include "klbandits/engine/sweeping_policy.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

/// mean + sqrt(weight f / N). It is the Gaussian KL index, so the shared certificate holds.
class UcbRule : public OptimisticRule {
 public:
  explicit UcbRule(Bounds bounds = {}, Exploration exploration = Exploration::log())
      : UcbRule(RewardModel::bounded(bounds), std::move(exploration), 0.5) {}

  /// Auer, Cesa-Bianchi & Fischer 2002.
  static UcbRule ucb1(Bounds bounds = {}) {
    return {RewardModel::bounded(bounds), Exploration::log(), ucb1_weight};
  }

  /// Audibert & Bubeck 2010. Without a horizon, t stands for it.
  static UcbRule moss(Bounds bounds = {}, std::optional<double> horizon = {}) {
    return {RewardModel::bounded(bounds),
            horizon ? Exploration::minimax(*horizon) : Exploration::minimax(), moss_weight};
  }

  [[nodiscard]] PolicySpec spec() const {
    if (weight_ == ucb1_weight) return spec_of("UCB1", model());
    if (weight_ == moss_weight)
      return spec_of("MOSS", model()).with("horizon", exploration().horizon());
    return exploration().added_to(spec_of("UCB", model()));
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    return statistics.rescaled_mean(standing.arm) +
           bonus(budget(statistics, standing, now), standing);
  }

  /// The bonus is concave in f, so its tangent is a ceiling.
  [[nodiscard]] IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now,
                                    bool /*sharp*/) const {
    const Budget f = budget(statistics, standing, now);
    const double extra = bonus(f, standing);
    const double value = statistics.rescaled_mean(standing.arm) + extra;
    return per_unit_of_drive(around(value, value, extra / (2 * f.value), infinity), f);
  }

  [[nodiscard]] bool has_lines() const { return exploration().is_of_time_alone(); }

  [[nodiscard]] IndexLine line(const ArmStatistics& statistics, std::size_t arm) const {
    return {statistics.rescaled_mean(arm), std::sqrt(weight_ / statistics.pulls(arm))};
  }

 protected:
  UcbRule(const RewardModel& model, Exploration exploration, double weight)
      : OptimisticRule(model, std::move(exploration)), weight_(weight) {}

 private:
  static constexpr double ucb1_weight = 2;
  static constexpr double moss_weight = 1;

  [[nodiscard]] double bonus(const Budget& f, Standing standing) const {
    return std::sqrt(weight_ * f.value / standing.pulls);
  }

  double weight_;
};

/// mean + sqrt(2 V log t / N) + 3 log t / N (Audibert, Munos & Szepesvari 2009).
///
/// N times the index is the sum of the rewards, plus a term that rises with t and with the sum of
/// squared deviations. No reward lowers that sum, so the shared certificate always holds.
class UcbVarianceRule : public OptimisticRule {
 public:
  explicit UcbVarianceRule(Bounds bounds = {})
      : OptimisticRule(RewardModel::bounded(bounds, Keeps::variance), Exploration::log()) {}

  [[nodiscard]] PolicySpec spec() const { return spec_of("UCBV", model()); }

  void reset(const ArmStatistics& statistics) {
    variances_.resize(statistics.size());
    for (std::size_t arm = 0; arm < statistics.size(); ++arm) changed(statistics, arm);
  }

  void changed(const ArmStatistics& statistics, std::size_t arm) {
    if (statistics.has_reward(arm)) variances_[arm] = statistics.rescaled_variance(arm);
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    return terms(statistics, standing, now).sum();
  }

  [[nodiscard]] IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now,
                                    bool /*sharp*/) const {
    const Terms parts = terms(statistics, standing, now);
    const double slope = (parts.spread / 2 + parts.range) / now.drive;
    return per_unit_of_drive(around(parts.sum(), parts.sum(), slope, infinity),
                             budget(statistics, standing, now));
  }

 private:
  struct Terms {
    double mean;
    double spread;
    double range;
    [[nodiscard]] double sum() const { return mean + spread + range; }
  };

  [[nodiscard]] Terms terms(const ArmStatistics& statistics, Standing standing, Moment now) const {
    const double level = now.drive / standing.pulls;
    return {statistics.rescaled_mean(standing.arm), std::sqrt(2 * variances_[standing.arm] * level),
            3 * level};
  }

  std::vector<double> variances_;
};

static_assert(BoundsIndices<UcbRule> && CertifiesLeads<UcbRule>);
static_assert(BoundsIndices<UcbVarianceRule> && HearsOfChanges<UcbVarianceRule>);

using Ucb = SweepingPolicy<UcbRule>;
using UcbVariance = IndexPolicy<UcbVarianceRule>;

}  // namespace klbandits
