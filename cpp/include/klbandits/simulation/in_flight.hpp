// Rewards that are drawn and have not arrived: a hashed timing wheel (Varghese and Lauck 1987). A
// reward costs O(1) on average, and memory is proportional to the rewards in flight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "klbandits/requirements.hpp"

namespace klbandits::detail {

class InFlight {
 public:
  struct Reward {
    std::int64_t delivery = 0;
    std::size_t arm = 0;
    double value = 0;
  };

  InFlight() = default;
  InFlight(const InFlight&) = delete;  // It points into itself.
  InFlight& operator=(const InFlight&) = delete;

  void add(const Reward& reward) {
    if (free_ == nullptr) grow();
    Node* node = std::exchange(free_, free_->next);
    node->reward = reward;
    enqueue(node);
  }

  /// Removes the rewards of this delivery, and calls use(arm, value) on each, oldest first.
  template <class Use>
  void take(std::int64_t delivery, Use&& use) {
    if (slots_.empty()) return;
    Slot& slot = slot_of(delivery);
    slot.end = &slot.first;
    for (Node* next = std::exchange(slot.first, nullptr); next != nullptr;) {
      Node* node = std::exchange(next, next->next);
      if (node->reward.delivery != delivery) {
        enqueue(node);
        continue;
      }
      node->next = std::exchange(free_, node);
      use(node->reward.arm, node->reward.value);
    }
  }

 private:
  /// In the queue of a slot, or in the list of free nodes.
  struct Node {
    Reward reward;
    Node* next = nullptr;
  };

  /// `end` is the link that the next node goes in, so that an empty queue needs no branch.
  struct Slot {
    Node* first = nullptr;
    Node** end = &first;
  };

  /// The rewards in flight number about the mean delay. So a delay of up to this many times the
  /// mean fits in one turn of the wheel, and its reward is not met before it is due.
  static constexpr std::size_t slots_per_node = 2;

  Slot& slot_of(std::int64_t delivery) {
    return slots_[static_cast<std::size_t>(delivery) & (slots_.size() - 1)];
  }

  void enqueue(Node* node) {
    node->next = nullptr;
    *std::exchange(slot_of(node->reward.delivery).end, &node->next) = node;
  }

  /// Adds a free node, and doubles the wheel if it is then too small.
  void grow() {
    free_ = &nodes_.emplace_back();
    if (slots_.size() >= slots_per_node * nodes_.size()) return;
    std::vector<Slot> larger(slots_.empty() ? 32 : 2 * slots_.size());
    for (const Slot& slot : std::exchange(slots_, std::move(larger))) {
      for (Node* next = slot.first; next != nullptr;) enqueue(std::exchange(next, next->next));
    }
  }

  std::deque<Node> nodes_;  // They keep their addresses as it grows.
  std::vector<Slot> slots_;
  Node* free_ = nullptr;
};

}  // namespace klbandits::detail
