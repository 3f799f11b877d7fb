// A law on finitely many values: single draws by inversion, and multinomial counts.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "klbandits/double_double.hpp"
#include "klbandits/errors.hpp"
#include "klbandits/random/counts.hpp"

namespace klbandits {

class FiniteLaw {
 public:
  /// The weights need not sum to 1. Values keep their order; those of weight 0 are dropped.
  FiniteLaw(std::span<const double> values, std::span<const double> weights) {
    if (values.size() != weights.size()) {
      throw std::invalid_argument("weights must have one entry for each of the " +
                                  std::to_string(values.size()) + " values, not " +
                                  std::to_string(weights.size()));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) refuse("values", "finite", values[i]);
      if (!(std::isfinite(weights[i]) && weights[i] >= 0)) {
        refuse("weights", "finite and at least 0", weights[i]);
      }
      if (weights[i] == 0) continue;
      values_.push_back(values[i]);
      shares_.push_back(weights[i]);
    }
    summarise();
    tabulate();
  }

  double mean() const { return mean_; }
  double variance() const { return variance_; }
  bool has_only(double a, double b) const {
    return std::ranges::all_of(values_, [=](double value) { return value == a || value == b; });
  }
  double lowest() const { return std::ranges::min(values_); }
  double highest() const { return std::ranges::max(values_); }

  /// The first value whose cumulative probability is above the word's uniform number.
  double value_at(std::uint64_t word) const {
    const double uniform = to_uniform(word);
    std::size_t atom = 0;
    if (guide_.empty()) {
      for (const double bound : cumulative_) atom += bound <= uniform;
    } else {
      atom = guide_[static_cast<std::size_t>(word >> guide_shift_)];
      while (cumulative_[atom] <= uniform) ++atom;
    }
    return values_[atom];
  }

  /// Calls take(value, count), with counts above 0, for `draws` draws in all. A value may come more
  /// than once. The cost is the smaller of the number of draws and the number of values.
  template <class Source, class Take>
  void draw_counts(Source& source, std::uint64_t draws, Take&& take) const {
    if (draws < values_.size()) {
      for (; draws > 0; --draws) take(value_at(source.next()), std::uint64_t{1});
    }
    for (std::size_t atom = 0; draws > 0; ++atom) {
      const auto count = static_cast<std::uint64_t>(
          draw_binomial(source, static_cast<double>(draws), shares_[atom]));
      if (count > 0) take(values_[atom], count);
      draws -= count;
    }
  }

 private:
  /// Up to this many values, comparing with them all beats a search that branches.
  static constexpr std::size_t few_values = 8;

  // Both run while shares_ still holds the weights.
  void summarise() {
    DoubleDouble total;
    DoubleDouble moment;
    for (std::size_t atom = 0; atom < values_.size(); ++atom) {
      total = total + shares_[atom];
      moment = moment + values_[atom] * shares_[atom];
    }
    if (!(std::isfinite(total.head) && total.head > 0)) {
      refuse("the sum of the weights", "finite and above 0", total.head);
    }
    if (!std::isfinite(moment.head))
      refuse("the weighted sum of the values", "finite", moment.head);
    mean_ = std::clamp(moment.head / total.head, lowest(), highest());
    for (std::size_t atom = 0; atom < values_.size(); ++atom) {
      variance_ += shares_[atom] / total.head * (values_[atom] - mean_) * (values_[atom] - mean_);
    }
  }

  void tabulate() {
    double total = 0;
    for (const double weight : shares_) cumulative_.push_back(total += weight);
    for (double& bound : cumulative_) bound /= total;

    double later = 0;
    for (std::size_t atom = shares_.size(); atom-- > 0;) {
      later += shares_[atom];
      shares_[atom] /= later;
    }

    if (values_.size() <= few_values) return;
    guide_.resize(std::bit_ceil(2 * values_.size()));
    guide_shift_ = static_cast<unsigned>(64 - std::countr_zero(guide_.size()));
    std::uint32_t atom = 0;
    for (std::size_t cell = 0; cell < guide_.size(); ++cell) {
      while (cumulative_[atom] <= to_uniform(std::uint64_t{cell} << guide_shift_)) ++atom;
      guide_[cell] = atom;
    }
  }

  std::vector<double> values_;
  std::vector<double> cumulative_;    // Ends in exactly 1.
  std::vector<double> shares_;        // A value's probability, given that no earlier one is drawn.
  std::vector<std::uint32_t> guide_;  // Where the search starts, by a word's top bits.
  unsigned guide_shift_ = 0;
  double mean_ = 0;
  double variance_ = 0;
};

/// How many of the draws fall on each of some outcomes with these chances.
template <class Source>
std::vector<double> draw_multinomial(Source& source, double draws,
                                     std::span<const double> chances) {
  std::vector<double> outcomes(chances.size()), counts(chances.size());
  std::iota(outcomes.begin(), outcomes.end(), 0.0);
  FiniteLaw(outcomes, chances)
      .draw_counts(source, static_cast<std::uint64_t>(draws),
                   [&](double outcome, std::uint64_t count) {
                     counts[static_cast<std::size_t>(outcome)] += static_cast<double>(count);
                   });
  return counts;
}

}  // namespace klbandits
