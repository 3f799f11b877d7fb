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

/// mean + sqrt(weight f / N). It is the Gaussian KL index, so the shared lease holds.
class UcbRule : public OptimisticRule {
 public:
  explicit UcbRule(Bounds bounds = {}, Exploration exploration = Exploration::log())
      : UcbRule(RewardModel::bounded(bounds), std::move(exploration), 0.5) {}

  /// Auer, Cesa-Bianchi & Fischer 2002.
  static UcbRule ucb1(Bounds bounds = {}) {
    return {RewardModel::bounded(bounds), Exploration::log(), 2};
  }

  /// Audibert & Bubeck 2010. Without a horizon, t stands for it.
  static UcbRule moss(Bounds bounds = {}, std::optional<double> horizon = {}) {
    return {RewardModel::bounded(bounds),
            horizon ? Exploration::minimax(*horizon) : Exploration::minimax(), 1};
  }

  [[nodiscard]] double index(const Ledger& ledger, Standing standing, Moment now) const {
    return ledger.rescaled_mean(standing.arm) + bonus(budget(ledger, standing, now), standing);
  }

  /// The bonus is concave in f, so its tangent is a ceiling.
  [[nodiscard]] Bracket bracket(const Ledger& ledger, Standing standing, Moment now,
                                bool /*sharp*/) const {
    const Budget f = budget(ledger, standing, now);
    const double extra = bonus(f, standing);
    const double value = ledger.rescaled_mean(standing.arm) + extra;
    return in_time(around(value, value, extra / (2 * f.value), infinity), f);
  }

  [[nodiscard]] bool has_lines() const { return exploration().is_of_time_alone(); }

  [[nodiscard]] IndexLine line(const Ledger& ledger, std::size_t arm) const {
    return {ledger.rescaled_mean(arm), std::sqrt(weight_ / ledger[arm].pulls())};
  }

 protected:
  UcbRule(const RewardModel& model, Exploration exploration, double weight)
      : OptimisticRule(model, std::move(exploration)), weight_(weight) {}

 private:
  [[nodiscard]] double bonus(const Budget& f, Standing standing) const {
    return std::sqrt(weight_ * f.value / standing.pulls);
  }

  double weight_;
};

/// mean + sqrt(2 V log t / N) + 3 log t / N (Audibert, Munos & Szepesvari 2009).
///
/// N times the index is the sum of the rewards, plus a term that rises with t and with the sum of
/// squared deviations. No reward lowers that sum, so the shared lease holds whatever the rewards.
class UcbVarianceRule : public OptimisticRule {
 public:
  explicit UcbVarianceRule(Bounds bounds = {})
      : OptimisticRule(RewardModel::bounded(bounds, Keeps::variance), Exploration::log()) {}

  void reset(const Ledger& ledger) {
    variances_.resize(ledger.size());
    for (std::size_t arm = 0; arm < ledger.size(); ++arm) changed(ledger, arm);
  }

  void changed(const Ledger& ledger, std::size_t arm) {
    if (ledger[arm].count > 0) variances_[arm] = ledger.rescaled_variance(arm);
  }

  [[nodiscard]] double index(const Ledger& ledger, Standing standing, Moment now) const {
    return terms(ledger, standing, now).sum();
  }

  [[nodiscard]] Bracket bracket(const Ledger& ledger, Standing standing, Moment now,
                                bool /*sharp*/) const {
    const Terms parts = terms(ledger, standing, now);
    const double slope = (parts.spread / 2 + parts.range) / now.drive;
    return in_time(around(parts.sum(), parts.sum(), slope, infinity),
                   budget(ledger, standing, now));
  }

 private:
  struct Terms {
    double mean;
    double spread;
    double range;
    [[nodiscard]] double sum() const { return mean + spread + range; }
  };

  [[nodiscard]] Terms terms(const Ledger& ledger, Standing standing, Moment now) const {
    const double level = now.drive / standing.pulls;
    return {ledger.rescaled_mean(standing.arm), std::sqrt(2 * variances_[standing.arm] * level),
            3 * level};
  }

  std::vector<double> variances_;
};

using Ucb = SweepingPolicy<UcbRule>;
using UcbVariance = IndexPolicy<UcbVarianceRule>;

}  // namespace klbandits
