// Arms that tie exactly wait behind the first of them, so that a thousand ties cost as much as one.
// Each group is a pairing heap in the order of ties (Fredman, Sedgewick, Sleator & Tarjan 1986).
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "klbandits/policy/offer.hpp"
#include "klbandits/policy/tie_order.hpp"

namespace klbandits {

class TieGroups {
 public:
  void clear(std::size_t arms) {
    links_.clear();
    links_.resize(arms);  // which, unlike assign, leaves room for arms to come
  }

  [[nodiscard]] bool has_followers(std::size_t arm) const { return links_[arm].child != no_arm; }

  /// Both head a group, and `first` precedes `second`.
  void join(std::size_t first, std::size_t second) {
    const std::uint32_t sibling = links_[first].child;
    links_[second].next = sibling;
    links_[second].back = static_cast<std::uint32_t>(first);
    if (sibling != no_arm) links_[sibling].back = static_cast<std::uint32_t>(second);
    links_[first].child = static_cast<std::uint32_t>(second);
  }

  /// Takes the arm out of its group. Returns the head of those that waited behind it, or no_arm.
  std::size_t leave(std::size_t arm, const TieOrder& order) {
    const Links links = std::exchange(links_[arm], {});
    if (links.back != no_arm) {
      Links& back = links_[links.back];
      (back.child == arm ? back.child : back.next) = links.next;
      if (links.next != no_arm) links_[links.next].back = links.back;
    }
    return links.child == no_arm ? no_arm : gather(links.child, order);
  }

 private:
  struct Links {
    std::uint32_t child = no_arm;
    std::uint32_t next = no_arm;
    std::uint32_t back = no_arm;  // the previous sibling, else the parent
  };

  std::uint32_t meld(std::uint32_t a, std::uint32_t b, const TieOrder& order) {
    if (b == no_arm) return a;
    if (order.precedes(b, a)) std::swap(a, b);
    join(a, b);
    return a;
  }

  /// Melds siblings in pairs from the left, then the pairs from the right.
  std::uint32_t gather(std::uint32_t sibling, const TieOrder& order) {
    std::uint32_t pairs = no_arm;
    while (sibling != no_arm) {
      const std::uint32_t partner = links_[sibling].next;
      const std::uint32_t rest = partner == no_arm ? partner : links_[partner].next;
      const std::uint32_t pair = meld(sibling, partner, order);
      links_[pair].next = std::exchange(pairs, pair);
      sibling = rest;
    }
    std::uint32_t head = no_arm;
    while (pairs != no_arm) {
      const std::uint32_t pair = pairs;
      pairs = links_[pair].next;
      head = meld(pair, head, order);
    }
    links_[head].next = links_[head].back = no_arm;
    return head;
  }

  std::vector<Links> links_;
};

}  // namespace klbandits
