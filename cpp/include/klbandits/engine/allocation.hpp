// The outcome of many reserves in a row, without making them one by one.
//
// An arm's claim to its next pull falls with each pull that it gets and rises with each step. The
// guess is the n best claims as of the last step. It is right if no step can take a claim outside
// it. With D steps to go, D claims of the guess are open, and a step goes outside only if all D are
// below the best outside claim. So it suffices that fewer than D claims of the guess are below
// that one, which one count shows for a whole window of steps: the guess at the window's start
// against the outside at its end.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

template <IndexRule Rule>
class Allocation {
 public:
  Allocation(Rule& rule, const Policy& policy, const Offer& offer, const Poll& poll)
      : rule_(&rule), policy_(&policy), offer_(&offer), poll_(&poll), pending_(offer.awaited()) {}

  /// Pulls for each arm on offer after the first of `count` reserves: nearly all of them, or none
  /// (an empty vector) where making them is cheaper or no proof is found.
  std::vector<double> most_of(double count) {
    const bool keeps_laws = policy_->statistics().model().keeps == Keeps::law;
    if (count < arms() * (keeps_laws ? 1600 : 400)) return {};
    // Arms held at the average get a pull in each cycle of as many steps as arms, so only a whole
    // number of cycles is sure to leave none owed. A proof also fails where one arm overtakes
    // another in the last steps: then stop earlier.
    const double whole = count - std::fmod(pending_ + count, arms());
    for (const double cycles : {0.0, 1.0, 3.0, 10.0, 37.0, 150.0}) {
      if (static_cast<double>(claims_) > count) break;
      if (auto pulls = after(whole - cycles * arms())) return *std::move(pulls);
    }
    return {};
  }

 private:
  /// Pulls for each arm on offer after `steps` reserves, if that can be proven with little work.
  std::optional<std::vector<double>> after(double steps) {
    std::vector<double> pulls = best_claims(steps);
    double width = 1;
    // The proof is given up once it has solved an index for each step, or taken some seconds.
    const double budget = std::min(steps, 1e8);
    for (double end = steps - 1; end >= 0;) {
      if (static_cast<double>(claims_) > budget) return std::nullopt;
      const double start = std::max(0.0, end - width + 1);
      if (stays_inside(pulls, start, end, steps)) {
        end = start - 1;
        width *= 2;
      } else if (width > 1) {
        width = std::ceil(width / 4);
      } else {
        return std::nullopt;
      }
    }
    return pulls;
  }

  struct Step {
    Moment moment;
    double pending;
  };

  struct Claim {
    bool is_eligible;
    bool is_untried;
    double index;
    double tie_break;
    std::size_t place;  // in the offer
  };

  [[nodiscard]] double arms() const { return static_cast<double>(offer_->size()); }

  Step at(double step) {
    const ArmStatistics& statistics = policy_->statistics();
    const double t = statistics.clock() + step;
    return {{t, rule_->drive(statistics, *offer_, t)}, pending_ + step};
  }

  /// The claim of an arm that has had `pulls` more pulls.
  Claim claim(std::size_t place, double pulls, const Step& step) {
    if (++claims_ % 16 == 0) (*poll_)();
    const ArmStatistics& statistics = policy_->statistics();
    const std::size_t arm = (*offer_)[place];
    Tally tally = statistics[arm];
    tally.pending += pulls;
    const bool is_eligible = !is_passed_over(tally, step.pending, offer_->size());
    if (tally.count == 0) return {is_eligible, true, 0, -tally.pending, place};
    const double index = checked_index(*rule_, statistics, {arm, tally.pulls()}, step.moment);
    return {is_eligible, false, index, statistics.merit(arm), place};
  }

  [[nodiscard]] bool is_below(const Claim& a, const Claim& b) const {
    const auto left = std::tie(a.is_eligible, a.is_untried, a.index, a.tie_break);
    const auto right = std::tie(b.is_eligible, b.is_untried, b.index, b.tie_break);
    if (left != right) return left < right;
    return policy_->order().precedes((*offer_)[b.place], (*offer_)[a.place]);
  }

