// Empirical KL-UCB: the largest q with N K_inf(law, q) <= f (Maillard, Munos & Stoltz 2011).
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "klbandits/engine/index_policy.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

class EmpiricalKlUcbRule : public OptimisticRule {
 public:
  static constexpr bool rises_with_rewards = true;

  explicit EmpiricalKlUcbRule(Bounds bounds = {}, Exploration exploration = Exploration::log(),
                              std::size_t bins = 0)
      : OptimisticRule(RewardModel::empirical(bounds, bins).with_law_near_zero(),
                       std::move(exploration)) {}

  [[nodiscard]] PolicySpec spec() const {
    return exploration().added_to(spec_of("EmpiricalKLUCB", model()));
  }

  [[nodiscard]] double index(const ArmStatistics& statistics, Standing standing, Moment now) const {
    return solve(statistics, standing.arm, budget(statistics, standing, now).value / standing.pulls)
        .value;
  }

  [[nodiscard]] std::optional<CoinFormula> coin_formula(const ArmStatistics& /*statistics*/) const {
    return OptimisticFormula{KlFormula{}, &exploration()};
  }

  void reset(const ArmStatistics& statistics) {
    bounds_ = statistics.law_bounds();
    probes_.assign(statistics.size(), {});
  }

  [[nodiscard]] bool is_saturated(const ArmStatistics& statistics, std::size_t arm) const {
    return statistics.rescaled_mean(arm) == high() &&
           statistics.law(arm).sample().atoms().values.front() == high();
  }

  /// Newton steps on the law's O(1) bounds of K_inf, from the arm's last probe.
  IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now, bool sharp) {
    const std::size_t arm = standing.arm;
    const double mean = statistics.rescaled_mean(arm);
    const Budget f = budget(statistics, standing, now);
    const double per_pull = 1 / standing.pulls;
    const double level = f.value * per_pull;
    Probe& probe = probes_[arm];
    bool is_current = probe.revision == statistics.law(arm).revision() && !sharp;
    const double tolerance = (sharp ? 0.01 : 1.0) * per_pull;
    for (int steps = 0; steps < 6 && probe.range.slope > 0; ++steps) {
      const double miss = level - (probe.range.lower + probe.range.upper) / 2;
      if (is_current && std::abs(miss) <= tolerance * level) {
        return per_unit_of_drive(from_probe(probe, level, per_pull), f);
      }
      const double point = probe.point + miss / probe.range.slope + (mean - probe.mean);
      if (!(point - mean > 1e-9 * scale(mean, point) && point < high() && level > 0)) break;
      probe = {statistics.law(arm).revision(), mean, point,
               statistics.law(arm).kinf_range(point, high(), sharp && steps == 0)};
      is_current = true;
    }
    return per_unit_of_drive(solve_afresh(statistics, arm, f.value / standing.pulls, per_pull), f);
  }

  [[nodiscard]] LeadCertificate certify_lead(const ArmStatistics& statistics, Standing standing,
                                             Moment now, const IndexBounds& bracket, Rivals rivals,
                                             double wanted) const {
    rivals.bar += margin * scale(statistics.rescaled_mean(standing.arm), bracket.floor);
    return OptimisticRule::certify_lead(statistics, standing, now, bracket, rivals, wanted);
  }

 private:
  /// Bounds on K_inf at `point`, for the law at that revision.
  struct Probe {
    std::uint64_t revision = 0;
    double mean = 0;
    double point = 0;
    KinfRange range;  // a slope of 0: there is no probe
  };

  [[nodiscard]] double high() const { return bounds_.high; }

  /// At least E|X| plus the bonus: what rounding errors are relative to.
  [[nodiscard]] double scale(double mean, double value) const {
    const double size = bounds_.low >= 0 ? mean : std::abs(high()) + (high() - mean);
    return size + std::abs(value - mean);
  }

  static KinfBound solve(const ArmStatistics& statistics, std::size_t arm, double level) {
    const Atoms atoms = statistics.law(arm).sample().atoms();
    return solve_kinf_upper(atoms, level, statistics.law_bounds().high);
  }

  /// The index is concave in the level, so the tangent is a ceiling, and below the probe the chord
  /// to the mean is a floor. Above it, moving the share 1 - exp(-excess) of the mass to the upper
  /// bound costs at most `excess`.
  [[nodiscard]] IndexBounds from_probe(const Probe& probe, double level, double per_pull) const {
    const double excess = level - probe.range.upper;
    const double floor =
        probe.point + (excess < 0 ? (probe.point - probe.mean) * excess / probe.range.upper
                                  : (high() - probe.point) * excess * (1 - excess / 2));
    const double slope = 1 / probe.range.slope;
    const double rounding = margin * scale(probe.mean, probe.point);
    return {floor - rounding, probe.point + (level - probe.range.lower) * slope + rounding,
            slope * per_pull, infinity};
  }

  IndexBounds solve_afresh(const ArmStatistics& statistics, std::size_t arm, double level,
                           double per_pull) {
    const double mean = statistics.rescaled_mean(arm);
    const auto [value, pole] = solve(statistics, arm, level);
    const double size = scale(mean, value);
    probes_[arm] = {};
    if (value == high()) return around(value, size, 0, infinity);
    // So near the mean, rounding leaves the slope unknown.
    if (!(value - mean > 1e-9 * size && pole < infinity)) return around(value, size);
    const double slope = pole - value;
    probes_[arm] = {statistics.law(arm).revision(), mean, value, {level, level, 1 / slope}};
    statistics.law(arm).anchor_at(value, 1 / slope, high());
    return around(value, size, (slope + margin * size) * per_pull, infinity);
  }

  Bounds bounds_;  // in law units, which here are the rescaled ones
  std::vector<Probe> probes_;
};

static_assert(BoundsIndices<EmpiricalKlUcbRule> && CertifiesLeads<EmpiricalKlUcbRule> &&
              KnowsSaturation<EmpiricalKlUcbRule> && HasCoinFormula<EmpiricalKlUcbRule>);

using EmpiricalKlUcb = IndexPolicy<EmpiricalKlUcbRule>;

}  // namespace klbandits
