// For a large offer that repeats: the few arms that are likely to win, and one line above all the
// others. A winner among the few whose floor is above that line has won outright.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/policy/offer.hpp"

namespace klbandits::detail {

/// An arm's IndexBounds at some drive, and so its ceiling at others.
struct CeilingLine {
  double floor = 0;
  double ceiling = 0;
  double slope = 0;
  double drive = 0;
  double expiry = -infinity;

  [[nodiscard]] bool is_valid(double now) const { return now <= expiry; }
  [[nodiscard]] double at(double now) const {
    return larger(ceiling + slope * (now - drive), ceiling);
  }
};

class Shortlist {
 public:
  static constexpr std::size_t least_offer = 128;

  void clear() {
    offer_.clear();
    arms_.clear();
  }

  /// The line no longer bounds this arm, so it joins the shortlist.
  void note_change(std::size_t arm) {
    if (!arms_.empty()) add(arm);
  }

  /// The shortlist, or nothing if this offer has no shortlist. An arm that may be passed over would
  /// be judged against the wrong average, so it too ends the list.
  Positions arms_for(Positions offer, const ArmStatistics& statistics) {
    if (!std::ranges::equal(offer, offer_)) {
      offer_.assign(offer.begin(), offer.end());
      arms_.clear();
      full_contests_ = 0;
    }
    const auto may_be_passed_over = [&](std::size_t arm) {
      return is_passed_over(statistics, arm, 0, 1);
    };
    if (statistics.awaited() > 0 && std::ranges::any_of(arms_, may_be_passed_over)) arms_.clear();
    return arms_;
  }

  [[nodiscard]] bool are_others_below(double floor, double drive) const {
    return others_.is_valid(drive) && others_.at(drive) < floor;
  }

  /// Call after a contest of the whole offer. A new list costs about as much as a few contests.
  void renew(std::span<const CeilingLine> lines, double drive) {
    arms_.clear();
    if (++full_contests_ % 3 != 0) return;
    const auto height = [&](std::size_t arm) {
      return lines[arm].is_valid(drive) ? lines[arm].at(drive) : infinity;
    };
    std::vector<double> heights(offer_.size());
    std::ranges::transform(offer_, heights.begin(), height);
    std::ranges::nth_element(heights, heights.begin() + least_size, std::greater());
    const double cut = heights[least_size];
    others_ = {.ceiling = -infinity, .drive = drive, .expiry = infinity};
    for (const std::size_t arm : offer_) {
      if (height(arm) >= cut) {
        arms_.push_back(arm);
        continue;
      }
      others_.ceiling = std::max(others_.ceiling, height(arm));
      others_.slope = std::max(others_.slope, lines[arm].slope);
      others_.expiry = std::min(others_.expiry, lines[arm].expiry);
    }
    drop_if_long();
  }

 private:
  static constexpr std::size_t least_size = 24;

  KLBANDITS_OUTLINE void add(std::size_t arm) {
    const auto place = std::ranges::lower_bound(arms_, arm);
    const bool is_listed = place != arms_.end() && *place == arm;
    if (!is_listed && std::ranges::binary_search(offer_, arm)) arms_.insert(place, arm);
    drop_if_long();
  }

  void drop_if_long() {
    if (arms_.size() > offer_.size() / 2) arms_.clear();
  }

  // Both are in increasing order.
  std::vector<std::size_t> offer_;
  std::vector<std::size_t> arms_;
  CeilingLine others_;
  std::size_t full_contests_ = 0;
};

}  // namespace klbandits::detail
