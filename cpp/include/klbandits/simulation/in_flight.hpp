// Rewards that have been drawn and have not arrived: a hashed timing wheel (Varghese and Lauck
// 1987). It has a slot for each reward that it can hold, so a reward costs constant time on
// average, and memory follows the rewards in flight however long their delays are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace klbandits::detail {

class InFlight {
 public:
  struct Reward {
    std::int64_t delivery = 0;
    std::size_t arm = 0;
    double value = 0;
  };

  void add(const Reward& reward) {
    if (free_ == none) grow();
    const std::size_t node = std::exchange(free_, nodes_[free_].next);
    nodes_[node].reward = reward;
    enqueue(node);
  }

  /// Removes the rewards of this delivery, and calls use(arm, value) on each, oldest first.
  template <class Use>
  void take(std::int64_t delivery, Use&& use) {
    if (slots_.empty()) return;
    for (std::size_t next = std::exchange(slot_of(delivery), {}).first; next != none;) {
      const std::size_t node = std::exchange(next, nodes_[next].next);
      const Reward& reward = nodes_[node].reward;
      if (reward.delivery != delivery) {
        enqueue(node);
        continue;
      }
      release(node);
      use(reward.arm, reward.value);
    }
  }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  /// In the queue of a slot, or in the list of free nodes.
  struct Node {
    Reward reward;
    std::size_t next = none;
  };

  struct Slot {
    std::size_t first = none;
    std::size_t last = none;
  };

  Slot& slot_of(std::int64_t delivery) {
    return slots_[static_cast<std::size_t>(delivery) & (slots_.size() - 1)];
  }

  void enqueue(std::size_t node) {
    Slot& slot = slot_of(nodes_[node].reward.delivery);
    nodes_[node].next = none;
    (slot.last == none ? slot.first : nodes_[slot.last].next) = node;
    slot.last = node;
  }

  void release(std::size_t node) { nodes_[node].next = std::exchange(free_, node); }

  /// Doubles the wheel, when every node is in use.
  void grow() {
    const std::size_t used = nodes_.size();
    nodes_.resize(std::max<std::size_t>(2 * used, 16));
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(nodes_.size()))) {
      for (std::size_t next = slot.first; next != none;) {
        enqueue(std::exchange(next, nodes_[next].next));
      }
    }
    for (std::size_t node = used; node < nodes_.size(); ++node) release(node);
  }

  std::vector<Node> nodes_;
  std::vector<Slot> slots_;
  std::size_t free_ = none;
};

}  // namespace klbandits::detail
