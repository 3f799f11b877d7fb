// The sums behind TiltedFamily. Lengths are in the measure's `unit`, and tilts in its inverse.
#pragma once

#include <cmath>
#include <vector>

#include "klbandits/divergence/elementary.hpp"
#include "klbandits/divergence/root_search.hpp"
#include "klbandits/divergence/transfer.hpp"
#include "klbandits/interruption.hpp"

namespace klbandits::detail {

/// log(1 + exp(x)).
inline double softplus(double x) { return larger(x, 0) + std::log1p(std::exp(-std::abs(x))); }

/// A sum of exponentials, kept as exp(peak) (1 + rest), and the average that it weighs.
class LogSum {
 public:
  void add(double exponent, double quantity = 0) {
    if (exponent > peak_) {
      const double scale = std::exp(peak_ - exponent);
      rest_ = (1 + rest_) * scale;
      moment_ = moment_ * scale + quantity;
      peak_ = exponent;
    } else if (exponent > -infinity) {
      const double term = std::exp(exponent - peak_);
      rest_ += term;
      moment_ += term * quantity;
    }
  }
  double value() const { return peak_ + std::log1p(rest_); }
  double log_share(double exponent) const { return (exponent - peak_) - std::log1p(rest_); }
  double average() const { return moment_ / (1 + rest_); }

 private:
  double peak_ = -infinity, rest_ = 0, moment_ = 0;
};

/// Two or more atoms in order, and the laws that tilting makes of them.
struct Measure {
  struct Atom {
    double value, log_weight;  ///< the heaviest has log_weight 0
    friend bool operator==(const Atom&, const Atom&) = default;
  };

  std::vector<Atom> atoms;
  double unit;  ///< a power of two near the range of the values
  double log_heaviest;
  std::vector<double> weights;  ///< as they were given

  friend bool operator==(const Measure&, const Measure&) = default;

  /// The atoms, for one pass over them.
  const std::vector<Atom>& pass() const {
    note_work(atoms.size());
    return atoms;
  }

  double distance(double from, double to) const { return (to - from) / unit; }

  /// The end towards which a natural parameter pushes.
  double end_for(double natural) const { return (natural > 0 ? atoms.back() : atoms[0]).value; }

  /// An atom's tilted log weight, up to a constant that keeps it small for the atoms that matter.
  double exponent(const Atom& atom, double natural) const {
    const double offset = distance(end_for(natural), atom.value);
    return atom.log_weight + (offset == 0 ? 0 : natural * offset);
  }

  LogSum log_total(double natural) const {
    LogSum total;
    for (const Atom& atom : pass()) total.add(exponent(atom, natural), atom.value / unit);
    return total;
  }

  double mean_at(double natural) const {
    return larger(smaller(log_total(natural).average() * unit, atoms.back().value), atoms[0].value);
  }

  /// The natural parameter of an inner mean: the root of log(E (X - mean)+ / E (mean - X)+), which
  /// is nearly linear, and as well conditioned next to an end as in the middle.
  double natural_at(double mean) const {
    return solve_increasing([&](double natural) {
      LogSum above, below;
      for (const Atom& atom : pass()) {
        if (atom.value == mean) continue;
        const double length = std::abs(atom.value - mean);
        (atom.value > mean ? above : below)
            .add(exponent(atom, natural) + log_ratio(length, unit), length / unit);
      }
      return Tangent{above.value() - below.value(), above.average() + below.average()};
    });
  }

  /// log(P(X != end) / P(X = end)), and its derivative in the natural parameter.
  Tangent log_odds_against(double end, double natural) const {
    const double own = (end == atoms[0].value ? atoms[0] : atoms.back()).log_weight;
    LogSum others;
    for (const Atom& atom : pass()) {
      const double offset = distance(end, atom.value);
      if (atom.value != end) others.add((atom.log_weight - own) + natural * offset, offset);
    }
    return {others.value(), others.average()};
  }
};

/// The law with an inner mean, and further tilts of it. Its sums are centred on that mean, so that
/// their terms have one sign and a small tilt loses no digits.
class TiltedLaw {
 public:
  TiltedLaw(const Measure& measure, double mean)
      : measure_(measure),
        mean_(mean),
        natural_(measure.natural_at(mean)),
        total_(measure.log_total(natural_)) {}

  /// log E exp(tilt (X - mean)), which is the divergence from this law to the tilted one.
  double centred_cumulant(double tilt) const {
    double excess = 0;
    for (const auto& atom : measure_.pass()) {
      const double power = tilt * measure_.distance(mean_, atom.value),
                   log_share = log_share_of(atom);
      excess += weighted_excess(log_share, log_share + power, power);
    }
    return excess < 1e100 ? std::log1p(excess) : log_moment(tilt, mean_);
  }

  /// log E exp(tilt X).
  double cumulant(double tilt) const {
    if (std::abs(tilt) > 1) return log_moment(tilt, 0);
    return tilt * (mean_ / measure_.unit) + centred_cumulant(tilt);
  }

