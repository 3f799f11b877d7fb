// DMED (Honda & Takemura 2010): play through the list of arms with N distance + log N <= log t.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "klbandits/engine/near_arms.hpp"
#include "klbandits/policies/imed.hpp"

namespace klbandits {

/// Where no listed arm is on offer, the choice is IMED's.
template <class Distance>
class DmedPolicy final : public IndexPolicy<ImedRule<Distance>> {
  using Base = IndexPolicy<ImedRule<Distance>>;

 public:
  explicit DmedPolicy(std::size_t arms, Distance distance = Distance(), PolicyOptions options = {})
      : Base(arms, ImedRule<Distance>(std::move(distance)), options), is_listed_(arms) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return Base::clone_as(*this); }

  /// A new list is made after whichever reward empties the last one.
  [[nodiscard]] bool ignores_order() const override { return false; }
  [[nodiscard]] bool reviews_arms() const override { return !keeps_near_arms(); }
  [[nodiscard]] std::optional<CoinFormula> coin_formula() const override { return std::nullopt; }

 protected:
  [[nodiscard]] PolicySpec describe() const override { return this->rule().spec("DMED"); }

  std::size_t choose(const Offer& offer) override {
    certified_ = no_arm;
    const std::size_t untried = this->first_untried(offer);
    if (untried != no_arm) return untried;
    std::size_t first = no_arm;
    offer.for_each_eligible([&](std::size_t arm) {
      if (is_listed_[arm] != 0 && (first == no_arm || this->is_less_busy(arm, first))) first = arm;
    });
    return first != no_arm ? first : Base::choose(offer);
  }

  /// An arm with the best mean is always listed, and it is alone while every other index is below
  /// -log t. IMED's certificate proves that of -log N, so this one has t - N pulls fewer.
  CertifiedChoice choose_and_certify(double wanted) override {
    const ArmStatistics& statistics = this->statistics();
    const std::size_t arm = this->select();
    if (arm != alone_ || statistics.awaited() > 0 || is_listed_[arm] == 0) return {arm, {}};
    const auto comparator = this->comparator_for(Offer(statistics));
    const Candidate leader{{arm, statistics.count(arm)}};
    const Rivals rivals = this->exact_rivals(leader, listing_bar(), comparator);
    const double others = std::max(statistics.t() - leader.standing.pulls, 0.0) + 1;
    LeadCertificate certificate = this->certify(leader, comparator.now(), rivals, wanted + others);
    certificate.pulls -= others;
    certified_ = arm;
    return {arm, certificate};
  }

  double reserve_ahead(double /*count*/, const Offer& /*offer*/, const Poll& /*poll*/) override {
    return 0;
  }

  /// Rewards under a certificate come in any grouping, and an early group may list other arms. Only
  /// the list after the last group is right, so each group starts from an empty one.
  void on_reward(std::size_t arm, double reward, double count) override {
    Base::on_reward(arm, reward, count);
    if (arm != certified_) certified_ = no_arm;
    listed_ -= std::exchange(is_listed_[arm], 0);
    if (arm == certified_ && listed_ > 0) {
      std::ranges::fill(is_listed_, 0);
      listed_ = 0;
    }
    if (!this->keeps_blocks()) renew_empty_list();
  }

  void on_change(std::size_t arm) override {
    Base::on_change(arm);
    near_.note_change(arm);
    if (!this->statistics().has_reward(arm)) tried_ = std::min(tried_, arm);
  }

  void on_block_end() override { renew_empty_list(); }

  void on_reset() override {
    Base::on_reset();
    near_.clear();
    alone_ = certified_ = no_arm;
    tried_ = 0;
  }

  void on_arm_added() override {
    is_listed_.push_back(0);
    this->on_reset();
  }

  void on_arm_removed(std::size_t arm) override {
    listed_ -= is_listed_[arm];
    is_listed_.erase(is_listed_.begin() + static_cast<std::ptrdiff_t>(arm));
    review();
  }

  void on_forget(double /*factor*/) override { review(); }
  void on_merge(const Policy& /*other*/, std::span<const std::size_t> /*places*/) override {
    review();
  }

  [[nodiscard]] std::vector<double> schedule() const override {
    return {is_listed_.begin(), is_listed_.end()};
  }

  void restore_schedule(std::span<const double> saved, std::span<const Tally> tallies) override {
    require_consistent(is_flag_per_arm(saved, tallies.size()),
                       "schedule must hold a 0 or a 1 for each arm");
    is_listed_.assign(saved.begin(), saved.end());
    listed_ = std::reduce(is_listed_.begin(), is_listed_.end());
  }

 private:
  /// A pass over a few arms is faster. A discount moves every index, so no ceiling would last.
  [[nodiscard]] bool keeps_near_arms() const {
    return this->statistics().size() > 256 && this->options().discount() == nullptr;
  }

  void review() {
    this->on_reset();
    renew_empty_list();
  }

  [[nodiscard]] double listing_bar() const {
    return -std::log(std::max(this->statistics().t(), 1.0));
  }

  /// From the recorded rewards alone. If no arm qualifies, the nearest does.
  void renew_empty_list() {
    const ArmStatistics& statistics = this->statistics();
    alone_ = no_arm;
    if (listed_ > 0) return;
    while (tried_ < statistics.size() && statistics.has_reward(tried_)) ++tried_;
    if (tried_ < statistics.size()) return;

    const auto comparator = this->comparator_for(Offer(statistics));
    const double bar = listing_bar();
    const auto list = [&](std::size_t arm) {
      is_listed_[arm] = 1;
      alone_ = ++listed_ == 1 && statistics.awaited() == 0 ? arm : no_arm;
    };
    const auto look_at = [&](std::size_t arm) {
      Candidate recorded = comparator.candidate({arm, statistics.count(arm)});
      if (comparator.reaches(recorded, bar)) list(arm);
      return recorded.bracket;
    };
    if (keeps_near_arms()) {
      near_.for_each(statistics.size(), bar, comparator.now().drive, look_at);
    } else {
      note_pass(statistics.size());
      for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
        if (statistics.awaited(arm) > 0) {
          look_at(arm);
        } else if (this->lines().reaches(*this, arm, bar, comparator)) {
          list(arm);
        }
      }
    }
    if (listed_ > 0) return;
    Candidate best = comparator.candidate({0, statistics.count(0)});
    for (std::size_t arm = 1; arm < statistics.size(); ++arm) {
      Candidate rival = comparator.candidate({arm, statistics.count(arm)});
      if (comparator.prefers(rival, best)) best = rival;
    }
    is_listed_[best.standing.arm] = listed_ = 1;
  }

  std::vector<int> is_listed_;  // 0 or 1 per arm: std::vector<bool> is slower
  int listed_ = 0;
  // The only arm of a list that was just made, and the arm of the last certificate.
  std::size_t alone_ = no_arm;
  std::size_t certified_ = no_arm;
  std::size_t tried_ = 0;  // Every arm before this one has a reward.
  detail::NearArms near_;
};

using Dmed = DmedPolicy<FamilyDistance>;
using EmpiricalDmed = DmedPolicy<EmpiricalDistance>;

}  // namespace klbandits
