// Where each arm waits between decisions. It is all cache: no decision depends on its history.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "klbandits/engine/arm_queue.hpp"
#include "klbandits/engine/ceiling_tree.hpp"
#include "klbandits/engine/twins.hpp"
#include "klbandits/policy/policy.hpp"

namespace klbandits {

/// Methods that take `policy` read its ledger and its order of ties.
class Roster {
 public:
  void rebuild(const Policy& policy) {
    const Ledger& ledger = policy.ledger();
    const std::size_t arms = ledger.size();
    seats_.assign(arms, Seat::tree);
    twins_.clear(arms);
    untried_.clear(arms);
    bench_.clear(arms);
    look_alikes_.assign(std::bit_ceil(arms), 0);
    tree_.build(arms, [&](std::size_t arm) { return ledger[arm].count > 0 ? unknown : absent; });
    for (std::size_t arm = 0; arm < arms; ++arm) {
      if (ledger[arm].count == 0) enqueue(arm, Seat::untried, policy);
    }
    leader_ = no_arm;
  }

  /// The last winner among the arms that have a reward, or no_arm. It has no ceiling.
  [[nodiscard]] std::size_t leader() const { return leader_; }
  [[nodiscard]] const CeilingTree& tree() const { return tree_; }
  [[nodiscard]] bool has_twins(std::size_t arm) const { return twins_.has_followers(arm); }

  /// The arm with no reward that has the fewest pulls pending, or no_arm.
  [[nodiscard]] std::size_t first_untried() const { return untried_.first(); }

  /// The arm's statistics or pending pulls have changed.
  void reseat(std::size_t arm, const Policy& policy) {
    if (arm == leader_) {
      if (has_twins(arm)) part_from_twins(arm, policy);
      return;
    }
    if (policy.ledger()[arm].count == 0) {
      enqueue(arm, Seat::untried, policy);
      return;
    }
    if (seats_[arm] == Seat::tree) {
      part_from_twins(arm, policy);
    } else {
      queue(seats_[arm]).drop(arm, LessBusy{&policy});
      seats_[arm] = Seat::tree;
    }
    void_ceiling(arm);
  }

  /// Sets aside an arm that is passed over, until recall finds that it no longer is.
  void bench(std::size_t arm, const Policy& policy) {
    if (arm == leader_) leader_ = no_arm;
    part_from_twins(arm, policy);
    lift(arm);
    enqueue(arm, Seat::bench, policy);
  }

  /// Benched arms have more than count^2 pulls pending, so the least busy is the first to return.
  void recall(const Policy& policy) {
    const Ledger& ledger = policy.ledger();
    while (bench_.first() != no_arm &&
           !is_passed_over(ledger[bench_.first()], ledger.pending(), ledger.size())) {
      reseat(bench_.first(), policy);
    }
  }

  /// An arm whose ceiling has expired or reaches `floor`, or no_arm.
  [[nodiscard]] std::size_t contender(double floor, double drive) const {
    const CeilingTree::Entry root = tree_.root();
    if (root.ceiling >= floor && root.ceiling > -infinity) return tree_.highest();
    return root.expiry < drive ? tree_.earliest() : no_arm;
  }

  /// Gives the arm its ceiling. Where a waiting arm is found to have the same statistics, the two
  /// share one. Otherwise the ceilings of a crowd of equals would all call them back in one round.
  void post(std::size_t arm, CeilingTree::Entry entry, const Policy& policy) {
    std::uint32_t& slot = look_alikes_[hash(policy.ledger()[arm]) & (look_alikes_.size() - 1)];
    std::size_t other = slot;
    if (other != arm && tree_.holds(other) && policy.ledger().same_statistics(arm, other)) {
      if (policy.order().precedes(other, arm)) std::swap(arm, other);
      lift(other);
      twins_.join(arm, other);
    }
    slot = static_cast<std::uint32_t>(arm);
    tree_.set(arm, entry);
  }

  void void_ceiling(std::size_t arm) { tree_.set(arm, unknown); }
  void lift(std::size_t arm) { tree_.set(arm, absent); }

  /// The caller finds a place for the old leader.
  void crown(std::size_t arm) {
    lift(arm);
    leader_ = arm;
  }

  /// The arm ties with the leader and comes after it.
  void follow_leader(std::size_t arm) {
    lift(arm);
    twins_.join(leader_, arm);
  }

 private:
  // `tree` includes the leader and the arms that follow a twin, whose entries are absent.
  enum class Seat : std::uint8_t { tree, untried, bench };

  struct LessBusy {
    const Policy* policy;
    bool operator()(std::size_t a, std::size_t b) const { return policy->is_less_busy(a, b); }
  };

  static constexpr CeilingTree::Entry absent{-infinity, infinity};
  static constexpr CeilingTree::Entry unknown{infinity, infinity};

  static std::size_t hash(const Tally& tally) {
    const double blend = tally.sum.head + tally.count * std::numbers::pi + tally.pending / 7;
    return static_cast<std::size_t>(std::bit_cast<std::uint64_t>(blend) * 0x9E3779B97F4A7C15 >> 40);
  }

  ArmQueue& queue(Seat seat) { return seat == Seat::untried ? untried_ : bench_; }

  void enqueue(std::size_t arm, Seat seat, const Policy& policy) {
    seats_[arm] = seat;
    queue(seat).put(arm, LessBusy{&policy});
  }

  void part_from_twins(std::size_t arm, const Policy& policy) {
    const std::size_t next = twins_.leave(arm, policy.order());
    if (next != no_arm) void_ceiling(next);
  }

  std::size_t leader_ = no_arm;
  CeilingTree tree_;
  Twins twins_;
  ArmQueue untried_;
  ArmQueue bench_;
  std::vector<Seat> seats_;
  // By the hash of a tally, the last arm that was posted with it. Only a hint: it is checked.
  std::vector<std::uint32_t> look_alikes_;
};

}  // namespace klbandits
