// The probability that each of several posteriors gives the largest draw.
//
// It is the integral of f_i prod_{j != i} F_j. One sweep from right to left finds all of them, and
// the distribution functions F_j too, as running integrals of the densities f_j on the same panels.
// A panel is halved until every function on it is resolved.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/divergence/instruction_set.hpp"
#include "klbandits/interruption.hpp"
#include "klbandits/posterior/panel.hpp"

namespace klbandits {

namespace detail {

template <class Posterior>
class WinSweep {
 public:
  /// Equal posteriors are integrated once, and get exactly equal chances.
  explicit WinSweep(std::span<const Posterior> posteriors) : entry_of_(posteriors.size()) {
    std::vector<std::size_t> sorted(posteriors.size());
    std::iota(sorted.begin(), sorted.end(), std::size_t{0});
    std::sort(sorted.begin(), sorted.end(),
              [&](std::size_t a, std::size_t b) { return posteriors[a] < posteriors[b]; });
    for (const std::size_t i : sorted) {
      const Posterior& posterior = posteriors[i];
      if (entries_.empty() || entries_.back().posterior != posterior) {
        entries_.push_back({posterior, posterior.mode(), posterior.log_peak(), reach(posterior, -1),
                            reach(posterior, 1)});
      }
      ++entries_.back().copies;
      entry_of_[i] = entries_.size() - 1;
    }
  }

  std::vector<double> chances() {
    double right = move_origin();
    std::vector<double> left_ends{0};
    // What is left to share out is the chance that every draw is below `right`.
    while (!left_ends.empty() && all_below_ > 1e-16) {
      const double left = left_ends.back();
      const double middle = left + (right - left) / 2;
      const bool insist = !(left < middle && middle < right);
      note_work(entries_.size() * Values().size());
      if (run_vectorised([&] { return try_panel(left, right, insist); })) {
        right = left;
        left_ends.pop_back();
      } else {
        left_ends.push_back(middle);
      }
    }
    double total = 0;
    for (const Entry& entry : entries_) total += entry.copies * entry.chance;
    std::vector<double> chances;
    chances.reserve(entry_of_.size());
    for (const std::size_t i : entry_of_) chances.push_back(entries_[i].chance / total);
    return chances;
  }

 private:
  using Values = PanelRule::Values;
  static constexpr double tolerance = 1e-12;  // Of a probability, on one panel.

  struct Entry {
    Posterior posterior;
    double mode;
    double log_peak;
    double left_reach;
    double right_reach;
    double copies = 0;
    double mass_above = 0;
    double chance = 0;
  };

  /// An entry on the present panel.
  struct Piece {
    Entry* entry;
    Values ratio;  // The density, times the panel's width, over the distribution function.
    double mass;
    double chance;
  };

  /// An offset from the mode where the density is down by e^-38. As it is log-concave, the mass
  /// beyond is below e^-38 too.
  static double reach(const Posterior& posterior, double direction) {
    double offset = 8.75 * direction * posterior.spread();
    while (posterior.log_fall(offset) > -38) offset *= 1.25;
    return offset;
  }

  /// Puts 0 at the highest left reach, below which no draw wins, and returns the highest right
  /// reach. Any narrow peak that matters is then close to 0, where doubles are dense.
  double move_origin() {
    const Entry anchor =
        *std::max_element(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
          return a.left_reach - b.left_reach < b.mode - a.mode;
        });
    double right = 0;
    for (Entry& entry : entries_) {
      entry.mode = (entry.mode - anchor.mode) - anchor.left_reach;
      right = std::max(right, entry.mode + entry.right_reach);
    }
    return right;
  }

  static Values densities(const Posterior posterior, double peak, double left, double width) {
    Values values = PanelRule::instance().nodes();
    for (double& value : values) value = left + width * value;
    if constexpr (requires { posterior.log_falls(values); }) {
      values = posterior.log_falls(values);
    } else {
      for (double& value : values) value = posterior.log_fall(value);
    }
    for (double& value : values) value = peak * decay(smaller(-value, 700)).kept;
    return values;
  }

  /// Adds the panel to the integrals, unless it is too wide.
  bool try_panel(double left, double right, bool insist) {
    const PanelRule& rule = PanelRule::instance();
    const double width = right - left;
    Values all_below;
    all_below.fill(1);
    pieces_.clear();
    for (Entry& entry : entries_) {
      if (entry.mode + entry.right_reach <= left) continue;
      const double peak = width * std::exp(entry.log_peak);
      // A log-concave density is monotone on each side of its mode, and the ends are nodes. So only
      // the peak can hide between nodes, and it cannot if its mass of 1 is spread widely enough.
      if (!insist && left < entry.mode && entry.mode < right && peak > 8) return false;
      Values density = densities(entry.posterior, peak, left - entry.mode, width);
      if (!insist && rule.roughness(density) > tolerance) return false;
      const Values above = rule.integrals_above(density);
      Values below;
      for (std::size_t node = 0; node < below.size(); ++node) {
        below[node] = larger(1 - entry.mass_above - above[node], 1e-30);
        density[node] /= below[node];
      }
      if (entry.copies > 1) {
        for (double& chance : below) chance = std::pow(chance, entry.copies);
      }
      for (std::size_t node = 0; node < below.size(); ++node) all_below[node] *= below[node];
      pieces_.push_back({&entry, density, above.back(), 0});
    }
    for (Piece& piece : pieces_) {
      Values winning;
      for (std::size_t node = 0; node < winning.size(); ++node) {
        winning[node] = piece.ratio[node] * all_below[node];
      }
      if (!insist && rule.roughness(winning) > tolerance) return false;
      piece.chance = rule.integral(winning);
    }
    for (const Piece& piece : pieces_) {
      piece.entry->mass_above += piece.mass;
      piece.entry->chance += piece.chance;
    }
    all_below_ = all_below.back();
    return true;
  }

  std::vector<std::size_t> entry_of_;
  std::vector<Entry> entries_;
  std::vector<Piece> pieces_;
  double all_below_ = 1;
};

}  // namespace detail

/// The chance that each of one or more independent posteriors (posterior.hpp) draws the highest.
template <class Posterior>
std::vector<double> win_chances(std::span<const Posterior> posteriors) {
  return detail::WinSweep<Posterior>(posteriors).chances();
}

}  // namespace klbandits
