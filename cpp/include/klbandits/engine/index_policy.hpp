// The selection engine that every index rule plugs into.
//
// Each waiting arm has a ceiling, good until the drive passes its expiry. The last winner keeps the
// lead if its floor is above them all; otherwise only the arms whose ceilings reach it are looked
// at. Brackets decide a comparison only when they are disjoint, so the result is always that of
// solving every index.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "klbandits/engine/allocation.hpp"
#include "klbandits/engine/referee.hpp"
#include "klbandits/engine/roster.hpp"
#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

template <IndexRule Rule>
class IndexPolicy : public Policy {
 public:
  explicit IndexPolicy(std::size_t arms, Rule rule = Rule(), PolicyOptions options = {})
      : Policy(arms, rule.model(), options), rule_(std::move(rule)) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override {
    return std::make_unique<IndexPolicy>(*this);
  }

  std::vector<double> indices() override {
    const Moment now = referee(Offer(ledger())).now();
    std::vector<double> all(ledger().size(), infinity);
    for (std::size_t arm = 0; arm < all.size(); ++arm) {
      if (ledger()[arm].count == 0) continue;
      all[arm] = rule_.index(ledger(), {arm, ledger()[arm].pulls()}, now);
      if constexpr (!requires { requires !Rule::in_reward_units; }) {
        all[arm] = ledger().model().in_reward_units(all[arm]);
      }
    }
    return all;
  }

  [[nodiscard]] bool gives_leases() const override { return has_leases; }

  Turn lead(double wanted) override {
    if (ledger().size() == 1) return {0, {infinity, 0, wanted}};
    if (!has_leases || ledger().pending() > 0) return {select(), {}};
    const Offer everything(ledger());
    const Referee<Rule> judge = referee(everything);
    if (roster_.first_untried() != no_arm) return {roster_.first_untried(), {}};
    // A lease ends a little short of the expiry that bounds it. Renew that ceiling now.
    if (judge.now().t > lease_end_) roster_.void_ceiling(roster_.tree().earliest());
    lease_end_ = infinity;
    const Contender best = contest(judge);
    if (best.bracket.floor == -infinity) return {scan(everything, judge), {}};
    return {best.standing.arm, lease(best, judge, wanted)};
  }

 protected:
  std::size_t choose(const Offer& offer) override {
    const Referee<Rule> judge = referee(offer);
    if (!offer.is_everything()) return scan(offer, judge);
    const std::size_t untried = roster_.first_untried();
    if (untried != no_arm && !is_busy(untried)) return untried;
    const Contender best = contest(judge);
    // An index of -infinity looks like no arm at all in the tree.
    return best.bracket.floor == -infinity ? scan(offer, judge) : best.standing.arm;
  }

  std::vector<std::size_t> rank(std::size_t count, const Offer& offer) override {
    const Referee<Rule> judge = referee(offer);
    const double pending = offer.pending();
    std::vector<Contender> field(offer.size());
    for (std::size_t i = 0; i < field.size(); ++i) {
      field[i] = ledger()[offer[i]].count > 0 ? judge.enter(offer[i]) : Contender{{offer[i]}};
    }
    const auto tier = [&](std::size_t arm) {
      return std::tuple(is_passed_over(ledger()[arm], pending, offer.size()),
                        ledger()[arm].count > 0, !is_favoured(arm));
    };
    std::vector<std::size_t> places(field.size());
    std::iota(places.begin(), places.end(), std::size_t{0});
    const auto end = places.begin() + static_cast<std::ptrdiff_t>(count);
    std::partial_sort(places.begin(), end, places.end(), [&](std::size_t i, std::size_t j) {
      if (tier(offer[i]) != tier(offer[j])) return tier(offer[i]) < tier(offer[j]);
      const bool by_turns = ledger()[offer[i]].count == 0 || is_favoured(offer[i]);
      return by_turns ? is_less_busy(offer[i], offer[j]) : judge.prefers(field[i], field[j]);
    });
    places.resize(count);
    for (std::size_t& place : places) place = offer[place];
    return places;
  }

  /// Such arms take turns ahead of those that are ranked by index.
  [[nodiscard]] virtual bool is_favoured(std::size_t /*arm*/) const { return false; }

  double reserve_ahead(double count, const Offer& offer, const Poll& poll) override {
    if constexpr (requires { requires Rule::falls_with_pulls; }) {
      refresh();
      const std::vector<double> pulls = Allocation(rule_, *this, offer, poll).most_of(count);
      for (std::size_t i = 0; i < pulls.size(); ++i) hold(offer[i], pulls[i]);
      return std::accumulate(pulls.begin(), pulls.end(), 0.0);
    } else {
      return 0;
    }
  }

  void on_change(std::size_t arm) override {
    if (is_stale_) return;
    if constexpr (requires { rule_.changed(ledger(), arm); }) rule_.changed(ledger(), arm);
    roster_.reseat(arm, *this);
  }

  void on_reset() override { is_stale_ = true; }

