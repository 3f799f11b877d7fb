// A priority queue of arms. The caller supplies the order on each change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "klbandits/policy/policy.hpp"

namespace klbandits {

class ArmQueue {
 public:
  void clear(std::size_t arms) { nodes_.assign(2 * arms, no_arm); }

  /// no_arm if the set is empty.
  [[nodiscard]] std::size_t first() const { return nodes_[1]; }

  /// Adds the arm, or moves it after its place in the order has changed.
  template <class Precedes>
  void put(std::size_t arm, Precedes&& precedes) {
    replay(arm, static_cast<std::uint32_t>(arm), precedes);
  }

  template <class Precedes>
  void drop(std::size_t arm, Precedes&& precedes) {
    replay(arm, no_arm, precedes);
  }

 private:
  template <class Precedes>
  void replay(std::size_t arm, std::uint32_t winner, Precedes& precedes) {
    std::size_t i = nodes_.size() / 2 + arm;
    nodes_[i] = winner;
    for (; i > 1; i /= 2) {
      const std::uint32_t other = nodes_[i ^ 1];
      if (other != no_arm && (winner == no_arm || precedes(other, winner))) winner = other;
      nodes_[i / 2] = winner;
    }
  }

  // A tournament, laid out as CeilingTree is.
  std::vector<std::uint32_t> nodes_;
};

}  // namespace klbandits
