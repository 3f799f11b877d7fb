// The laws that solve K_inf's problems: a law reweighted by 1 / (pole - x), for a pole >= high.
#pragma once

#include <array>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/divergence/root_search.hpp"
#include "klbandits/kinf/atoms.hpp"

namespace klbandits::detail {

/// One reweighted law. Every quantity is a sum of terms of one sign, so none of them cancels.
struct Reweighted {
  double offset;      ///< pole - high
  double rise;        ///< its mean - the original mean
  double gap;         ///< high - its mean
  double divergence;  ///< from the original law to it
  double second;      ///< E (ratio - 1)^2, where ratio = new weight / old weight
  double third;       ///< E (ratio - 1)^3

  /// pole - its mean, which is also the harmonic mean of pole - X.
  double reach() const { return offset + gap; }

  /// The derivative of log `second` in log `offset`.
  double second_slope() const { return 2 * offset / reach() * (second - 1 - third / second); }
};

/// A law below `high`. Lengths are in `unit()`, the power of two that makes high - the lowest atom
/// about 2^100: then their cubes do not overflow, and their least ratios are still normal numbers.
class BoundedLaw {
 public:
  BoundedLaw(Atoms atoms, double high) : atoms_(atoms) {
    const double half_width = larger(high / 2 - atoms.values.front() / 2, 0x1p-900);
    unit_ = std::bit_cast<double>(bits_of(half_width) & bits_of(infinity)) * 0x1p-98;
    per_unit_ = 1 / unit_;
    high_ = high * per_unit_;

    const auto [total] =
        sum_over<1>(atoms, [](double, double weight) { return std::array{weight}; });
    boost_ = total < 0x1p-900 ? 0x1p900 : 1;  // or its inverse would overflow
    per_weight_ = 1 / (total * boost_);

    // The mean is centre + shift: a rough value, and the mean of what that leaves.
    const auto [centre, gap] = sum_over<2>(atoms, [*this](double x, double weight) {
      return std::array{share_of(weight) * (x * per_unit_), share_of(weight) * gap_to(x)};
    });
    centre_ = centre;
    gap_ = gap;
    const auto [first, second, third] = sum_over<3>(atoms, [*this](double x, double weight) {
      const double deviation = x * per_unit_ - centre_;
      const double term = share_of(weight) * deviation;
      return std::array{term, term * deviation, term * deviation * deviation};
    });
    shift_ = first;
    variance_ = larger(second - first * first, 0);
    skew_ = variance_ > 0 ? third / variance_ : 0;
  }

  double unit() const { return unit_; }
  double gap() const { return gap_; }            ///< high - mean
  double variance() const { return variance_; }  ///< good enough for a first guess
  double skew() const { return skew_; }          ///< third central moment / variance, likewise

  /// Whether the pole can be at `high` itself, which an atom there forbids.
  bool is_clear_of_bound() const { return gap_to(atoms_.values.back()) >= RootSearch::least; }

  double rise_to(double value) const { return (value * per_unit_ - centre_) - shift_; }
  double gap_to(double value) const { return high_ - value * per_unit_; }

  /// The point that is `rise` above the mean and `gap` below `high`, from the nearer of the two.
  double point_at(double rise, double gap) const {
    return (rise <= gap ? centre_ + (shift_ + rise) : high_ - gap) * unit_;
  }

  /// Two passes over the atoms: one for the new mean, one for the divergence around it.
  Reweighted reweight(double offset) const {
    const auto [mass, depth, spread] =
        sum_over<3>(atoms_, [*this, offset](double x, double weight) {
          const double share = share_of(weight) / (offset + gap_to(x));
          return std::array{share, share * gap_to(x), share * rise_to(x) * rise_to(x)};
        });
    const double rise = spread / mass / (offset + gap_), gap = depth / mass;

    const double anchor = rise <= gap ? centre_ : high_;
    const double beyond = rise <= gap ? shift_ + rise : -gap;
    const double reach = offset + gap;
    const auto [divergence, second, third] =
        sum_over<3>(atoms_, [*this, offset, anchor, beyond, reach](double x, double weight) {
          const double nearness = 1 / (offset + gap_to(x));
          const double change = ((x * per_unit_ - anchor) - beyond) * nearness;
          const double ratio = larger(reach * nearness, smallest_normal);
          const double share = share_of(weight);
          const double square = share * change * change;
          return std::array{share * log_excess(change, ratio), square, square * change};
        });
    return {offset, rise, gap, divergence, second, third};
  }

 private:
  double share_of(double weight) const { return weight * boost_ * per_weight_; }

  Atoms atoms_;
  double unit_ = 1, per_unit_ = 1, boost_ = 1, per_weight_ = 1;
  double high_ = 0, centre_ = 0, shift_ = 0, gap_ = 0, variance_ = 0, skew_ = 0;
};

}  // namespace klbandits::detail
