// KL Maillard sampling (Qin, Jun and Zhang 2023) and MED (Honda and Takemura 2011).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/engine/cost_floors.hpp"
#include "klbandits/engine/randomised_policy.hpp"
#include "klbandits/policies/distance.hpp"
#include "klbandits/random/continuous.hpp"

namespace klbandits {

/// Chooses an arm with probability proportional to exp(-cost), by the Gumbel-max trick. The cost is
/// the arm's pulls times its divergence from the best mean on offer.
template <class Distance>
class DivergenceSampling : public RandomisedPolicy {
 public:
  [[nodiscard]] bool has_likely_leads() const final { return true; }

  /// While the leader's mean stays above `least`, the weights exp(-cost) of the others add up to at
  /// most their value W there. So another arm is chosen with a chance of at most W / (1 + W).
  LikelyLead likely_lead() final {
    const ArmStatistics& arms = statistics();
    const RewardModel& model = arms.model();
    if (!is_past_first_pass()) return {};
    const std::size_t leader = floors_.leader(Offer(arms));
    const double best = floors_.mean(leader);
    double room = infinity;  // which lets no weight grow by more than a half
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      if (arm == leader) continue;
      renew_floor(arm, best);
      room = std::min({room, 0.4 / floors_[arm].slope, best - floors_[arm].lowest_best});
    }
    const double rounding = rounding_of_certificate(model, std::abs(best));
    const bool is_at_top = best == model.rescale(model.best_reward());
    if (!is_at_top && !(room > 2 * rounding && room < infinity)) return {};
    const double least = is_at_top ? best : best - room + rounding;
    double weight = 0;
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      if (arm != leader) weight += std::exp(cost_margin - floors_[arm].at(least));
    }
    const double slack = arms.count(leader) * (room - 2 * rounding);
    return {leader,
            is_at_top ? LeadCertificate{0, model.best_reward(), most_rounds}
                      : make_certificate(model, slack, least + rounding, most_rounds),
            weight < 1 ? weight / (1 + weight) : 1};
  }

  std::size_t settle_challenge(const LikelyLead& lead) final {
    const std::vector<double> law = probabilities();
    double rest = draw_uniform(generator()) * lead.challenge_chance;
    for (std::size_t arm = 0; arm < law.size(); ++arm) {
      rest -= arm != lead.arm ? law[arm] : 0;
      if (rest < 0) return arm;
    }
    return lead.arm;
  }

 protected:
  DivergenceSampling(const char* name, std::size_t arms, const Distance& distance,
                     PolicyOptions options)
      : RandomisedPolicy(name, true, arms, distance.model(), options) {}

 private:
  // Far above the rounding of a score. With bins, the mean of a law can also be a rounding above
  // the best mean, where no bound holds.
  static constexpr double cost_margin = 1e-9;

  /// An arm that may have the largest score.
  struct Finalist {
    std::size_t arm;
    double uniform;
    double earliest;  // at most -log(u) / weight
    double ceiling = -infinity;
  };

  [[nodiscard]] double cost(std::size_t arm, double best) const {
    return statistics().pulls(arm) * Distance::value(statistics(), arm, best);
  }

  static double gumbel(double uniform) { return -std::log(-std::log(uniform)); }

  [[nodiscard]] bool follows_fading() const final { return true; }
  void on_change(std::size_t arm) final { floors_.note_change(statistics(), arm); }
  void on_reset() final { floors_.clear(); }

  bool is_past_first_pass() final {
    floors_.prepare(statistics());
    return !floors_.has_untried();
  }

  /// Returns a lower and an upper bound on the cost.
  std::pair<double, double> renew_floor(std::size_t arm, double best) {
    const DistanceRange range = Distance::range(statistics(), arm, best, false);
    const double pulls = statistics().pulls(arm);
    const double weight = pulls * statistics().growth();
    floors_.set(
        arm, {weight * range.lower * (1 - margin), weight * range.slope, best, best - range.reach});
    return {pulls * range.lower * (1 - margin), pulls * range.upper * (1 + margin)};
  }

  /// An arm's score is -log(-log(u) / weight), and the leader's weight is 1. With
  /// 1 - u <= -log u <= (1 - u) / sqrt(u), most arms lose to it and no logarithm is taken.
  std::size_t draw_winner(Positions arms, const Offer& offer) final {
    floors_.prepare(statistics());
    const std::size_t leader = floors_.leader(offer);
    const double best = floors_.mean(leader);
    const std::span<const double> weights = floors_.weights(arms, best, statistics().growth());
    if (words_.size() < arms.size()) words_.resize(arms.size());
    const std::span words(words_.data(), arms.size());
    generator().fill(words);
    const std::size_t place =
        arms.size() == statistics().size()
            ? leader
            : static_cast<std::size_t>(std::ranges::find(arms, leader) - arms.begin());
    const double own = place < arms.size() ? to_open_uniform(words[place]) : 0;
    const double bar = (1 - own) / std::sqrt(own) * (1 + cost_margin);
    finalists_.clear();
    for (std::size_t i = 0; i < arms.size(); ++i) {
      const double rest = to_uniform(~words[i]);  // at most 1 - u
      if (rest <= bar * weights[arms[i]] && i != place) [[unlikely]] {
        finalists_.push_back({arms[i], to_open_uniform(words[i]), rest / weights[arms[i]]});
      }
    }
    if (finalists_.empty()) return leader;
    if (place < arms.size()) finalists_.push_back({leader, own, 0});
    return best_finalist(best);
  }

  /// Bounds on the distances cost O(1). They are solved only if two scores are still too close.
  std::size_t best_finalist(double best) {
    double highest_floor = -infinity;
    double bar = infinity;
    // The likeliest winner goes first, so that most of the others fall with no logarithm either.
    const bool are_many = finalists_.size() > 4;
    const auto likeliest = !are_many ? finalists_.begin()
                                     : std::min_element(finalists_.begin(), finalists_.end() - 1,
                                                        [](const Finalist& a, const Finalist& b) {
                                                          return a.earliest < b.earliest;
                                                        });
    std::swap(finalists_.front(), *likeliest);
    for (Finalist& finalist : finalists_) {
      if (finalist.earliest > bar) continue;
      const auto [least, most] = renew_floor(finalist.arm, best);
      const double noise = gumbel(finalist.uniform);
      finalist.ceiling = noise - least + cost_margin;
      highest_floor = std::max(highest_floor, noise - most - cost_margin);
      if (are_many) bar = std::exp(cost_margin - highest_floor);
    }
    std::erase_if(finalists_, [&](const Finalist& each) { return each.ceiling < highest_floor; });
    if (finalists_.size() == 1) return finalists_[0].arm;
    std::vector<std::size_t> arms;
    std::vector<double> scores;
    for (const Finalist& finalist : finalists_) {
      arms.push_back(finalist.arm);
      scores.push_back(gumbel(finalist.uniform) - cost(finalist.arm, best));
    }
    return winner_of(arms, scores);
  }

  std::vector<double> chances(Positions arms, const Offer& offer) const final {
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

  CostFloors floors_;
  // Reused between decisions, to avoid allocation.
  std::vector<std::uint64_t> words_;
  std::vector<Finalist> finalists_;
};

/// The divergence is the family's.
class KlMs final : public DivergenceSampling<FamilyDistance> {
 public:
  explicit KlMs(std::size_t arms, const Family& family = {},
                std::optional<Bounds> bounds = std::nullopt, PolicyOptions options = {})
      : DivergenceSampling("KLMS", arms, FamilyDistance(family, bounds), options) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }
};

/// The divergence is K_inf of the arm's empirical law.
class Med final : public DivergenceSampling<EmpiricalDistance> {
 public:
  explicit Med(std::size_t arms, Bounds bounds = {}, std::size_t bins = 0,
               PolicyOptions options = {})
      : DivergenceSampling("MED", arms, EmpiricalDistance(bounds, bins), options) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }
};

}  // namespace klbandits
