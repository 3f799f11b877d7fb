// The laws of all the arms, which may change at given rounds. Rounds are counted from 0.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "klbandits/simulation/arm_law.hpp"

namespace klbandits {

/// The round of an event that never happens.
inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

/// A law for each arm, from round `start` until the next phase starts.
struct Phase {
  std::int64_t start = 0;
  std::vector<ArmLaw> laws;
};

class Bandit {
 public:
  /// Arms that do not change.
  explicit Bandit(std::span<const ArmLaw> laws) : phases_{{0, {laws.begin(), laws.end()}}} {}

  /// The starts begin at 0 and increase, and every phase has the same number of arms. Throws
  /// std::invalid_argument otherwise.
  static Bandit piecewise(std::vector<Phase> phases) {
    if (phases.empty() || phases.front().start != 0) {
      throw std::invalid_argument("the first phase must start at round 0");
    }
    for (std::size_t i = 1; i < phases.size(); ++i) {
      if (phases[i].start <= phases[i - 1].start) {
        throw std::invalid_argument("the starts of the phases must increase");
      }
      if (phases[i].laws.size() != phases.front().laws.size()) {
        throw std::invalid_argument("every phase must have the same number of arms");
      }
    }
    Bandit bandit;
    bandit.phases_ = std::move(phases);
    return bandit;
  }

  [[nodiscard]] std::size_t arms() const { return phases_.front().laws.size(); }
  [[nodiscard]] std::span<const Phase> phases() const { return phases_; }

  [[nodiscard]] std::span<const ArmLaw> laws_at(std::int64_t round) const {
    return std::prev(phase_after(round))->laws;
  }

  /// The first round after this one that starts a phase, or `never`.
  [[nodiscard]] std::int64_t next_change(std::int64_t round) const {
    const auto next = phase_after(round);
    return next == phases_.end() ? never : next->start;
  }

 private:
  Bandit() = default;

  [[nodiscard]] std::vector<Phase>::const_iterator phase_after(std::int64_t round) const {
    return std::ranges::upper_bound(phases_, round, {}, &Phase::start);
  }

  std::vector<Phase> phases_;
};

}  // namespace klbandits
