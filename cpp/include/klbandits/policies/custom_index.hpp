// A policy from a formula, which every decision evaluates for every arm on offer.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/policy/policy.hpp"

namespace klbandits {

/// The formula that calls index(mean, pulls, t) for each arm.
template <class Index>
IndexFormula arm_by_arm(Index index) {
  return [index](const IndexQuery& query, std::span<double> indices) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      indices[i] = index(query.means[i], query.pulls[i], query.t);
    }
  };
}

class CustomIndex final : public Policy {
 public:
  CustomIndex(std::size_t arms, IndexFormula formula, Bounds bounds = {},
              PolicyOptions options = {})
      : Policy(arms, RewardModel::within(bounds), options), formula_(std::move(formula)) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

  std::vector<double> indices() override {
    const RewardModel& model = statistics().model();
    std::vector<double> all(statistics().size(), model.sign() * infinity);
    gather(Offer(statistics()));
    evaluate();
    for (std::size_t i = 0; i < tried_.size(); ++i) {
      all[tried_[i]] = model.in_reward_units(indices_[i]);
    }
    return all;
  }

 private:
  [[nodiscard]] PolicySpec describe() const override {
    return spec_of("CustomIndex", statistics().model()).with("index", formula_);
  }

  std::size_t choose(const Offer& offer) override {
    gather(offer);
    if (tried_.size() < offer.size()) {
      if (const std::size_t untried = first_untried(offer); untried != no_arm) return untried;
    }
    evaluate();
    const double pending = offer.awaited();
    std::size_t best = no_arm;
    for (std::size_t i = 0; i < tried_.size(); ++i) {
      if (pending > 0 && is_passed_over(statistics(), tried_[i], pending, offer.size())) continue;
      if (best == no_arm || is_better(i, best)) best = i;
    }
    return tried_[best];
  }

  [[nodiscard]] bool follows_fading() const override { return true; }
  void on_reward(std::size_t /*arm*/, double /*reward*/, double count) override {
    recorded_ += count;
  }

  /// Compares places in `tried_`: the larger index, then the larger mean, then the order of ties.
  [[nodiscard]] bool is_better(std::size_t i, std::size_t j) const {
    if (indices_[i] != indices_[j]) return indices_[i] > indices_[j];
    return means_[i] != means_[j] ? means_[i] > means_[j] : order().precedes(tried_[i], tried_[j]);
  }

  /// Lists the arms on offer that have a reward.
  void gather(const Offer& offer) {
    const std::size_t size = offer.size();
    resize(size);
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t arm = offer[i];
      if (!statistics().has_reward(arm)) continue;
      tried_[count] = arm;
      means_[count] = statistics().rescaled_mean(arm);
      pulls_[count++] = statistics().pulls(arm);
    }
    resize(count);
  }

  void resize(std::size_t size) {
    if (size == tried_.size()) return;
    tried_.resize(size);
    for (std::vector<double>* column : {&means_, &pulls_, &indices_}) column->resize(size);
  }

  void evaluate() {
    if (tried_.empty()) return;
    const double round = std::max(recorded_, statistics().t()) + statistics().pending() + 1;
    formula_({means_, pulls_, std::max(statistics().clock(), 1.0), round}, indices_);
    for (std::size_t i = 0; i < tried_.size(); ++i) {
      if (!std::isnan(indices_[i])) continue;
      throw std::invalid_argument("index returned NaN in round " +
                                  std::to_string(std::llround(round)) + ", for a mean of " +
                                  to_text(means_[i]) + " and " + to_text(pulls_[i]) + " pulls");
    }
  }

  IndexFormula formula_;
  // The round number for error messages. t cannot serve, since rewards may be forgotten.
  double recorded_ = 0;
  // Reused between decisions, to avoid allocation.
  std::vector<std::size_t> tried_;
  std::vector<double> means_;
  std::vector<double> pulls_;
  std::vector<double> indices_;
};

}  // namespace klbandits
