// Rewards that have been drawn and have not arrived: a hashed timing wheel (Varghese and Lauck
// 1987). It has a slot for each reward that it can hold, so a reward costs constant time on
// average, and memory follows the rewards in flight however long their delays are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace klbandits::detail {

class InFlight {
 public:
  struct Reward {
    std::int64_t delivery = 0;
    std::size_t arm = 0;
    std::int64_t round = 0;
    double value = 0;
  };

  void add(const Reward& reward) {
    if (free_ == none) grow();
    const std::size_t node = std::exchange(free_, nodes_[free_].next);
    nodes_[node] = {reward, std::exchange(slot_of(reward.delivery), node)};
  }

  /// Removes the rewards of this delivery. They come in the order of their pulls, and the span
  /// lasts until the next call.
  std::span<const Reward> take(std::int64_t delivery) {
    taken_.clear();
    if (slots_.empty()) return {};
    for (std::size_t* link = &slot_of(delivery); *link != none;) {
      Node& node = nodes_[*link];
      if (node.reward.delivery == delivery) {
        taken_.push_back(node.reward);
        const std::size_t freed = std::exchange(*link, node.next);
        node.next = std::exchange(free_, freed);
      } else {
        link = &node.next;
      }
    }
    if (taken_.size() > 1) std::ranges::sort(taken_, {}, &Reward::round);
    return taken_;
  }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  /// In the list of a slot, or in that of the free nodes.
  struct Node {
    Reward reward;
    std::size_t next = none;
  };

  std::size_t& slot_of(std::int64_t delivery) {
    return slots_[static_cast<std::size_t>(delivery) & (slots_.size() - 1)];
  }

  /// Doubles the wheel, when every node is in use.
  void grow() {
    const std::size_t used = nodes_.size();
    nodes_.resize(std::max<std::size_t>(2 * used, 16));
    slots_.assign(nodes_.size(), none);
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      std::size_t& list = node < used ? slot_of(nodes_[node].reward.delivery) : free_;
      nodes_[node].next = std::exchange(list, node);
    }
  }

  std::vector<Node> nodes_;
  std::vector<std::size_t> slots_;
  std::size_t free_ = none;
  std::vector<Reward> taken_;
};

}  // namespace klbandits::detail
