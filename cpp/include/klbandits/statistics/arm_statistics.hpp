// The statistics of every arm. Callers have checked their arguments; no method here refuses.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/double_double.hpp"
#include "klbandits/kinf/empirical_law.hpp"
#include "klbandits/statistics/reward_model.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits {

class ArmStatistics {
 public:
  ArmStatistics(std::size_t arms, const RewardModel& model)
      : model_(model), accepted_(model.accepted()) {
    resize(arms);
  }

  ArmStatistics(const State& state, const RewardModel& model)
      : ArmStatistics(state.tallies.size(), model) {
    t_ = state.t;
    tallies_ = state.tallies;
    squares_ = state.squares;
    for (const Tally& tally : tallies_) pending_ += tally.pending;
    for (std::size_t arm = 0; arm < laws_.size(); ++arm) {
      for (const Atom& atom : state.laws[arm]) laws_[arm].add(atom.value, atom.weight);
    }
  }

  void copy_to(State& state) const {
    state.t = t_;
    state.tallies = tallies_;
    state.squares = squares_;
    for (const EmpiricalLaw& law : laws_) state.laws.push_back(law.sample().to_vector());
  }

  [[nodiscard]] const RewardModel& model() const { return model_; }
  [[nodiscard]] Bounds accepted() const { return accepted_; }
  [[nodiscard]] std::size_t size() const { return tallies_.size(); }
  [[nodiscard]] double t() const { return t_; }
  [[nodiscard]] double pending() const { return pending_; }
  /// What an index takes for the time: rewards recorded plus pulls pending.
  [[nodiscard]] double clock() const { return t_ + pending_; }
  [[nodiscard]] const Tally& operator[](std::size_t arm) const { return tallies_[arm]; }
  [[nodiscard]] const EmpiricalLaw& law(std::size_t arm) const { return laws_[arm]; }

  /// In reward units; NaN with no reward.
  [[nodiscard]] double mean(std::size_t arm) const {
    const double mean = quotient(tallies_[arm].sum, tallies_[arm].count);
    return std::min(std::max(mean, accepted_.low), accepted_.high);
  }

  [[nodiscard]] double rescaled_mean(std::size_t arm) const { return model_.rescale(mean(arm)); }

  /// Of the rescaled rewards, divided by their count. Needs Keeps::variance.
  [[nodiscard]] double rescaled_variance(std::size_t arm) const {
    const Tally& tally = tallies_[arm];
    const double centre = mean(arm);
    const double unit_squared = model_.unit * model_.unit;
    // This loses at most four bits to cancellation.
    const double plain = squares_[arm].head / tally.count - centre * centre;
    if (plain > centre * centre / 16) return plain / unit_squared;
    // Sum (x - c)^2 = (squares - c sum) - c (sum - c N), which cancels only in double-double.
    const DoubleDouble excess = tally.sum + -exact_product(centre, tally.count);
    const DoubleDouble around = squares_[arm] + -(tally.sum * centre) + -(excess * centre);
    const double shift = excess.head / tally.count;
    return std::max(0.0, around.head / tally.count - shift * shift) / unit_squared;
  }

  [[nodiscard]] bool same_statistics(std::size_t a, std::size_t b) const {
    return tallies_[a] == tallies_[b] && (squares_.empty() || squares_[a] == squares_[b]) &&
           (laws_.empty() || laws_[a].sample() == laws_[b].sample());
  }

  void record(std::size_t arm, double reward, double count) {
    if (!squares_.empty()) squares_[arm] = squares_[arm] + exact_product(reward, reward) * count;
    if (!laws_.empty()) add_to_law(arm, reward, count);
    record_total(arm, count, count == 1 ? DoubleDouble{reward} : exact_product(reward, count));
  }

  void record_each(std::size_t arm, std::span<const double> rewards) {
    // Rounding a fractional count once or once a reward can differ.
    if (t_ != std::floor(t_) || tallies_[arm].count != std::floor(tallies_[arm].count)) {
      for (const double reward : rewards) record(arm, reward, 1);
      return;
    }
    DoubleDouble sum;
    for (const double reward : rewards) sum = sum + reward;
    if (!squares_.empty()) {
      DoubleDouble squares = squares_[arm];
      for (const double reward : rewards) squares = squares + exact_product(reward, reward);
      squares_[arm] = squares;
    }
    if (model_.bins > 0) {
      for (const double reward : rewards) add_to_law(arm, reward, 1);
    } else if (!laws_.empty()) {
      laws_[arm].add_each(rewards);
    }
    record_total(arm, static_cast<double>(rewards.size()), sum);
  }

