// KL-UCB-switch (Garivier, Hadiji, Menard & Stoltz 2018). With f = log+(T / (K N)): the K_inf index
// while N^5 <= T / K, then mean + sqrt(f / 2N).
#pragma once

#include <cmath>
#include <optional>

#include "klbandits/kinf/kinf.hpp"
#include "klbandits/policies/ucb.hpp"

namespace klbandits {

class KlUcbSwitchRule : public UcbRule {
 public:
  /// The index jumps up at the switch.
  static constexpr bool falls_with_pulls = false;

  explicit KlUcbSwitchRule(double horizon, Bounds bounds = {}, std::size_t bins = 0)
      : UcbRule(rescaled_law(bounds, bins), Exploration::minimax(horizon), weight),
        horizon_(horizon) {}

  [[nodiscard]] PolicySpec spec() const {
    return spec_of("KLUCBSwitch", model()).with("horizon", horizon_);
  }

  void reset(const ArmStatistics& statistics) { last_empirical_ = last_empirical(statistics); }

  [[nodiscard]] std::optional<CoinFormula> coin_formula(const ArmStatistics& statistics) const {
    return OptimisticFormula{
        RootFormula{.weight = weight, .last_kl_pulls = last_empirical(statistics)}, &exploration()};
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    if (standing.pulls > last_empirical_) return UcbRule::index(statistics, standing, now);
    const double level = budget(statistics, standing, now).value / standing.pulls;
    const Atoms atoms = statistics.law(standing.arm).sample().atoms();
    const auto [low, high] = statistics.law_bounds();
    return (solve_kinf_upper(atoms, level, high).value - low) / (high - low);
  }

  /// Time plays no part, so a waiting arm's index stays as it is.
  [[nodiscard]] IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now,
                                    bool /*sharp*/) const {
    const double value = index(statistics, standing, now);
    return around(value, std::abs(value), 0, infinity);
  }

  [[nodiscard]] LeadCertificate certify_lead(const ArmStatistics& statistics, Standing standing,
                                             Moment now, const IndexBounds& bracket, Rivals rivals,
                                             double wanted) const {
    if (standing.pulls <= last_empirical_) return {};
    return UcbRule::certify_lead(statistics, standing, now, bracket, rivals, wanted);
  }

 private:
  static constexpr double weight = 0.5;

  [[nodiscard]] double last_empirical(const ArmStatistics& statistics) const {
    const auto arms = static_cast<double>(statistics.size());
    const auto fits = [&](double n) { return n * n * n * n * n * arms <= horizon_; };
    double last = std::floor(std::pow(horizon_ / arms, 0.2)) + 1;
    while (!fits(last)) --last;
    return last;
  }

  static RewardModel rescaled_law(Bounds bounds, std::size_t bins) {
    RewardModel model = RewardModel::bounded(bounds, Keeps::law);
    model.bins = RewardModel::empirical(bounds, bins).bins;
    return model.with_law_near_zero();
  }

  double horizon_;
  double last_empirical_ = 0;
};

using KlUcbSwitch = IndexPolicy<KlUcbSwitchRule>;

}  // namespace klbandits
