// A tournament tree over the arms, for the highest ceiling and the earliest expiry.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/statistics/reward_model.hpp"

namespace klbandits {

class CeilingTree {
 public:
  /// The default stands for an absent arm.
  struct Entry {
    double ceiling = -infinity;
    double expiry = infinity;

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  /// O(arms).
  template <class EntryOf>
  void build(std::size_t arms, EntryOf&& entry_of) {
    arms_ = arms;
    nodes_.resize(2 * arms);
    for (std::size_t arm = 0; arm < arms; ++arm) nodes_[arms + arm] = entry_of(arm);
    for (std::size_t i = arms - 1; i >= 1; --i) nodes_[i] = join(nodes_[2 * i], nodes_[2 * i + 1]);
  }

  /// O(log arms), as are the searches.
  void set(std::size_t arm, Entry entry) {
    std::size_t i = arms_ + arm;
    if (nodes_[i] == entry) return;
    nodes_[i] = entry;
    for (; i > 1; i /= 2) {
      entry = join(entry, nodes_[i ^ 1]);
      nodes_[i / 2] = entry;
    }
  }

  [[nodiscard]] Entry root() const { return nodes_[1]; }

  [[nodiscard]] bool holds(std::size_t arm) const {
    return nodes_[arms_ + arm].ceiling > -infinity;
  }

  [[nodiscard]] std::size_t highest() const { return source_of(&Entry::ceiling); }

  [[nodiscard]] std::size_t earliest() const { return source_of(&Entry::expiry); }

  [[nodiscard]] double highest_without(std::size_t arm) const {
    double ceiling = -infinity;
    for (std::size_t i = arms_ + arm; i > 1; i /= 2) {
      ceiling = std::max(ceiling, nodes_[i ^ 1].ceiling);
    }
    return ceiling;
  }

  /// Calls visit(arm) on each arm whose entry, and every entry above it, is_promising. Higher
  /// ceilings come first, and then earlier expiries.
  template <class IsPromising, class Visit>
  void search(IsPromising&& is_promising, Visit&& visit) const {
    std::array<std::size_t, 64> stack{1};
    for (std::size_t depth = 1; depth > 0;) {
      const std::size_t i = stack[--depth];
      if (!is_promising(nodes_[i])) continue;
      if (i >= arms_) {
        visit(i - arms_);
        continue;
      }
      const Entry left = nodes_[2 * i];
      const Entry right = nodes_[2 * i + 1];
      const bool right_first =
          std::pair(-right.ceiling, right.expiry) < std::pair(-left.ceiling, left.expiry);
      stack[depth++] = 2 * i + (right_first ? 0 : 1);
      stack[depth++] = 2 * i + (right_first ? 1 : 0);
    }
  }

 private:
  static Entry join(Entry a, Entry b) {
    return {detail::larger(a.ceiling, b.ceiling), detail::smaller(a.expiry, b.expiry)};
  }

  /// The leftmost arm that has the root's value. Comparing bits is faster than comparing doubles.
  [[nodiscard]] std::size_t source_of(double Entry::* field) const {
    const auto bits = [&](std::size_t i) { return detail::bits_of(nodes_[i].*field); };
    std::size_t i = 1;
    while (i < arms_) i = 2 * i + static_cast<std::size_t>(bits(2 * i) != bits(1));
    return i - arms_;
  }

  std::size_t arms_ = 0;
  // Node i has the children 2i and 2i + 1; the arms are the second half.
  std::vector<Entry> nodes_;
};

}  // namespace klbandits
