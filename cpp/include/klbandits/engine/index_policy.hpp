// The selection engine that every index rule plugs into.
//
// Each waiting arm has a ceiling, good until the drive passes its expiry. The last winner keeps the
// lead if its floor is above them all; otherwise only the arms whose ceilings reach it are looked
// at. Bounds decide a comparison only when they are disjoint, so the result is always that of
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
#include "klbandits/engine/arm_cache.hpp"
#include "klbandits/engine/comparator.hpp"
#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

template <IndexRule Rule>
class IndexPolicy : public Policy {
  static_assert(HasSoundHooks<Rule>, "a member of the rule has a hook's name and another type");

 public:
  explicit IndexPolicy(std::size_t arms, Rule rule = Rule(), PolicyOptions options = {})
      : Policy(arms, rule.model(), options), rule_(std::move(rule)) {}

  [[nodiscard]] std::unique_ptr<Policy> clone() const override {
    return std::make_unique<IndexPolicy>(*this);
  }

  std::vector<double> indices() override {
    const Moment now = comparator_for(Offer(statistics())).now();
    const RewardModel& model = statistics().model();
    std::vector<double> all(statistics().size(), model.sign() * infinity);
    for (std::size_t arm = 0; arm < all.size(); ++arm) {
      if (!statistics().has_reward(arm)) continue;
      note_work(8);
      const double index = rule_.index(statistics(), {arm, statistics().pulls(arm)}, now);
      all[arm] = HasNoUnit<Rule> ? model.sign() * index : model.in_reward_units(index);
    }
    return all;
  }

 protected:
  [[nodiscard]] PolicySpec describe() const override {
    if constexpr (HasSpec<Rule>) {
      return rule_.spec();
    } else {
      return Policy::describe();
    }
  }

  std::size_t choose(const Offer& offer) override {
    const IndexComparator<Rule> comparator = comparator_for(offer);
    if (!offer.is_everything()) return scan(offer, comparator);
    const std::size_t untried = cache_.first_untried();
    if (untried != no_arm && !is_busy(untried)) return untried;
    const Candidate best = contest(comparator);
    // An index of -infinity looks like no arm at all in the tree.
    return best.bracket.floor == -infinity ? scan(offer, comparator) : best.standing.arm;
  }

  [[nodiscard]] bool can_certify() const override { return has_certificates; }

  Turn choose_and_certify(double wanted) override {
    if (statistics().size() == 1) return {0, {infinity, 0, wanted}};
    if (!has_certificates || statistics().pending() > 0) return {select(), {}};
    const Offer everything(statistics());
    const IndexComparator<Rule> comparator = comparator_for(everything);
    if (cache_.first_untried() != no_arm) return {cache_.first_untried(), {}};
    // A certificate ends a little short of the expiry that bounds it. Renew that ceiling now.
    if (comparator.now().t > certificate_end_) cache_.void_bound(cache_.tree().earliest());
    certificate_end_ = infinity;
    const Candidate best = contest(comparator);
    if (best.bracket.floor == -infinity) return {scan(everything, comparator), {}};
    return {best.standing.arm, certify_lead(best, comparator, wanted)};
  }

  std::vector<std::size_t> rank(std::size_t count, const Offer& offer) override {
    const IndexComparator<Rule> comparator = comparator_for(offer);
    const double pending = offer.pending();
    std::vector<Candidate> field(offer.size());
    for (std::size_t i = 0; i < field.size(); ++i) {
      note_work(8);
      field[i] = statistics().has_reward(offer[i]) ? comparator.candidate(offer[i])
                                                   : Candidate{{offer[i]}};
    }
    const auto tier = [&](std::size_t arm) {
      return std::tuple(is_passed_over(statistics(), arm, pending, offer.size()),
                        statistics().has_reward(arm), !is_favoured(arm));
    };
    std::vector<std::size_t> places(field.size());
    std::iota(places.begin(), places.end(), std::size_t{0});
    const auto end = places.begin() + static_cast<std::ptrdiff_t>(count);
    std::partial_sort(places.begin(), end, places.end(), [&](std::size_t i, std::size_t j) {
      note_work(1);
      if (tier(offer[i]) != tier(offer[j])) return tier(offer[i]) < tier(offer[j]);
      const bool by_turns = !statistics().has_reward(offer[i]) || is_favoured(offer[i]);
      return by_turns ? is_less_busy(offer[i], offer[j]) : comparator.prefers(field[i], field[j]);
    });
    places.resize(count);
    for (std::size_t& place : places) place = offer[place];
    return places;
  }

  /// Such arms take turns ahead of those that are ranked by index.
  [[nodiscard]] virtual bool is_favoured(std::size_t /*arm*/) const { return false; }

