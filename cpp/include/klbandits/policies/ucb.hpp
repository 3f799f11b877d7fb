// Indices with a closed form: UCB, UCB1, MOSS and UCB-V, for rewards rescaled to [0, 1].
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "klbandits/engine/index_policy.hpp"
#include "klbandits/policies/optimistic.hpp"

namespace klbandits {

struct IndexLine {
  double mean = 0;
  double spread = 0;
};

/// mean + sqrt(weight f / N). It is the Gaussian KL index, so the shared certificate holds.
class UcbRule : public OptimisticRule {
 public:
  static constexpr bool rises_with_rewards = true;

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

  [[nodiscard]] std::optional<CoinFormula> coin_formula(const ArmStatistics& /*statistics*/) const {
    return OptimisticFormula{RootFormula{.weight = weight_}, &exploration()};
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

/// Where f depends on time alone, the index is mean + spread sqrt(drive), with no negative term.
/// While the lead among a few arms changes nearly every round, no certificate lasts long enough to
/// repay its cost, and one multiplication per arm is faster. Otherwise this is an IndexPolicy.
class Ucb final : public IndexPolicy<UcbRule> {
 public:
  using IndexPolicy::IndexPolicy;

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

 private:
  static constexpr std::size_t few_arms = 32;
  // A change of leader costs the engine about as much as this many sweeps.
  static constexpr double sweeps_per_change = 3;
  static constexpr double most_savings = 128;

  std::size_t choose(const Offer& offer) override {
    if (!offer.is_everything()) return IndexPolicy::choose(offer);
    const std::size_t arm = is_ready() ? sweep() : IndexPolicy::choose(offer);
    note(arm);
    return arm;
  }

  CertifiedChoice choose_and_certify(double wanted) override {
    const CertifiedChoice turn =
        is_ready() ? CertifiedChoice{sweep(), {}} : IndexPolicy::choose_and_certify(wanted);
    note(turn.arm);
    return turn;
  }

  void on_change(std::size_t arm) override {
    IndexPolicy::on_change(arm);
    if (!is_sweeping_) return;
    if (!statistics().has_reward(arm)) return on_reset();
    lines_[arm] = rule().line(statistics(), arm);
  }

  void on_reset() override {
    IndexPolicy::on_reset();
    last_winner_ = no_arm;
    last_t_ = statistics().t();
    savings_ = 0;
    is_sweeping_ = false;
  }

  [[nodiscard]] bool is_ready() const { return is_sweeping_ && statistics().awaited() == 0; }

  /// Tracks what sweeps have recently saved, or would have, and switches mode at either limit.
  void note(std::size_t winner) {
    const double saved =
        (winner != last_winner_ ? sweeps_per_change : 0) - (statistics().t() - last_t_);
    savings_ = statistics().awaited() > 0 ? 0 : std::clamp(savings_ + saved, 0.0, most_savings);
    last_winner_ = winner;
    last_t_ = statistics().t();
    if (savings_ == 0) is_sweeping_ = false;
    if (savings_ == most_savings && !is_sweeping_) start_sweeping();
  }

  void start_sweeping() {
    if (statistics().size() > few_arms || !rule().has_lines()) return;
    if (options().discount() != nullptr) return;  // It moves every line.
    for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
      if (!statistics().has_reward(arm)) return;
      lines_[arm] = rule().line(statistics(), arm);
    }
    IndexPolicy::on_reset();  // Its ceilings are not worth maintaining during sweeps.
    is_sweeping_ = true;
  }

  /// A line is within a few ulp of its index, so an arm that is `margin` below another has lost.
  std::size_t sweep() {
    const double t = statistics().clock();
    const Moment now{t, rule().drive(statistics(), Offer(statistics()), t)};
    const double root = std::sqrt(now.drive);
    const auto height = [&](std::size_t arm) {
      return lines_[arm].mean + lines_[arm].spread * root;
    };
    std::size_t first = 0;
    double highest = -infinity;
    double second = -infinity;
    for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
      const double value = height(arm);
      first = value > highest ? arm : first;
      second = detail::larger(second, detail::smaller(value, highest));
      highest = detail::larger(value, highest);
    }
    const double bar = highest * (1 - margin);
    if (second < bar) return first;

    const IndexComparator<UcbRule> comparator(rule(), *this, now);
    Candidate best = comparator.candidate(first);
    for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
      if (arm == first || height(arm) < bar) continue;
      Candidate rival = comparator.candidate(arm);
      if (comparator.prefers(rival, best)) best = rival;
    }
    return best.standing.arm;
  }

  std::array<IndexLine, few_arms> lines_{};
  std::size_t last_winner_ = no_arm;
  double last_t_ = 0;
  double savings_ = 0;
  bool is_sweeping_ = false;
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

  [[nodiscard]] std::optional<CoinFormula> coin_formula(const ArmStatistics& /*statistics*/) const {
    return OptimisticFormula{RootFormula{.of_variance = 2, .of_range = 3}, &exploration()};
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

static_assert(BoundsIndices<UcbRule> && CertifiesLeads<UcbRule> && HasCoinFormula<UcbRule>);
static_assert(BoundsIndices<UcbVarianceRule> && HearsOfChanges<UcbVarianceRule> &&
              HasCoinFormula<UcbVarianceRule>);

using UcbVariance = IndexPolicy<UcbVarianceRule>;

}  // namespace klbandits