  struct Moments {
    double divergence, shift, variance;
  };

  /// The divergence to the tilted law, its mean minus this one's, and its variance.
  Moments tilted(double tilt) const {
    const double divergence = centred_cumulant(tilt);
    const LogSum total = measure_.log_total(natural_ + tilt);
    double shift = 0, square = 0;
    for (const auto& atom : measure_.pass()) {
      const double deviation = measure_.distance(mean_, atom.value), power = tilt * deviation;
      const double share = std::exp(total.log_share(measure_.exponent(atom, natural_ + tilt)));
      // The old shares, whose deviations add up to 0, are taken off: each term has the tilt's sign.
      shift += deviation * (power < -1 ? share - std::exp(log_share_of(atom) - divergence)
                                       : -share * std::expm1(-power));
      square += share * deviation * deviation;
    }
    return {divergence, shift, square - shift * shift};
  }

  /// The divergence to the law with mean `target`, whose natural parameter is given.
  double divergence_to(double target, double natural) const {
    const Comparison direct = compare_with(natural);
    // Its error grows like distance / divergence, and that of a tilt as the tilt undoes natural_.
    const double undone = std::abs(natural_) / (8 + std::abs(natural));
    if (direct.divergence * (2 + undone) > direct.distance) return direct.divergence;
    // The laws are so close that their difference has lost digits, which Newton's method restores.
    double tilt = natural - natural_;
    if (std::abs(tilt) < 1e-9 * (1 + std::abs(natural))) tilt = 0;
    for (int steps = 0; steps < 2; ++steps) {
      const Moments at = tilted(tilt);
      if (!std::isnormal(at.variance)) break;
      tilt += (measure_.distance(mean_, target) - at.shift) / at.variance;
    }
    return centred_cumulant(tilt);
  }

  /// The mean at divergence `level` from this law, above it if `side` is 1 and below it if -1.
  double mean_at_level(double level, double side) const {
    // Where the tilt undoes most of a large natural parameter, only their sum can be resolved.
    if (side * natural_ < -8 && compare_with(natural_ / 2).divergence < level) {
      return measure_.mean_at(solve_increasing([&](double natural) {
        const Comparison at = compare_with(natural);
        return Tangent{std::copysign(at.divergence, natural - natural_) - side * level,
                       std::abs(at.shift)};
      }));
    }
    RootSearch search(smaller(std::sqrt(2 * level / tilted(0).variance), 1 + level));
    double tilt = 0;
    for (bool is_open = true; is_open;) {
      tilt = side * search.point();
      const Moments at = tilted(tilt);
      const double slope = tilt * at.shift / at.divergence;
      const Probe probe{at.divergence < level, log_ratio(level, at.divergence) / slope,
                        1 + tilt * at.variance / at.shift - slope};
      const bool is_near = std::abs(probe.newton) < 1e-8;
      if (is_near) tilt += tilt * std::expm1(RootSearch::step(probe));
      is_open = !is_near && search.advance(probe);
    }
    const double shift = tilted(tilt).shift * measure_.unit;
    const bool cancels = side * mean_ < 0 && std::abs(shift) > std::abs(mean_) / 2;
    return cancels || std::abs(tilt) > 30 ? measure_.mean_at(natural_ + tilt) : mean_ + shift;
  }

 private:
  struct Comparison {
    double divergence, shift;
    double distance;  ///< the sum of the absolute changes of probability
  };

  /// Compares this law with another, atom by atom: accurate unless the two are close.
  Comparison compare_with(double natural) const {
    const LogSum total = measure_.log_total(natural);
    Comparison sums{};
    for (const auto& atom : measure_.pass()) {
      const double before = log_share_of(atom);
      const double after = total.log_share(measure_.exponent(atom, natural));
      sums.divergence += weighted_excess(before, after, after - before);
      sums.shift += std::exp(after) * measure_.distance(mean_, atom.value);
      sums.distance += std::abs(std::exp(after) - std::exp(before));
    }
    return sums;
  }

  /// exp(before) (exp(power) - 1 - power), where after = before + power.
  static double weighted_excess(double before, double after, double power) {
    return std::abs(power) < 1 ? std::exp(before) * decay(-power).excess
                               : std::exp(after) - std::exp(before) * (1 + power);
  }

  double log_share_of(const Measure::Atom& atom) const {
    return total_.log_share(measure_.exponent(atom, natural_));
  }

  /// log E exp(tilt (X - origin)), with no overflow.
  double log_moment(double tilt, double origin) const {
    LogSum sum;
    for (const auto& atom : measure_.pass()) {
      sum.add(log_share_of(atom) + tilt * measure_.distance(origin, atom.value));
    }
    return sum.value();
  }

  const Measure& measure_;
  double mean_, natural_;
  LogSum total_;
};

}  // namespace klbandits::detail
