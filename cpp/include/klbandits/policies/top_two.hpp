// Top-two sampling, to reach a verdict soonest (Jourdan, Degenne, Baudry, de Heide and Kaufmann
// 2022), with the choice between the two of You, Qin, Wang and Yang (2023).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "klbandits/engine/randomised_policy.hpp"
#include "klbandits/evidence/verdict.hpp"
#include "klbandits/random/continuous.hpp"

namespace klbandits {

/// What it costs, in divergence, to move a leader and a rival until the leader no longer wins.
struct TransportCost {
  double total = 0;
  double of_leader = 0;
};

/// The leader has the best mean. The challenger has the least cost + log(its pulls). The leader is
/// pulled with a chance that is its share of that cost, and otherwise the challenger.
class TopTwoSampling : public RandomisedPolicy {
 protected:
  TopTwoSampling(const char* name, std::size_t arms, const RewardModel& model, double tolerance,
                 PolicyOptions options)
      : RandomisedPolicy(name, true, arms, model, options),
        tolerance_(detail::checked_tolerance(tolerance)) {}

  /// `high` and `low` are the two arms' rescaled means.
  [[nodiscard]] virtual TransportCost cost(std::size_t leader, double high, std::size_t rival,
                                           double low) const = 0;

  /// In reward units.
  [[nodiscard]] double tolerance() const { return tolerance_; }

  void on_change(std::size_t arm) override {
    if (changes_ == changed_.size() || !statistics().has_reward(arm)) leader_ = no_arm;
    if (leader_ != no_arm) changed_[changes_++] = arm;
  }

  void on_reset() override { leader_ = no_arm; }

 private:
  // Small counts have exact ties, such as 2 log 2 = log 4, which rounding must not break.
  static constexpr double tie_width = 1e-9;
  // Below this, a share of the cost would be a ratio of rounding errors.
  static constexpr double least_cost = 1e-12;

  [[nodiscard]] PolicySpec describe() const final {
    return RandomisedPolicy::describe().with("tolerance", tolerance_);
  }

  /// Of two arms that are alike, each is pulled about half the time.
  [[nodiscard]] bool splits_evenly() const final {
    return static_cast<double>(statistics().size()) + statistics().past().removed_arms <= 2;
  }

  /// Places in the list of arms.
  struct Pair {
    std::size_t leader, challenger;
    double leader_chance;
  };

  bool is_past_first_pass() final { return leader_ != no_arm; }

  /// Needs two or more arms.
  [[nodiscard]] Pair top_two(Positions arms) const {
    const std::size_t leader = renew_indices(arms);
    const std::span<const double> indices = indices_;
    const double least = std::reduce(indices.begin(), indices.end(), infinity,
                                     [](double a, double b) { return detail::smaller(a, b); });
    const double bar = least + tie_width * (1 + std::abs(least));
    std::size_t challenger = leader;
    KLBANDITS_UNROLL
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] > bar || i == leader) [[likely]]
        continue;
      if (challenger == leader || goes_before(arms, i, challenger)) challenger = i;
    }
    return {leader, challenger,
            leader_chance(arms[leader], arms[challenger], rivals_[challenger].cost)};
  }

  /// Returns the leader. While it is unchanged, so are the indices of the arms that are too.
  std::size_t renew_indices(Positions arms) const {
    const std::size_t last = std::exchange(leader_, no_arm);
    const Positions changed(changed_.data(), std::exchange(changes_, 0));
    const bool is_every_arm = arms.size() == statistics().size();
    const auto renew_mean = [&](std::size_t i) {
      rivals_[i].mean = statistics().rescaled_mean(arms[i]);
    };
    if (last != no_arm && is_every_arm) {
      std::ranges::for_each(changed, renew_mean);
      const auto is_behind = [&](std::size_t i) { return i != last && goes_before(arms, last, i); };
      if (std::ranges::all_of(changed, is_behind)) {
        for (const std::size_t i : changed) renew_index(arms, i, last);
        return leader_ = last;
      }
    } else {
      rivals_.resize(arms.size());
      indices_.resize(arms.size());
      for (std::size_t i = 0; i < arms.size(); ++i) renew_mean(i);
    }
    std::size_t leader = 0;
    for (std::size_t i = 1; i < arms.size(); ++i) {
      if (goes_before(arms, i, leader)) leader = i;
    }
    for (std::size_t i = 0; i < arms.size(); ++i) {
      if (i != leader) renew_index(arms, i, leader);
    }
    indices_[leader] = infinity;
    if (is_every_arm) leader_ = leader;
    return leader;
  }

  KLBANDITS_INLINE void renew_index(Positions arms, std::size_t i, std::size_t leader) const {
    Rival& rival = rivals_[i];
    rival.cost = cost(arms[leader], rivals_[leader].mean, arms[i], rival.mean);
    if (const double pulls = statistics().pulls(arms[i]); pulls != rival.pulls) {
      rival.pulls = pulls;
      rival.log_pulls = std::log(pulls);
    }
    indices_[i] = rival.cost.total + rival.log_pulls;
  }

  [[nodiscard]] bool goes_before(Positions arms, std::size_t i, std::size_t j) const {
    const double a = rivals_[i].mean, b = rivals_[j].mean;
    return a != b ? a > b : order().precedes(arms[i], arms[j]);
  }

  /// Where the cost is 0 or infinite, the share is what it would be for normal laws.
  [[nodiscard]] double leader_chance(std::size_t leader, std::size_t rival,
                                     TransportCost cost) const {
    if (cost.total > least_cost && cost.total < infinity) return cost.of_leader / cost.total;
    return statistics().pulls(rival) / (statistics().pulls(leader) + statistics().pulls(rival));
  }

  std::size_t draw_winner(Positions arms, const Offer& /*offer*/) final {
    if (arms.size() == 1) return arms[0];
    const Pair pair = top_two(arms);
    return arms[draw_uniform(generator()) < pair.leader_chance ? pair.leader : pair.challenger];
  }

  std::vector<double> chances(Positions arms, const Offer& /*offer*/) const final {
    const Pair pair = top_two(arms);
    std::vector<double> shares(arms.size());
    shares[pair.leader] = pair.leader_chance;
    shares[pair.challenger] = 1 - pair.leader_chance;
    return shares;
  }

  struct Rival {
    double mean = 0;
    double pulls = 1, log_pulls = 0;
    TransportCost cost;
  };

  double tolerance_;
  // By place among the arms of the last decision.
  mutable std::vector<Rival> rivals_;
  mutable std::vector<double> indices_;
  // If that was among all the arms: its leader, and the arms that have changed since.
  mutable std::size_t leader_ = no_arm;
  mutable std::array<std::size_t, 8> changed_{};
  mutable std::size_t changes_ = 0;
};

