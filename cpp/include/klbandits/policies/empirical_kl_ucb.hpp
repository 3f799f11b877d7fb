// Empirical KL-UCB: the largest q with N K_inf(law, q) <= f (Maillard, Munos & Stoltz 2011).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "klbandits/engine/index_policy.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

class EmpiricalKlUcbRule : public OptimisticRule {
 public:
  explicit EmpiricalKlUcbRule(Bounds bounds = {}, Exploration exploration = Exploration::log(),
                              std::size_t bins = 0)
      : OptimisticRule(RewardModel::empirical(bounds, bins), std::move(exploration)) {}

  [[nodiscard]] double index(const Ledger& ledger, Standing standing, Moment now) const {
    return solve(ledger, standing.arm, budget(ledger, standing, now).value / standing.pulls).value;
  }

  void reset(const Ledger& ledger) { probes_.assign(ledger.size(), {}); }

  [[nodiscard]] bool is_saturated(const Ledger& ledger, std::size_t arm) const {
    return ledger.mean(arm) == high() && ledger.law(arm).sample().atoms().values.front() == high();
  }

  /// Newton steps on the law's O(1) bounds of K_inf, from the arm's last probe.
  Bracket bracket(const Ledger& ledger, Standing standing, Moment now, bool sharp) {
    const std::size_t arm = standing.arm;
    const double mean = ledger.mean(arm);
    const Budget f = budget(ledger, standing, now);
    const double per_pull = 1 / standing.pulls;
    const double level = f.value * per_pull;
    Probe& probe = probes_[arm];
    bool is_current = probe.count == ledger[arm].count && !sharp;
    const double tolerance = (sharp ? 0.01 : 1.0) * per_pull;
    for (int steps = 0; steps < 6 && probe.range.slope > 0; ++steps) {
      const double miss = level - (probe.range.lower + probe.range.upper) / 2;
      if (is_current && std::abs(miss) <= tolerance * level) {
        return in_time(from_probe(probe, level, per_pull), f);
      }
      const double point = probe.point + miss / probe.range.slope + (mean - probe.mean);
      if (!(point - mean > 1e-9 * scale(mean, point) && point < high() && level > 0)) break;
      probe = {ledger[arm].count, mean, point,
               ledger.law(arm).kinf_range(point, high(), sharp && steps == 0)};
      is_current = true;
    }
    return in_time(solve_afresh(ledger, arm, f.value / standing.pulls, per_pull), f);
  }

  [[nodiscard]] Lease lease(const Ledger& ledger, Standing standing, Moment now,
                            const Bracket& bracket, Rivals rivals, double wanted) const {
    rivals.bar += margin * scale(ledger.mean(standing.arm), bracket.floor);
    return OptimisticRule::lease(ledger, standing, now, bracket, rivals, wanted);
  }

 private:
  /// Bounds on K_inf at `point`, for the law that had `count` rewards.
  struct Probe {
    double count = 0;
    double mean = 0;
    double point = 0;
    KinfRange range;  // a slope of 0: there is no probe
  };

  [[nodiscard]] double high() const { return model().bounds.high; }

  /// At least E|X| plus the bonus: what rounding errors are relative to.
  [[nodiscard]] double scale(double mean, double value) const {
    const double size = model().bounds.low >= 0 ? mean : std::abs(high()) + (high() - mean);
    return size + std::abs(value - mean);
  }

  [[nodiscard]] KinfBound solve(const Ledger& ledger, std::size_t arm, double level) const {
    return solve_kinf_upper(ledger.law(arm).sample().atoms(), level, high());
  }

  /// The index is concave in the level, so the tangent is a ceiling, and below the probe the chord
  /// to the mean is a floor. Above it, moving the share 1 - exp(-excess) of the mass to the upper
  /// bound costs at most `excess`.
  [[nodiscard]] Bracket from_probe(const Probe& probe, double level, double per_pull) const {
    const double excess = level - probe.range.upper;
    const double floor =
        probe.point + (excess < 0 ? (probe.point - probe.mean) * excess / probe.range.upper
                                  : (high() - probe.point) * excess * (1 - excess / 2));
    const double slope = 1 / probe.range.slope;
    const double slack = margin * scale(probe.mean, probe.point);
    return {floor - slack, probe.point + (level - probe.range.lower) * slope + slack,
            slope * per_pull, infinity};
  }

  Bracket solve_afresh(const Ledger& ledger, std::size_t arm, double level, double per_pull) {
    const double mean = ledger.mean(arm);
    const auto [value, pole] = solve(ledger, arm, level);
    const double size = scale(mean, value);
    probes_[arm] = {};
    if (value == high()) return around(value, size, 0, infinity);
    // So near the mean, rounding leaves the slope unknown.
    if (!(value - mean > 1e-9 * size && pole < infinity)) return around(value, size);
    const double slope = pole - value;
    probes_[arm] = {ledger[arm].count, mean, value, {level, level, 1 / slope}};
    ledger.law(arm).anchor_at(value, 1 / slope, high());
    return around(value, size, (slope + margin * size) * per_pull, infinity);
  }

  std::vector<Probe> probes_;
};

using EmpiricalKlUcb = IndexPolicy<EmpiricalKlUcbRule>;

}  // namespace klbandits
