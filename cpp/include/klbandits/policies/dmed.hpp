// DMED (Honda & Takemura 2010): play through the list of arms with N distance + log N <= log t.
// The schedule holds a 1 for each arm that is on the list, else a 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "klbandits/policies/imed.hpp"

namespace klbandits {

/// Where no listed arm is on offer, the choice is IMED's.
template <class Distance>
class DmedPolicy final : public IndexPolicy<ImedRule<Distance>> {
  using Base = IndexPolicy<ImedRule<Distance>>;

 public:
  explicit DmedPolicy(std::size_t arms, Distance distance = Distance(), PolicyOptions options = {})
      : Base(arms, ImedRule<Distance>(std::move(distance)), options) {
    this->schedule().assign(arms, 0);
  }

  [[nodiscard]] std::unique_ptr<Policy> clone() const override {
    return std::make_unique<DmedPolicy>(*this);
  }

 protected:
  [[nodiscard]] PolicySpec describe() const override { return this->rule().spec("DMED"); }

  std::size_t choose(const Offer& offer) override {
    const std::size_t untried = this->first_untried(offer);
    if (untried != no_arm) return untried;
    std::size_t first = no_arm;
    offer.for_each_eligible([&](std::size_t arm) {
      if (is_favoured(arm) && (first == no_arm || this->is_less_busy(arm, first))) first = arm;
    });
    return first != no_arm ? first : Base::choose(offer);
  }

  [[nodiscard]] bool can_certify() const override { return false; }
  Turn choose_and_certify(double /*wanted*/) override { return {this->select(), {}}; }

  [[nodiscard]] bool is_favoured(std::size_t arm) const override {
    return this->schedule()[arm] != 0;
  }

  double reserve_ahead(double /*count*/, const Offer& /*offer*/, const Poll& /*poll*/) override {
    return 0;
  }

  void on_reward(std::size_t arm, double /*reward*/, double /*count*/) override {
    this->on_change(arm);
    this->schedule()[arm] = 0;
    if (!this->keeps_history()) renew_empty_list();
  }

  void on_block_end() override { renew_empty_list(); }

  void on_arm_added() override {
    this->schedule().push_back(0);
    this->on_reset();
  }

  void on_arm_removed(std::size_t arm) override {
    this->schedule().erase(this->schedule().begin() + static_cast<std::ptrdiff_t>(arm));
    review();
  }

  void on_forget(double /*factor*/) override { review(); }
  void on_merge(const Policy& /*other*/, std::span<const std::size_t> /*places*/) override {
    review();
  }

  void check_schedule(const State& state) const override {
    require_consistent(has_flag_per_arm(state, 0), "schedule must hold a 0 or a 1 for each arm");
  }

 private:
  void review() {
    this->on_reset();
    renew_empty_list();
  }

  /// From the recorded rewards alone. If no arm qualifies, the nearest does.
  void renew_empty_list() {
    const ArmStatistics& statistics = this->statistics();
    for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
      if (is_favoured(arm) || !statistics.has_reward(arm)) return;
    }
    const auto comparator = this->comparator_for(Offer(statistics));
    const double least = -std::log(std::max(statistics.t(), 1.0));
    bool is_empty = true;
    for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
      Candidate listed = comparator.candidate({arm, statistics.count(arm)});
      if (comparator.reaches(listed, least)) {
        this->schedule()[arm] = 1;
        is_empty = false;
      }
    }
    if (!is_empty) return;
    Candidate best = comparator.candidate({0, statistics.count(0)});
    for (std::size_t arm = 1; arm < statistics.size(); ++arm) {
      Candidate rival = comparator.candidate({arm, statistics.count(arm)});
      if (comparator.prefers(rival, best)) best = rival;
    }
    this->schedule()[best.standing.arm] = 1;
  }
};

using Dmed = DmedPolicy<FamilyDistance>;
using EmpiricalDmed = DmedPolicy<EmpiricalDistance>;

}  // namespace klbandits
