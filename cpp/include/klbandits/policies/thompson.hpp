// Thompson sampling (Thompson 1933): the largest draw from the posteriors of the means.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "klbandits/engine/randomised_policy.hpp"
#include "klbandits/posterior/beta_draws.hpp"
#include "klbandits/posterior/posterior.hpp"
#include "klbandits/posterior/win_chances.hpp"
#include "klbandits/random/counts.hpp"

namespace klbandits {

/// With N rewards that sum to S, the posterior of the mean is
///   Bernoulli:    Beta(1 + successes, 1 + failures), with no first pass;
///   Gaussian:     Normal(S / N, variance / N);
///   Poisson:      Gamma(S + 1/2) / N;
///   exponential:  S / Gamma(N).
/// The last three come from Jeffreys' prior. Under the Bernoulli family a reward x, rescaled to
/// [0, 1], is a success with chance x.
class Thompson final : public RandomisedPolicy {
 public:
  explicit Thompson(std::size_t arms, const Family& family = {},
                    std::optional<Bounds> bounds = std::nullopt, PolicyOptions options = {})
      : RandomisedPolicy("Thompson", family.as<Bernoulli>() == nullptr, arms,
                         RewardModel::of_family(checked(family), bounds), options),
        family_(family) {
    if (!is_bernoulli()) return;
    successes_.resize(arms);
    betas_.resize(arms);
  }

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

 private:
  static Family checked(const Family& family) {
    if (family.as<Bernoulli>() || family.as<Gaussian>() || family.as<Poisson>() ||
        family.as<Exponential>()) {
      return family;
    }
    throw std::invalid_argument("family must be Bernoulli, Gaussian, Poisson or Exponential");
  }

  [[nodiscard]] bool is_bernoulli() const { return family_.as<Bernoulli>() != nullptr; }

  /// Calls use(posterior), where posterior(arm) is of the family's own type.
  template <class Use>
  auto with_posteriors(Use&& use) const {
    const ArmStatistics& arms = statistics();
    if (is_bernoulli()) return use([&](std::size_t arm) { return betas_[arm]; });
    if (family_.as<Gaussian>() != nullptr) {
      return use([&, deviation = std::sqrt(family_.variance_at(0))](std::size_t arm) {
        return NormalPosterior{arms.rescaled_mean(arm), deviation / std::sqrt(count_of(arm))};
      });
    }
    return use([&, is_poisson = family_.as<Poisson>() != nullptr](std::size_t arm) {
      // Exponential rewards that are all 0 leave no posterior, so the sum is kept above 0.
      const double sum = std::max(arms[arm].sum.head, std::numeric_limits<double>::min());
      const double sign = arms.model().sign();
      return is_poisson ? GammaPosterior{sum + 0.5, count_of(arm), sign}
                        : GammaPosterior{count_of(arm), sum, -sign};
    });
  }

  /// Held large enough that no draw overflows, even in a restored state.
  [[nodiscard]] double count_of(std::size_t arm) const {
    return std::max(statistics().count(arm), 1e-150);
  }

  KLBANDITS_FLATTEN std::size_t draw_winner(Positions arms, const Offer& /*offer*/) override {
    if (is_bernoulli()) {
      return beta_draws_.winner(betas_, arms, generator(),
                                [this](std::size_t a, std::size_t b) { return wins_tie(a, b); });
    }
    return with_posteriors([&](auto posterior) {
      double budget = draw_exponential(generator());
      return highest_scoring(
          arms, [&](std::size_t arm) { return posterior(arm).draw(generator(), budget); });
    });
  }

  std::vector<double> chances(Positions arms, const Offer& /*offer*/) const override {
    return with_posteriors([&](auto posterior) {
      using Posterior = decltype(posterior(0));
      std::vector<Posterior> posteriors;
      for (const std::size_t arm : arms) posteriors.push_back(posterior(arm));
      return win_chances<Posterior>(posteriors);
    });
  }

  [[nodiscard]] bool takes_totals() const override {
    return !is_bernoulli() && Policy::takes_totals();
  }
  [[nodiscard]] bool has_likely_leads() const override { return true; }
  [[nodiscard]] bool ignores_pending() const override { return true; }

  /// While the leader's mean stays above `least`, its draw falls below `bar` with a chance of at
  /// most exp(-N d(least, bar)), which is made negligible. A challenge is another draw above that.
  LikelyLead likely_lead() override {
    const ArmStatistics& arms = statistics();
    const OrientedFamily family = arms.model().rescaled_family();
    std::size_t leader = 0;
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      if (!arms.has_reward(arm)) return {};
      if (arms.count(arm) > arms.count(leader)) leader = arm;
    }
    const double count = arms.count(leader);
    const double level = risk_exponent / count;
    const double mean = is_bernoulli() ? successes_[leader] / count : arms.rescaled_mean(leader);
    const double room = (mean - family.lower(mean, level)) / 2;
    // A prior moves the posterior's centre by less than one success or one event.
    const bool has_prior = is_bernoulli() || family_.as<Poisson>() != nullptr;
    const double least = mean - room - (has_prior ? 1 / count : 0) - margin * std::abs(mean);
    if (!(room > 0 && least > family.lowest())) return {};
    const double bar = family.lower(least, level);

