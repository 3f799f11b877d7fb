// Improved UCB (Auer & Ortner 2010): drop the arms that are clearly worse, at a gap that halves.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/policy/policy.hpp"

namespace klbandits {

class ImprovedUcb final : public Policy {
 public:
  ImprovedUcb(std::size_t arms, double horizon, Bounds bounds = {}, PolicyOptions options = {})
      : Policy(arms, RewardModel::bounded(bounds), options),
        horizon_(checked_whole("horizon", horizon)),
        is_active_(arms, 1) {
    if (drifts())
      throw std::invalid_argument("ImprovedUCB drops arms for good, so it takes no drift");
    set_gap(1);
  }

  [[nodiscard]] std::unique_ptr<Policy> clone() const override { return clone_as(*this); }

  std::vector<double> indices() override { refuse_method("indices"); }

  [[nodiscard]] bool reviews_arms() const override { return true; }

 protected:
  /// The last active arm is pulled from then on.
  CertifiedChoice choose_and_certify(double wanted) override {
    const bool is_settled = active_arms() == 1 && statistics().awaited() == 0 &&
                            first_untried(Offer(statistics())) == no_arm;
    return {select(), is_settled ? LeadCertificate{infinity, 0, wanted} : LeadCertificate{}};
  }

  [[nodiscard]] PolicySpec describe() const override {
    return spec_of("ImprovedUCB", statistics().model()).with("horizon", horizon_);
  }

  KLBANDITS_FLATTEN std::size_t choose(const Offer& offer) override {
    const std::size_t untried = first_untried(offer);
    if (untried != no_arm) return untried;
    const bool is_greedy = offer.is_everything() || offers_every_active_arm(offer);
    const auto place_of = [&](std::size_t arm) {
      const double own = statistics().pulls(arm);
      if (is_active(arm) && own < target_) return std::pair(0, own);
      if (is_greedy) return std::pair(is_active(arm) ? 1 : 2, -statistics().merit(arm));
      // The phases compare no dropped arms, and wait for an absent one: UCB stands in for them.
      const double level = std::log(std::max(statistics().clock(), 1.0)) / own;
      return std::pair(1, -(statistics().rescaled_mean(arm) + std::sqrt(level / 2)));
    };
    std::size_t best = no_arm;
    std::pair<int, double> best_place;
    offer.for_each_eligible([&](std::size_t arm) {
      // An arm that is short of the target comes first, and among those the one with fewer pulls.
      if (best != no_arm && best_place.first == 0 && statistics().pulls(arm) > best_place.second)
        return;
      const std::pair place = place_of(arm);
      if (best == no_arm || place < best_place ||
          (place == best_place && order().precedes(arm, best))) {
        best = arm;
        best_place = place;
      }
    });
    return best;
  }

  void on_reward(std::size_t /*arm*/, double /*reward*/, double /*count*/) override { review(); }
  void on_arm_added() override { is_active_.push_back(1); }

  void on_arm_removed(std::size_t arm) override {
    is_active_.erase(is_active_.begin() + static_cast<std::ptrdiff_t>(arm));
    if (active_arms() == 0) std::ranges::fill(is_active_, 1);
    review();
  }

  void check_supported(const char* method) const override { refuse_method(method); }

  [[nodiscard]] std::vector<double> schedule() const override {
    std::vector<double> saved{gap_};
    saved.insert(saved.end(), is_active_.begin(), is_active_.end());
    return saved;
  }

  void restore_schedule(std::span<const double> saved, std::span<const Tally> tallies) override {
    int exponent = 0;
    require_consistent(
        !saved.empty() && saved[0] <= 1 && std::frexp(saved[0], &exponent) == 0.5 &&
            is_flag_per_arm(saved.subspan(1), tallies.size()) &&
            std::ranges::count(saved.subspan(1), 1) > 0,
        "schedule must hold a power of 1/2, then a 0 or a 1 for each arm, with at least one 1");
    set_gap(saved[0]);
    is_active_.assign(saved.begin() + 1, saved.end());
  }

 private:
  [[noreturn]] static void refuse_method(const char* method) {
    throw Unsupported(std::string("ImprovedUCB drops arms for good, so it has no ") + method);
  }

  [[nodiscard]] bool is_active(std::size_t arm) const { return is_active_[arm] != 0; }
  [[nodiscard]] std::ptrdiff_t active_arms() const { return std::ranges::count(is_active_, 1); }

  [[nodiscard]] bool offers_every_active_arm(const Offer& offer) const {
    return std::ranges::count_if(offer.among(), [&](std::size_t arm) { return is_active(arm); }) ==
           active_arms();
  }
  [[nodiscard]] double scaled_horizon() const { return horizon_ * (gap_ * gap_); }
  [[nodiscard]] bool is_in_phase() const { return scaled_horizon() > std::numbers::e; }

  void set_gap(double gap) {
    gap_ = gap;
    target_ = is_in_phase() ? std::ceil(2 * std::log(scaled_horizon()) / (gap * gap)) : 1;
  }

  void review() {
    note_pass(statistics().size());
    while (is_in_phase()) {
      double best = -infinity;
      for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
        if (!is_active(arm)) continue;
        if (statistics().count(arm) < target_) return;
        best = std::max(best, statistics().rescaled_mean(arm));
      }
      if (active_arms() == 1) return;
      const double radius = std::sqrt(std::log(scaled_horizon()) / (2 * target_));
      for (std::size_t arm = 0; arm < statistics().size(); ++arm) {
        if (statistics().rescaled_mean(arm) + radius < best - radius) is_active_[arm] = 0;
      }
      set_gap(gap_ / 2);
    }
  }

  double horizon_;
  double gap_ = 1;
  double target_ = 1;           // the pulls that this phase brings each active arm to
  std::vector<int> is_active_;  // 0 or 1 per arm: std::vector<bool> is slower
};

}  // namespace klbandits
