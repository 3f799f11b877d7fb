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

/// The round of what does not happen.
inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

/// A law for each arm, from round `start` until the next segment starts.
struct Segment {
  std::int64_t start = 0;
  std::vector<ArmLaw> laws;
};

class Bandit {
 public:
  /// Arms that do not change.
  explicit Bandit(std::span<const ArmLaw> laws) : segments_{{0, {laws.begin(), laws.end()}}} {}

  /// The starts begin at 0 and increase, and every segment has the same number of arms. Throws
  /// std::invalid_argument otherwise.
  static Bandit piecewise(std::vector<Segment> segments) {
    if (segments.empty() || segments.front().start != 0) {
      throw std::invalid_argument("the first segment must start at round 0");
    }
    for (std::size_t i = 1; i < segments.size(); ++i) {
      if (segments[i].start <= segments[i - 1].start) {
        throw std::invalid_argument("the starts of the segments must increase");
      }
      if (segments[i].laws.size() != segments.front().laws.size()) {
        throw std::invalid_argument("every segment must have the same number of arms");
      }
    }
    Bandit bandit;
    bandit.segments_ = std::move(segments);
    return bandit;
  }

  [[nodiscard]] std::size_t arms() const { return segments_.front().laws.size(); }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }

  [[nodiscard]] std::span<const ArmLaw> laws_at(std::int64_t round) const {
    return std::prev(segment_after(round))->laws;
  }

  /// The first round after this one that starts a segment, or `never`.
  [[nodiscard]] std::int64_t next_change(std::int64_t round) const {
    const auto next = segment_after(round);
    return next == segments_.end() ? never : next->start;
  }

 private:
  Bandit() = default;

  [[nodiscard]] std::vector<Segment>::const_iterator segment_after(std::int64_t round) const {
    return std::ranges::upper_bound(segments_, round, {}, &Segment::start);
  }

  std::vector<Segment> segments_;
};

}  // namespace klbandits