    double log_no_challenge = 0;
    envelopes_.clear();
    with_posteriors([&](auto posterior) {
      const double start = decltype(posterior(0))::axis_of_mean(bar);
      for (std::size_t arm = 0; arm < arms.size(); ++arm) {
        envelopes_.emplace_back(posterior(arm), start);
        if (arm != leader) log_no_challenge += std::log1p(-envelopes_.back().mass());
      }
    });
    return {leader, certificate_of_mean(count, mean, room), -std::expm1(log_no_challenge)};
  }

  /// Finds the first arm whose envelope is hit. Earlier arms drew below the bar, so they lost.
  std::size_t settle_challenge(const LikelyLead& lead) override {
    double rest = draw_uniform(generator()) * lead.challenge_chance;
    double no_hit = 1;
    std::size_t first = 0;
    for (; first < envelopes_.size(); ++first) {
      if (first == lead.arm) continue;
      rest -= no_hit * envelopes_[first].mass();
      if (rest < 0) break;
      no_hit *= 1 - envelopes_[first].mass();
    }
    if (first == envelopes_.size()) return lead.arm;  // by rounding
    return with_posteriors([&](auto posterior) {
      std::size_t winner = first;
      double highest = envelopes_[first].draw(posterior(first), generator());
      double budget = draw_exponential(generator());
      for (std::size_t arm = 0; arm < envelopes_.size(); ++arm) {
        if (arm <= first && arm != lead.arm) continue;
        const auto law = posterior(arm);
        const double score = law.axis_of_draw(law.draw(generator(), budget));
        if (score > highest) winner = arm;
        highest = std::max(highest, score);
      }
      return winner;
    });
  }

  /// Certifies that the leader's mean falls by at most `room`. Successes drawn for M rewards stray
  /// by at most sqrt(M risk_exponent / 2) (Hoeffding), which takes half of the slack.
  [[nodiscard]] LeadCertificate certificate_of_mean(double count, double mean, double room) const {
    const RewardModel& model = statistics().model();
    const double threshold = mean - room + rounding_of_certificate(model, std::abs(mean));
    const double slack = count * room;
    if (!is_bernoulli()) return make_certificate(model, slack, threshold, most_rounds);
    return make_certificate(model, slack / 2, threshold, slack * slack / (2 * risk_exponent));
  }

  /// Successes and counts are rounded separately, so the successes are capped at the count.
  void set_successes(std::size_t arm, double successes) {
    const double count = statistics().count(arm);
    successes = successes_[arm] = std::min(successes, count);
    betas_[arm] = {1 + successes, 1 + (count - successes)};
  }

  void on_reset() override {
    betas_.resize(successes_.size());
    for (std::size_t arm = 0; arm < betas_.size(); ++arm) set_successes(arm, successes_[arm]);
  }

  void on_reward(std::size_t arm, double reward, double count) override {
    flip_coins({arm, reward, count});
  }

  void on_weighted_reward(const EqualRewards& rewards) override { flip_coins(rewards); }

  KLBANDITS_INLINE void flip_coins(const EqualRewards& rewards) {
    if (!is_bernoulli()) return;
    const auto [arm, reward, count, weight] = rewards;
    const double chance = statistics().model().rescale(reward);
    const bool is_certain = chance * (1 - chance) == 0;  // one branch, which coins never mispredict
    if (!is_certain) rekey_if_forked();
    latest_successes_ =
        weight * (is_certain ? chance * count : draw_binomial(generator(), count, chance));
    set_successes(arm, successes_[arm] + latest_successes_);
  }

  [[nodiscard]] double latest_successes() const override { return latest_successes_; }

  void on_replaced(std::size_t arm, double successes) override {
    if (is_bernoulli()) set_successes(arm, successes);
  }

  void on_discount_undone(std::size_t arm, double successes) override {
    if (is_bernoulli()) set_successes(arm, successes_[arm] + successes);
  }

  void on_arm_added() override {
    if (!is_bernoulli()) return;
    successes_.push_back(0);
    betas_.emplace_back();
  }

  void on_arm_removed(std::size_t arm) override {
    if (!is_bernoulli()) return;
    successes_.erase(successes_.begin() + static_cast<std::ptrdiff_t>(arm));
    on_reset();
  }

  void on_forget(double factor) override {
    for (std::size_t arm = 0; arm < successes_.size(); ++arm) {
      set_successes(arm, successes_[arm] * factor);
    }
  }

  void on_merge(const Policy& other, std::span<const std::size_t> places) override {
    if (!is_bernoulli()) return;
    const std::vector<double>& theirs = dynamic_cast<const Thompson&>(other).successes_;
    for (std::size_t from = 0; from < theirs.size(); ++from) {
      set_successes(places[from], successes_[places[from]] + theirs[from]);
    }
  }

  [[nodiscard]] std::vector<double> schedule() const override { return successes_; }

  void restore_schedule(std::span<const double> saved, std::span<const Tally> tallies) override {
    if (!is_bernoulli()) return Policy::restore_schedule(saved, tallies);
    const auto fits = [](double successes, const Tally& tally) {
      return successes >= 0 && successes <= tally.count;
    };
    require_consistent(std::ranges::equal(saved, tallies, fits),
                       "schedule must hold the successes of each arm, between 0 and counts");
    successes_.assign(saved.begin(), saved.end());
  }

  Family family_;
  double latest_successes_ = 0;
  // Bernoulli only. The posteriors follow the successes, and spare each draw a square root.
  std::vector<double> successes_;
  std::vector<BetaPosterior> betas_;
  detail::BetaDraws beta_draws_;
  // From the last call of likely_lead.
  std::vector<TailEnvelope> envelopes_;
};

}  // namespace klbandits
