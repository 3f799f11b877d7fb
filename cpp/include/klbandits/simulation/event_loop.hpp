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
  }

  /// Plays `rounds` rounds, each reward known before the next choice. Calls note(arm, pulls) on
  /// each stretch of pulls of one arm.
  template <class Note>
  void play(std::int64_t rounds, Note&& note) {
    while (rounds > 0) {
      worker_->check();
      rounds -= thinnable_ != nullptr ? play_likely_lead(rounds, note) : play_lead(rounds, note);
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
    const std::vector<double> pulls =
        policy_->reserve_many(static_cast<double>(rounds), {}, [this] { worker_->check(); });
    for (std::size_t arm = 0; arm < pulls.size(); ++arm) {
      if (pulls[arm] > 0) note(arm, static_cast<std::int64_t>(pulls[arm]));
    }
  }

  /// Settles `pulls` of the arm's pending pulls.
  void deliver(std::size_t arm, std::int64_t pulls) { leaper_.deliver(arm, pulls); }

 private:
  // Challenges more frequent than this cost more than the rounds between them.
  static constexpr double highest_challenge_chance = 0.05;

  /// This and the next play 1 to `rounds` rounds, and return how many.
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

  Policy* policy_;
  RandomisedPolicy* thinnable_ = nullptr;
  Leaper<Rewards> leaper_;
  const Worker* worker_;
};

}  // namespace klbandits
