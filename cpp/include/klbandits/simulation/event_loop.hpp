// One policy against one source of rewards. Its events are changes of leader: the rounds in
// between are known from the leader's certificate, and cost the policy no decision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "klbandits/policy/policy.hpp"
#include "klbandits/simulation/leaper.hpp"
#include "klbandits/simulation/rewards.hpp"
#include "klbandits/simulation/workers.hpp"

namespace klbandits {

template <class Rewards>
class EventLoop {
 public:
  /// `leaps` draws the totals of the arms that have a leap law.
  EventLoop(Policy& policy, Rewards& rewards, Generator leaps, const Worker& worker)
      : policy_(&policy), leaper_(policy, rewards, leaps, worker), worker_(&worker) {
    if (!rewards.aggregates()) return;
    policy.allow_near_ties();
    if (is_thinnable(policy)) thinnable_ = dynamic_cast<RandomisedPolicy*>(&policy);
    if (policy.has_leaders_under_floor()) stretch_ = shortest_stretch();
  }

  /// Plays `rounds` rounds, each reward known before the next choice. Calls note(arm, pulls) on
  /// each stretch of pulls of one arm.
  template <class Note>
  void play(std::int64_t rounds, Note&& note) {
    while (rounds > 0) {
      worker_->check();
      rounds -= thinnable_ != nullptr ? play_likely_lead(rounds, note)
                : stretch_ > 0        ? play_under_floor(rounds, note)
                                      : play_lead(rounds, note);
    }
  }

  /// Plays one round, and asks for no certificate. Returns the arm.
  std::size_t play_one() {
    worker_->check();
    const std::size_t arm = policy_->select();
    leaper_.deliver_one(arm);
    return arm;
  }

  /// Chooses `rounds` times with reserve, and leaves the pulls pending.
  template <class Note>
  void reserve(std::int64_t rounds, Note&& note) {
    if (std::cmp_less(rounds, policy_->statistics().size())) {
      for (; rounds > 0; --rounds) {
        worker_->check();
        note(policy_->reserve(), 1);
      }
      return;
    }
    const auto count = static_cast<double>(rounds);
    std::vector<double> pulls;
    if (thinnable_ != nullptr && rounds >= fewest_reserves_at_once) {
      pulls = thinnable_->reserve_at_once(count, leaper_.generator());
    }
    if (pulls.empty()) pulls = policy_->reserve_many(count, {}, [this] { worker_->check(); });
    for (std::size_t arm = 0; arm < pulls.size(); ++arm) {
      if (pulls[arm] > 0) note(arm, static_cast<std::int64_t>(pulls[arm]));
    }
  }

  /// Settles `pulls` of the arm's pending pulls.
  void deliver(std::size_t arm, std::int64_t pulls) { leaper_.deliver(arm, pulls); }

 private:
  // Challenges more frequent than this cost more than the rounds between them.
  static constexpr double highest_challenge_chance = 0.05;

  // Fewer cost less than their chances do.
  static constexpr std::int64_t fewest_reserves_at_once = 500;

  /// A proof for a stretch solves every index, which fewer rounds would not repay.
  [[nodiscard]] std::int64_t shortest_stretch() const {
    return 128 * static_cast<std::int64_t>(policy_->statistics().size());
  }

  /// This and the next two play at most `rounds` rounds, and return how many.
  template <class Note>
  std::int64_t play_lead(std::int64_t rounds, Note& note) {
    const auto wanted = static_cast<double>(rounds - 1);
    auto [arm, certificate] = policy_->lead(wanted);
    std::int64_t pulls = 1;
    if (certificate.pulls >= 1) {
      pulls = leaper_.follow(arm, certificate.slack, certificate.threshold,
                             1 + static_cast<std::int64_t>(std::min(certificate.pulls, wanted)));
    } else {
      leaper_.deliver_one(arm);
    }
    note(arm, pulls);
    return pulls;
  }

  /// The wait for a challenge is memoryless, so it can be discarded when the certificate ends.
  template <class Note>
  KLBANDITS_OUTLINE std::int64_t play_likely_lead(std::int64_t rounds, Note& note) {
    const double retry_free = policy_->rounds_without_retry();
    if (retry_free < 1) {
      note(play_one(), 1);
      return 1;
    }
    if (retry_free < static_cast<double>(rounds)) rounds = static_cast<std::int64_t>(retry_free);
    LikelyLead lead = thinnable_->likely_lead();
    if (!(lead.challenge_chance <= highest_challenge_chance)) {
      const auto t = static_cast<std::int64_t>(policy_->statistics().t());
      const std::int64_t plain = std::min({rounds, 16 + t / 64, std::int64_t{4096}});
      for (std::int64_t round = 0; round < plain; ++round) note(play_one(), 1);
      return plain;
    }
    LeadCertificate& certificate = lead.certificate;
    const double wait = std::floor(draw_exponential(leaper_.generator()) /
                                   std::abs(std::log1p(-lead.challenge_chance)));
    const double last = std::min(certificate.pulls, static_cast<double>(rounds - 1));
    const auto most =
        wait <= last ? static_cast<std::int64_t>(wait) : 1 + static_cast<std::int64_t>(last);
    const std::int64_t pulls =
        leaper_.follow(lead.arm, certificate.slack, certificate.threshold, most);
    if (pulls > 0) note(lead.arm, pulls);
    if (wait > last || pulls < most || certificate.slack < 0) return pulls;
    const std::size_t arm = thinnable_->settle_challenge(lead);
    leaper_.deliver_one(arm);
    note(arm, 1);
    return pulls + 1;
  }

  /// While the rule's choice is sure, the pulls under min_share are multinomial. The length of a
  /// stretch is fixed before they are drawn, so that it does not bias them.
  template <class Note>
  KLBANDITS_OUTLINE std::int64_t play_under_floor(std::int64_t rounds, Note& note) {
    const PolicyOptions& options = policy_->options();
    rounds = std::min(rounds, stretch_);
    const auto count = static_cast<double>(rounds);
    const std::size_t leader =
        rounds < shortest_stretch()
            ? no_arm
            : policy_->leader_under_floor(count, likely_most(count, options.min_share));
    if (leader == no_arm) {
      stretch_ = std::max(rounds / 2, shortest_stretch());
      if (rounds > shortest_stretch()) return 0;
      for (std::int64_t round = 0; round < rounds; ++round) note(play_one(), 1);
      return rounds;
    }
    stretch_ = std::max(stretch_, rounds + rounds / 4);
    std::vector<double> chances(policy_->statistics().size(), options.min_share);
    chances[leader] = options.with_floor(1, chances.size());
    const std::vector<double> pulls = draw_multinomial(leaper_.generator(), count, chances);
    for (std::size_t arm = 0; arm < pulls.size(); ++arm) {
      leaper_.deliver(arm, static_cast<std::int64_t>(pulls[arm]));
      if (pulls[arm] > 0) note(arm, static_cast<std::int64_t>(pulls[arm]));
    }
    return rounds;
  }

  Policy* policy_;
  RandomisedPolicy* thinnable_ = nullptr;
  std::int64_t stretch_ = 0;  // the next to try under a floor, or 0 if there are none
  Leaper<Rewards> leaper_;
  const Worker* worker_;
};

}  // namespace klbandits