  double reserve_ahead(double count, const Offer& offer, const Poll& poll) override {
    if constexpr (FallsWithPulls<Rule>) {
      if (options().min_share > 0 || options().template drift_as<Restart>() != nullptr) return 0;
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
    if constexpr (HearsOfChanges<Rule>) rule_.changed(statistics(), arm);
    cache_.refresh_arm(arm, *this);
  }

  void on_reset() override { is_stale_ = true; }

  [[nodiscard]] bool follows_fading() const override { return FollowsFading<Rule>; }
  void on_fade() override {
    if (!is_stale_) cache_.void_faded_bounds(statistics().growth());
  }

  Rule& rule() { return rule_; }
  [[nodiscard]] const Rule& rule() const { return rule_; }

  IndexComparator<Rule> comparator_for(const Offer& offer) {
    if (is_stale_) refresh();
    const double t = statistics().clock();
    return {rule_, *this, {t, rule_.drive(statistics(), offer, t)}};
  }

 private:
  static constexpr bool has_certificates = CertifiesLeads<Rule> || GivesLeases<Rule>;

  void refresh() {
    if (!is_stale_) return;
    if constexpr (HearsOfResets<Rule>) rule_.reset(statistics());
    cache_.rebuild(*this);
    close_losers_.clear();
    close_losers_.reserve(statistics().size());
    certificate_end_ = infinity;
    is_stale_ = false;
  }

  [[nodiscard]] bool is_busy(std::size_t arm) const {
    return statistics().pending() > 0 &&
           is_passed_over(statistics(), arm, statistics().pending(), statistics().size());
  }

  /// The decision from one pass over the offer.
  std::size_t scan(const Offer& offer, const IndexComparator<Rule>& comparator) const {
    const std::size_t untried = first_untried(offer);
    if (untried != no_arm) return untried;
    Candidate best;
    offer.for_each_eligible([&](std::size_t arm) {
      Candidate rival = comparator.candidate(arm);
      if (best.standing.arm == no_arm || comparator.prefers(rival, best)) best = rival;
    });
    return best.standing.arm;
  }

  /// The best of all the eligible arms that have a reward. It becomes the cache's leader.
  Candidate contest(const IndexComparator<Rule>& comparator) {
    cache_.resume(*this);
    if (cache_.leader() != no_arm && is_busy(cache_.leader())) {
      cache_.suspend(cache_.leader(), *this);
    }
    Candidate best =
        cache_.leader() != no_arm ? comparator.candidate(cache_.leader()) : Candidate{};
    const double drive = comparator.now().drive;
    for (std::size_t looks = 1;; ++looks) {
      const std::size_t arm = cache_.next_candidate(best.bracket.floor, drive);
      if (arm == no_arm) break;
      if (looks % 1024 == 0) note_work(8192);
      if (is_busy(arm)) {
        cache_.suspend(arm, *this);
      } else {
        challenge(best, comparator.candidate(arm), comparator);
      }
    }
    for (const std::size_t arm : close_losers_) {
      cache_.set_bound(arm, outlook(comparator.candidate(arm), best, comparator.now()), *this);
    }
    close_losers_.clear();
    return best;
  }

  void challenge(Candidate& best, Candidate rival, const IndexComparator<Rule>& comparator) {
    if (best.standing.arm == no_arm || comparator.prefers(rival, best)) {
      cache_.set_leader(rival.standing.arm);
      std::swap(best, rival);
    }
    const std::size_t loser = rival.standing.arm;
    if (loser == no_arm) return;
    const Outlook ahead = outlook(rival, best, comparator.now());
    if (ahead.entry.ceiling < best.bracket.floor) {
      cache_.set_bound(loser, ahead, *this);
    } else if (comparator.always_tie(best, rival)) {
      cache_.tie_with_leader(loser);
    } else {
      // Its ceiling would call it back at once, so it sits out the rest of this contest.
      cache_.remove_bound(loser);
      close_losers_.push_back(static_cast<std::uint32_t>(loser));
    }
  }

  /// A ceiling that uses up a share of the way to the leader's floor.
  Outlook outlook(const Candidate& loser, const Candidate& best, Moment now) {
    const double distance = best.bracket.floor - loser.bracket.ceiling;
    if constexpr (FollowsFading<Rule>) {
      // Discounted arms close in on the leader steadily, and each look at one costs the same.
      if (cache_.is_discounted()) {
        return fading_outlook(loser.bracket, 0.75 * distance, now.drive,
                              rule_.fading_slope(loser.standing, now, loser.bracket),
                              statistics().growth());
      }
    }
    return steady_outlook(loser.bracket, lookahead_of<Rule>() * distance, now.drive);
  }

  LeadCertificate certify_lead([[maybe_unused]] const Candidate& best,
                               [[maybe_unused]] const IndexComparator<Rule>& comparator,
                               [[maybe_unused]] double wanted) {
    if constexpr (has_certificates) {
      const std::size_t arm = best.standing.arm;
      // It has won the ties at the top, and no arm can rise above the top.
      if (comparator.is_saturated(arm)) return {0, statistics().model().best_reward(), wanted};
      if (cache_.has_ties(arm)) return {};
      const CeilingTree::Entry root = cache_.tree().root();
      const Rivals rivals{root.ceiling, root.expiry};
      const Moment now = comparator.now();
      LeadCertificate granted;
      if constexpr (GivesLeases<Rule>) {
        granted = rule_.lease(statistics(), best.standing, now, best.bracket, rivals, wanted);
      } else {
        granted =
            rule_.certify_lead(statistics(), best.standing, now, best.bracket, rivals, wanted);
      }
      if (granted.ends_with_expiry) certificate_end_ = now.t + granted.pulls;
      return granted;
    } else {
      return {};
    }
  }

  Rule rule_;
  ArmCache cache_;
  std::vector<std::uint32_t> close_losers_;
  double certificate_end_ = infinity;
  bool is_stale_ = true;
};

}  // namespace klbandits
