// For a rule whose index is mean + spread sqrt(drive), with no negative term. While the lead among
// a few arms changes nearly every round, no certificate lasts long enough to repay its cost, and
// one multiplication per arm is faster. Otherwise this is an IndexPolicy.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>

#include "klbandits/engine/index_policy.hpp"

namespace klbandits {

struct IndexLine {
  double mean = 0;
  double spread = 0;
};

/// The rule keeps no cache. It has `IndexLine line(const ArmStatistics&, std::size_t arm)`, and
/// `bool has_lines()` to say whether that applies.
template <IndexRule Rule>
class SweepingPolicy final : public IndexPolicy<Rule> {
  using Engine = IndexPolicy<Rule>;

 public:
  using Engine::Engine;
  using Engine::statistics;

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return Engine::clone_as(*this); }

 private:
  static constexpr std::size_t few_arms = 32;
  // A change of leader costs the engine about as much as this many sweeps.
  static constexpr double sweeps_per_change = 3;
  static constexpr double most_savings = 128;

  std::size_t choose(const Offer& offer) override {
    if (!offer.is_everything()) return Engine::choose(offer);
    const std::size_t arm = is_ready() ? sweep() : Engine::choose(offer);
    note(arm);
    return arm;
  }

  CertifiedChoice choose_and_certify(double wanted) override {
    const CertifiedChoice turn =
        is_ready() ? CertifiedChoice{sweep(), {}} : Engine::choose_and_certify(wanted);
    note(turn.arm);
    return turn;
  }

  void on_change(std::size_t arm) override {
    Engine::on_change(arm);
    if (!is_sweeping_) return;
    if (!statistics().has_reward(arm)) return on_reset();
    lines_[arm] = this->rule().line(statistics(), arm);
  }

  void on_reset() override {
    Engine::on_reset();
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
    if (statistics().size() > few_arms || !this->rule().has_lines()) return;
    if (this->options().discount() != nullptr) return;  // It moves every line.
    for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
      if (!statistics().has_reward(arm)) return;
      lines_[arm] = this->rule().line(statistics(), arm);
    }
    Engine::on_reset();  // Its ceilings are not worth maintaining during sweeps.
    is_sweeping_ = true;
  }

  /// A line is within a few ulp of its index, so an arm that is `margin` below another has lost.
  std::size_t sweep() {
    const double t = statistics().clock();
    const Moment now{t, this->rule().drive(statistics(), Offer(statistics()), t)};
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

    const IndexComparator<Rule> comparator(this->rule(), *this, now);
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

}  // namespace klbandits