/// The cost is N_a d(m_a, m) + N_b d(m_b, m) in a family, at the pooled mean m.
class TopTwo final : public TopTwoSampling {
 public:
  explicit TopTwo(std::size_t arms, const Family& family = {},
                  std::optional<Bounds> bounds = std::nullopt, double tolerance = 0,
                  PolicyOptions options = {})
      : TopTwoSampling("TopTwo", arms, RewardModel::of_family(family, bounds), tolerance, options) {
  }

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

 private:
  /// The means and the pulls of a leader and a rival: all that their cost depends on.
  struct Contest {
    double high = 0, low = 0, first = 0, second = 0;
    friend bool operator==(const Contest&, const Contest&) = default;
  };

  struct KnownCost {
    Contest contest;
    TransportCost cost;
  };

  [[nodiscard]] TransportCost cost(std::size_t leader, double high, std::size_t rival,
                                   double low) const override {
    const Contest contest{high, low, statistics().pulls(leader), statistics().pulls(rival)};
    if (last_costs_.empty()) [[unlikely]] {
      last_costs_.resize(std::min<std::size_t>(std::bit_ceil(4 * statistics().size()), 1024));
    }
    const std::uint64_t hash = detail::bits_of(low + contest.second) * 0x9E3779B97F4A7C15 >> 54;
    auto& [last, cost] = last_costs_[hash & (last_costs_.size() - 1)];
    if (!(contest == last)) {
      cost = cost_of(contest);
      last = contest;
    }
    return cost;
  }

  [[nodiscard]] TransportCost cost_of(Contest contest) const {
    auto [high, low, first, second] = contest;
    const RewardModel& model = statistics().model();
    const OrientedFamily family = model.rescaled_family();
    if (tolerance() > 0) {
      // The tolerance widens the gap: upwards, but no more than half-way to the family's end.
      const double slack = tolerance() / std::abs(model.unit);
      const double rise = std::min(slack, (family.highest() - high) / 2);
      high += rise;
      low = std::max(low - (slack - rise), family.lowest());
    }
    const double pooled = std::min(low + (high - low) * (first / (first + second)), high);
    const auto [from_high, from_low] =
        model.spans_unit_interval() && low > 1e-100 && high < 1
            ? inner_bernoulli_divergences(high, low, pooled)
            : std::pair(family.divergence(high, pooled), family.divergence(low, pooled));
    return {first * from_high + second * from_low, first * from_high};
  }