  Rule& rule() { return rule_; }

  Referee<Rule> referee(const Offer& offer) {
    if (is_stale_) refresh();
    const double t = ledger().clock();
    return {rule_, *this, {t, rule_.drive(ledger(), offer, t)}};
  }

 private:
  static constexpr bool has_leases = requires(Rule rule, const Ledger& ledger) {
    rule.lease(ledger, Standing{}, Moment{}, Bracket{}, Rivals{}, 1.0);
  };

  static constexpr double lookahead() {
    if constexpr (requires { Rule::lookahead; }) {
      return Rule::lookahead;
    } else {
      return 0.25;
    }
  }

  void refresh() {
    if (!is_stale_) return;
    if constexpr (requires { rule_.reset(ledger()); }) rule_.reset(ledger());
    roster_.rebuild(*this);
    close_losers_.reserve(ledger().size());
    lease_end_ = infinity;
    is_stale_ = false;
  }

  [[nodiscard]] bool is_busy(std::size_t arm) const {
    return ledger().pending() > 0 &&
           is_passed_over(ledger()[arm], ledger().pending(), ledger().size());
  }

  /// The decision from one pass over the offer.
  std::size_t scan(const Offer& offer, const Referee<Rule>& judge) const {
    const std::size_t untried = first_untried(offer);
    if (untried != no_arm) return untried;
    Contender best;
    offer.for_each_eligible([&](std::size_t arm) {
      Contender rival = judge.enter(arm);
      if (best.standing.arm == no_arm || judge.prefers(rival, best)) best = rival;
    });
    return best.standing.arm;
  }

  /// The best of all the eligible arms that have a reward. It becomes the roster's leader.
  Contender contest(const Referee<Rule>& judge) {
    roster_.recall(*this);
    if (roster_.leader() != no_arm && is_busy(roster_.leader())) {
      roster_.bench(roster_.leader(), *this);
    }
    Contender best = roster_.leader() != no_arm ? judge.enter(roster_.leader()) : Contender{};
    const double drive = judge.now().drive;
    for (std::size_t arm = 0; (arm = roster_.contender(best.bracket.floor, drive)) != no_arm;) {
      if (is_busy(arm)) {
        roster_.bench(arm, *this);
      } else {
        challenge(best, judge.enter(arm), judge);
      }
    }
    for (const std::size_t arm : close_losers_) {
      roster_.post(arm, outlook(judge.enter(arm).bracket, best.bracket.floor, drive), *this);
    }
    close_losers_.clear();
    return best;
  }

  void challenge(Contender& best, Contender rival, const Referee<Rule>& judge) {
    if (best.standing.arm == no_arm || judge.prefers(rival, best)) {
      roster_.crown(rival.standing.arm);
      std::swap(best, rival);
    }
    const std::size_t loser = rival.standing.arm;
    if (loser == no_arm) return;
    const CeilingTree::Entry entry = outlook(rival.bracket, best.bracket.floor, judge.now().drive);
    if (entry.ceiling < best.bracket.floor) {
      roster_.post(loser, entry, *this);
    } else if (judge.are_twins(best, rival)) {
      roster_.follow_leader(loser);
    } else {
      // Its ceiling would call it back at once, so it sits out the rest of this contest.
      roster_.lift(loser);
      close_losers_.push_back(static_cast<std::uint32_t>(loser));
    }
  }

  /// A ceiling that lasts as long as a share of the way up to `floor` allows.
  static CeilingTree::Entry outlook(const Bracket& bracket, double floor, double drive) {
    if (bracket.slope == 0) return {bracket.ceiling, drive + bracket.reach};
    const double rise = lookahead() * (floor - bracket.ceiling) / bracket.slope;
    if (!(rise > 0 && rise < infinity)) return {bracket.ceiling, drive};
    const double expiry = drive + std::min(rise, bracket.reach);
    return {bracket.ceiling + bracket.slope * (expiry - drive), expiry};
  }

  Lease lease([[maybe_unused]] const Contender& best, [[maybe_unused]] const Referee<Rule>& judge,
              [[maybe_unused]] double wanted) {
    if constexpr (has_leases) {
      const std::size_t arm = best.standing.arm;
      // It has won the ties at the top, and no arm can rise above the top.
      if (judge.is_saturated(arm)) return {0, ledger().accepted().high, wanted};
      if (roster_.has_twins(arm)) return {};
      const CeilingTree::Entry root = roster_.tree().root();
      const Lease granted = rule_.lease(ledger(), best.standing, judge.now(), best.bracket,
                                        {root.ceiling, root.expiry}, wanted);
      if (granted.ends_with_expiry) lease_end_ = judge.now().t + granted.pulls;
      return granted;
    } else {
      return {};
    }
  }

  Rule rule_;
  Roster roster_;
  std::vector<std::uint32_t> close_losers_;
  double lease_end_ = infinity;
  bool is_stale_ = true;
};

}  // namespace klbandits
