// KL Maillard sampling (Qin, Jun and Zhang 2023) and MED (Honda and Takemura 2011).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "klbandits/engine/randomised_policy.hpp"
#include "klbandits/policies/distance.hpp"
#include "klbandits/random/continuous.hpp"

namespace klbandits {

/// Chooses an arm with probability proportional to exp(-cost). The cost is the arm's pulls times
/// its divergence from the best mean on offer. The score is a Gumbel variable less the cost, whose
/// largest has just that law.
template <class Distance>
class DivergenceSampling : public RandomisedPolicy {
 protected:
  DivergenceSampling(const char* name, std::size_t arms, const Distance& distance,
                     PolicyOptions options)
      : RandomisedPolicy(name, true, arms, distance.model(), options) {}

  [[nodiscard]] double cost(std::size_t arm, double best) const {
    return statistics().pulls(arm) * Distance::value(statistics(), arm, best);
  }

  [[nodiscard]] bool follows_fading() const final { return true; }

  double draw_gumbel() { return -std::log(draw_exponential(generator())); }

  void draw_scores(Arms arms, const Offer& offer, std::span<double> scores) final {
    const double best = offer.best_mean();
    for (std::size_t i = 0; i < arms.size(); ++i) scores[i] = draw_gumbel() - cost(arms[i], best);
  }

 private:
  std::vector<double> chances(Arms arms, const Offer& offer) const final {
    const double best = offer.best_mean();
    std::vector<double> shares;
    for (const std::size_t arm : arms) shares.push_back(cost(arm, best));
    // The least cost is above 0 only when the best arm is passed over.
    const double least = *std::ranges::min_element(shares);
    if (least == infinity) {
      const std::size_t winner = *std::ranges::min_element(
          arms, [&](std::size_t a, std::size_t b) { return wins_tie(a, b); });
      for (std::size_t i = 0; i < arms.size(); ++i) shares[i] = arms[i] == winner ? 1 : 0;
      return shares;
    }
    double total = 0;
    for (double& share : shares) total += share = std::exp(least - share);
    for (double& share : shares) share /= total;
    return shares;
  }
};

/// The divergence is the family's.
class KlMs final : public DivergenceSampling<FamilyDistance> {
 public:
  explicit KlMs(std::size_t arms, const Family& family = {},
                std::optional<Bounds> bounds = std::nullopt, PolicyOptions options = {})
      : DivergenceSampling("KLMS", arms, FamilyDistance(family, bounds), options) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override {
    return std::make_unique<KlMs>(*this);
  }

 private:
  [[nodiscard]] PolicySpec describe() const override {
    return spec_with_family("KLMS", statistics().model());
  }
};

/// The divergence is K_inf of the arm's empirical law.
class Med final : public DivergenceSampling<EmpiricalDistance> {
 public:
  explicit Med(std::size_t arms, Bounds bounds = {}, std::size_t bins = 0,
               PolicyOptions options = {})
      : DivergenceSampling("MED", arms, EmpiricalDistance(bounds, bins), options) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override {
    return std::make_unique<Med>(*this);
  }

 private:
  [[nodiscard]] PolicySpec describe() const override {
    return spec_of("MED", statistics().model());
  }

  /// Bounds on K_inf that cost O(1) put each score between a floor and a ceiling. An arm whose
  /// ceiling is below another's floor has lost, and K_inf is solved only if two or more are left.
  void draw_contest(Arms arms, const Offer& offer, std::span<double> scores) override {
    const double best = offer.best_mean();
    const double high = statistics().law_bounds().high;
    if (best >= high) return draw_scores(arms, offer, scores);

    double highest_floor = -infinity;
    for (std::size_t i = 0; i < arms.size(); ++i) {
      scores[i] = draw_gumbel();
      if (statistics().rescaled_mean(arms[i]) == best)
        highest_floor = std::max(highest_floor, scores[i]);
    }
    // A cost is never negative, so the Gumbel variable itself is the first ceiling.
    ceilings_.assign(scores.begin(), scores.end());
    for (std::size_t i = 0; i < arms.size(); ++i) {
      if (scores[i] < highest_floor || statistics().rescaled_mean(arms[i]) == best) continue;
      const KinfRange range = statistics().law(arms[i]).kinf_range(best, high);
      const double pulls = statistics().pulls(arms[i]);
      ceilings_[i] = scores[i] - pulls * range.lower + margin;
      highest_floor = std::max(highest_floor, scores[i] - pulls * range.upper - margin);
    }
    const auto has_lost = [&](double ceiling) { return ceiling < highest_floor; };
    const bool is_decided = std::ranges::count_if(ceilings_, has_lost) + 1 == std::ssize(arms);
    for (std::size_t i = 0; i < arms.size(); ++i) {
      if (has_lost(ceilings_[i])) {
        scores[i] = -infinity;
      } else if (!is_decided) {
        scores[i] -= cost(arms[i], best);
      }
    }
  }

  // With bins, the mean of the law can be a rounding above the best mean, where no bound holds.
  static constexpr double margin = 1e-9;

  std::vector<double> ceilings_;
};

}  // namespace klbandits