  /// While arms x stride claims remain to be taken, the arm whose stride-th next claim is the best
  /// has all of its next stride among them (Frederickson & Johnson 1982).
  std::vector<double> best_claims(double steps) {
    const Step last = at(steps - 1);
    const auto below = [this](const Claim& a, const Claim& b) { return is_below(a, b); };
    std::vector<double> pulls(offer_->size());
    std::vector<Claim> heap(offer_->size());
    for (double left = steps; left > 0;) {
      const double stride = std::max(1.0, std::floor(left / (2 * arms())));
      for (std::size_t i = 0; i < heap.size(); ++i) heap[i] = claim(i, pulls[i] + stride - 1, last);
      std::ranges::make_heap(heap, below);
      for (; left > arms() * (stride - 1); left -= stride) {
        std::ranges::pop_heap(heap, below);
        const std::size_t place = heap.back().place;
        pulls[place] += stride;
        heap.back() = claim(place, pulls[place] + stride - 1, last);
        std::ranges::push_heap(heap, below);
      }
    }
    return pulls;
  }

  /// A claim is below the outside one by its index, or by being passed over. Over a cycle of as
  /// many steps as arms, each arm has at most one claim fewer passed over. So the spare claims
  /// never grow from one cycle to the next, and are fewest at the window's end or at its last
  /// cycle's.
  bool stays_inside(const std::vector<double>& pulls, double start, double end, double steps) {
    const Step late = at(end);
    Claim outside = claim(0, pulls[0], late);
    for (std::size_t i = 1; i < pulls.size(); ++i) {
      const Claim other = claim(i, pulls[i], late);
      if (is_below(outside, other)) outside = other;
    }
    if (!outside.is_eligible) return true;
    const Step early{at(start).moment, infinity};
    const double turn = std::max(start, end - std::fmod(pending_ + end + 1, arms()));
    double spare_at_end = steps - end;
    double spare_at_turn = steps - turn;
    for (std::size_t i = 0; i < pulls.size(); ++i) {
      const double by_index = claims_below(outside, i, pulls[i], early);
      spare_at_end -= std::max(by_index, claims_passed_over(i, pulls[i], end));
      spare_at_turn -= std::max(by_index, claims_passed_over(i, pulls[i], turn));
      if (std::min(spare_at_end, spare_at_turn) <= 0) return false;
    }
    return true;
  }

  /// How many of the arm's first `pulls` claims are passed over at that step.
  [[nodiscard]] double claims_passed_over(std::size_t place, double pulls, double step) const {
    const Tally tally = policy_->statistics()[(*offer_)[place]];
    const double total = pending_ + step;
    const double average = (total - std::fmod(total, arms())) / arms();
    const double most = std::max(std::floor(tally.count * tally.count), average);
    return std::clamp(tally.pending + pulls - 1 - most, 0.0, pulls);
  }

  /// Counts the arm's first `pulls` claims that are below `bar`, erring up by at most an eighth.
  double claims_below(const Claim& bar, std::size_t place, double pulls, const Step& step) {
    const auto has_as_many = [&](double count) {
      return count <= pulls && is_below(claim(place, pulls - count, step), bar);
    };
    double enough = 0;
    double too_many = 1;
    while (has_as_many(too_many)) enough = std::exchange(too_many, 4 * too_many);
    while (too_many - enough > 1 + enough / 8) {
      const double middle = std::floor((enough + too_many) / 2);
      (has_as_many(middle) ? enough : too_many) = middle;
    }
    return std::min(pulls, too_many - 1);
  }

  Rule* rule_;
  const Policy* policy_;
  const Offer* offer_;
  const Poll* poll_;
  double pending_;
  std::size_t claims_ = 0;
};

}  // namespace klbandits
