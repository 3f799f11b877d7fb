// The arms whose indices may reach a falling bar, found without a pass over all the others.
#pragma once

#include <cstddef>
#include <vector>

#include "klbandits/engine/ceiling_tree.hpp"
#include "klbandits/engine/timed_ceiling.hpp"
#include "klbandits/interruption.hpp"

namespace klbandits::detail {

/// Only a cache: an arm with no ceiling is always near.
class NearArms {
 public:
  void clear() { arms_ = 0; }

  void note_change(std::size_t arm) {
    if (arm < arms_) tree_.set(arm, unknown);
  }

  /// Calls look_at(arm), which returns the bounds of its index, on each arm that may reach the bar.
  template <class LookAt>
  void for_each(std::size_t arms, double bar, double drive, LookAt look_at) {
    if (arms_ != arms) tree_.build(arms_ = arms, [](std::size_t /*arm*/) { return unknown; });
    near_.clear();
    tree_.search([=](CeilingTree::Entry all) { return all.ceiling >= bar || all.expiry < drive; },
                 [this](std::size_t arm) { near_.push_back(arm); });
    for (const std::size_t arm : near_) {
      note_work(8);
      const IndexBounds bounds = look_at(arm);
      tree_.set(arm, timed_ceiling(bounds, (bar - bounds.ceiling) / 2, drive).entry);
    }
  }

 private:
  static constexpr CeilingTree::Entry unknown{infinity, infinity};

  CeilingTree tree_;
  std::size_t arms_ = 0;
  std::vector<std::size_t> near_;
};

}  // namespace klbandits::detail