  /// All there is to record with Keeps::mean. Settles as many pending pulls as it can.
  void record_total(std::size_t arm, double count, DoubleDouble sum) {
    Tally& tally = tallies_[arm];
    tally.sum = tally.sum + sum;
    set_count(arm, exact_sum(tally.count, count));
    t_ += count;
    if (tally.pending > 0) add_pending(arm, -std::min(count, tally.pending));
  }

  void add_pending(std::size_t arm, double change) {
    tallies_[arm].pending += change;
    pending_ += change;
  }

  void resize(std::size_t arms) {
    tallies_.resize(arms);
    if (model_.keeps == Keeps::variance) squares_.resize(arms);
    if (model_.keeps == Keeps::law) laws_.resize(arms);
  }

  void remove(std::size_t arm) {
    const auto offset = static_cast<std::ptrdiff_t>(arm);
    pending_ -= tallies_[arm].pending;
    tallies_.erase(tallies_.begin() + offset);
    if (!squares_.empty()) squares_.erase(squares_.begin() + offset);
    if (!laws_.empty()) laws_.erase(laws_.begin() + offset);
  }

  void forget(double factor) {
    t_ *= factor;
    for (std::size_t arm = 0; arm < size(); ++arm) {
      const double kept = tallies_[arm].count * factor < least_count ? 0 : factor;
      tallies_[arm].sum = tallies_[arm].sum * kept;
      if (!squares_.empty()) squares_[arm] = squares_[arm] * kept;
      if (!laws_.empty()) laws_[arm] = faded(laws_[arm], kept);
      set_count(arm, exact_product(tallies_[arm].count, kept));
    }
  }

  /// Adds the rewards of arm i of `other`, which is another object, to arm places[i].
  void merge(const ArmStatistics& other, std::span<const std::size_t> places) {
    t_ += other.t_;
    for (std::size_t from = 0; from < other.size(); ++from) {
      const std::size_t arm = places[from];
      tallies_[arm].sum = tallies_[arm].sum + other[from].sum;
      if (!squares_.empty()) squares_[arm] = squares_[arm] + other.squares_[from];
      if (!laws_.empty()) {
        const Sample& theirs = other.laws_[from].sample();
        for (std::size_t i = 0; i < theirs.size(); ++i) {
          laws_[arm].add(theirs[i].value, theirs[i].weight);
        }
      }
      set_count(arm, exact_sum(tallies_[arm].count, other[from].count));
    }
  }

 private:
  // An arm that fades below this has no reward left: its sums would soon lose their digits.
  static constexpr double least_count = 1e-150;

  /// Rounds the count to a double and moves the sums with it, so that means stay as they are.
  void set_count(std::size_t arm, DoubleDouble count) {
    Tally& tally = tallies_[arm];
    tally.count = count.head;
    if (count.tail == 0) return;
    const double excess = count.tail / count.head;
    tally.sum = tally.sum + -excess * tally.sum.head;
    if (!squares_.empty()) squares_[arm] = squares_[arm] + -excess * squares_[arm].head;
  }

  void add_to_law(std::size_t arm, double reward, double count) {
    if (model_.bins == 0) {
      laws_[arm].add(reward, {count});
      return;
    }
    const std::size_t cell = model_.cell_of(reward);
    const double below = model_.grid_point(cell);
    const double above = model_.grid_point(cell + 1);
    const double share = above > below ? (reward - below) / (above - below) : 1;
    if (share < 1) laws_[arm].add(below, exact_product(1 - share, count));
    if (share > 0) laws_[arm].add(above, exact_product(share, count));
  }

  static EmpiricalLaw faded(const EmpiricalLaw& law, double factor) {
    EmpiricalLaw result;
    for (const Atom& atom : law.sample().to_vector()) {
      const DoubleDouble weight = atom.weight * factor;
      if (weight.head >= least_count * least_count) result.add(atom.value, weight);
    }
    return result;
  }

  RewardModel model_;
  Bounds accepted_;
  double t_ = 0;
  double pending_ = 0;
  std::vector<Tally> tallies_;
  std::vector<DoubleDouble> squares_;
  std::vector<EmpiricalLaw> laws_;
};

/// The released name.
using Ledger = ArmStatistics;

}  // namespace klbandits