  /// d(p, m) and d(q, m) for means inside (0, 1): their four cells in one vector operation.
  static std::pair<double, double> inner_bernoulli_divergences(double p, double q, double m) {
    using Cells = std::array<double, 4>;
    const Cells before{p, 1 - p, q, 1 - q}, after{m, 1 - m, m, 1 - m};
    const Cells change{m - p, p - m, m - q, q - m};
    Cells cells;
    detail::run_vectorised([&] {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = before[i] * detail::log_excess(change[i] / before[i], after[i] / before[i]);
      }
    });
    return {cells[0] + cells[1], cells[2] + cells[3]};
  }

  // By a hash of the rival's statistics, which many arms share, and few change between decisions.
  mutable std::vector<KnownCost> last_costs_;
};

/// The cost follows each arm's own variance V. It is Bernstein's exponent gap^2 / (2 (s_a + s_b)),
/// where s = (V + gap R / 2) / N, and R is the distance from the mean to the bound towards which
/// the arm would have to move. Like K_inf it is quadratic in a small gap and linear in a large one.
class EmpiricalTopTwo final : public TopTwoSampling {
 public:
  explicit EmpiricalTopTwo(std::size_t arms, Bounds bounds = {}, std::size_t bins = 0,
                           double tolerance = 0, PolicyOptions options = {})
      : TopTwoSampling("EmpiricalTopTwo", arms, model_of(bounds, bins), tolerance, options),
        moments_(arms) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

 private:
  /// Moments of a law rescaled to [0, 1]. With 106 bits, the order of rewards does not matter.
  struct Moments {
    DoubleDouble weight, sum, squares;
    std::optional<double> last_variance;

    void add(double value, DoubleDouble count) {
      weight = weight + count;
      sum = sum + count * value;
      squares = squares + count * value * value;
      last_variance.reset();
    }

    double variance() {
      if (last_variance) return *last_variance;
      const double mean = sum.head / weight.head;
      const DoubleDouble excess = sum + -(weight * mean);
      const DoubleDouble around = squares + -(sum * mean) + -(excess * mean);
      return last_variance.emplace(std::max(0.0, around.head / weight.head));
    }
  };

  static RewardModel model_of(Bounds bounds, std::size_t bins) {
    if (bounds.low < -largest_reward || bounds.high > largest_reward) {
      throw std::invalid_argument(
          "bounds must be finite, within 1e140 of 0, for any verdict to be "
          "reached, not " +
          bounds.text());
    }
    return RewardModel::empirical(bounds, bins).with_law_near_zero();
  }

  [[nodiscard]] double width() const {
    return statistics().law_bounds().high - statistics().law_bounds().low;
  }
  [[nodiscard]] double to_unit_interval(double value) const {
    return (value - statistics().law_bounds().low) / width();
  }

  [[nodiscard]] double variance(std::size_t arm) const {
    std::optional<Moments>& known = moments_[arm];
    if (!known) {
      const Sample& sample = statistics().law(arm).sample();
      note_work(sample.size());
      known.emplace();
      for (std::size_t i = 0; i < sample.size(); ++i) {
        known->add(to_unit_interval(sample[i].value), sample[i].weight);
      }
    }
    return known->variance();
  }

  [[nodiscard]] TransportCost cost(std::size_t leader, double high, std::size_t rival,
                                   double low) const override {
    const double gap = std::min((high - low + tolerance()) / width(), 2.0);
    const double first =
        (variance(leader) + gap * to_unit_interval(high) / 2) / statistics().pulls(leader);
    const double second =
        (variance(rival) + gap * (1 - to_unit_interval(low)) / 2) / statistics().pulls(rival);
    if (gap == 0) return {};
    const double total = gap * (gap / (2 * (first + second)));
    return {total, total * (first / (first + second))};
  }

  void on_reward(std::size_t arm, double reward, double count) override {
    TopTwoSampling::on_change(arm);
    std::optional<Moments>& known = moments_[arm];
    if (std::isnan(reward) || drifts()) known.reset();
    if (!known) return;
    statistics().model().for_each_atom_of(reward, [&](double value, double share) {
      known->add(to_unit_interval(value), exact_product(share, count));
    });
  }

  /// Without drift, only a pending pull has changed.
  void on_change(std::size_t arm) override {
    TopTwoSampling::on_change(arm);
    if (drifts()) moments_[arm].reset();
  }

  void on_reset() override {
    TopTwoSampling::on_reset();
    moments_.assign(statistics().size(), std::nullopt);
  }

  // Kept up to date reward by reward, so that a decision does not pass over the laws.
  mutable std::vector<std::optional<Moments>> moments_;
};

}  // namespace klbandits
