// The exponential family that a finite measure generates.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "klbandits/divergence/tilted_law.hpp"
#include "klbandits/errors.hpp"

namespace klbandits {

/// The laws that give each value a probability proportional to weight exp(natural value).
/// It has the members that families.hpp lists. Copies share the measure.
class TiltedFamily {
 public:
  /// Values may be unsorted or repeated, and weights zero. Two distinct values must have weight.
  TiltedFamily(const std::vector<double>& values, const std::vector<double>& weights)
      : measure_(measure_of(values, weights)) {}

  double divergence(double p, double q) const {
    if (p == q) return 0;
    if (is_end(q)) return detail::infinity;
    const double target = measure_->natural_at(q);
    if (is_end(p)) return detail::softplus(measure_->log_odds_against(p, target).value);
    return law_at(p).divergence_to(q, target);
  }
  double upper(double mean, double level) const { return invert(mean, level, highest()); }
  double lower(double mean, double level) const { return invert(mean, level, lowest()); }
  double variance_at(double mean) const {
    return is_end(mean) ? 0 : law_at(mean).tilted(0).variance * unit() * unit();
  }
  double lowest() const { return measure_->atoms.front().value; }
  double highest() const { return measure_->atoms.back().value; }
  static constexpr bool convex() { return false; }

  /// The distinct values in order, and their weights.
  std::vector<double> values() const {
    std::vector<double> values;
    values.reserve(weights().size());
    for (const auto& atom : measure_->atoms) values.push_back(atom.value);
    return values;
  }
  const std::vector<double>& weights() const { return measure_->weights; }

  double natural_parameter(double mean) const {
    if (is_end(mean)) return mean == lowest() ? -detail::infinity : detail::infinity;
    return measure_->natural_at(mean) / unit();
  }
  double mean(double natural) const { return measure_->mean_at(natural * unit()); }
  double log_partition(double natural) const {
    const double end = natural > 0 ? highest() : lowest();
    return (end == 0 ? 0 : natural * end) + measure_->log_heaviest +
           measure_->log_total(natural * unit()).value();
  }
  double cumulant(double mean, double tilt) const {
    return is_end(mean) ? tilt * mean : law_at(mean).cumulant(tilt * unit());
  }

  /// KL(the law with this mean, the measure scaled to total 1).
  double divergence_to_measure(double mean) const {
    if (is_end(mean)) return detail::softplus(measure_->log_odds_against(mean, 0).value);
    return law_at(mean).divergence_to(measure_->mean_at(0), 0);
  }

  /// The probability of each distinct value, in order, under the law with this natural parameter.
  std::vector<double> probabilities(double natural) const {
    const detail::LogSum total = measure_->log_total(natural * unit());
    std::vector<double> result;
    for (const auto& atom : measure_->atoms) {
      result.push_back(std::exp(total.log_share(measure_->exponent(atom, natural * unit()))));
    }
    return result;
  }

  friend bool operator==(const TiltedFamily& a, const TiltedFamily& b) {
    return *a.measure_ == *b.measure_;
  }

 private:
  static std::shared_ptr<const detail::Measure> measure_of(const std::vector<double>& values,
                                                           const std::vector<double>& weights) {
    if (values.size() != weights.size()) {
      refuse("the number of weights", "that of the values", static_cast<double>(weights.size()));
    }
    std::vector<std::pair<double, double>> given, merged;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) refuse("values", "finite", values[i]);
      if (!(weights[i] >= 0)) refuse("weights", "at least 0", weights[i]);
      if (weights[i] > 0) given.emplace_back(values[i], weights[i]);
    }
    std::ranges::sort(given);
    double heaviest = 0;
    for (const auto& [value, weight] : given) {
      if (merged.empty() || merged.back().first != value) merged.emplace_back(value, 0);
      heaviest = std::max(heaviest, merged.back().second += weight);
    }
    if (std::isinf(heaviest)) refuse("weights", "finite", heaviest);
    if (merged.size() < 2) {
      refuse("the number of distinct values with weight", "at least 2",
             static_cast<double>(merged.size()));
    }
    const double width = merged.back().first - merged.front().first;
    if (!std::isnormal(width)) refuse("the range of the values", "a normal number", width);

    detail::Measure measure{{}, std::ldexp(1.0, std::ilogb(width)), std::log(heaviest), {}};
    for (const auto& [value, weight] : merged) {
      measure.atoms.push_back({value, detail::log_ratio(weight, heaviest)});
      measure.weights.push_back(weight);
    }
    return std::make_shared<const detail::Measure>(std::move(measure));
  }

  double unit() const { return measure_->unit; }
  bool is_end(double mean) const { return mean <= lowest() || mean >= highest(); }
  detail::TiltedLaw law_at(double mean) const { return {*measure_, mean}; }

  double invert(double mean, double level, double end) const {
    if (level == 0 || mean == end) return mean;
    if (level > 1e100) return end;
    const double found = is_end(mean) ? leave_end(mean, level)
                                      : law_at(mean).mean_at_level(level, end > mean ? 1 : -1);
    return std::clamp(found, std::min(mean, end), std::max(mean, end));
  }

  /// From a point mass the divergence is log(1 + the odds against that point).
  double leave_end(double end, double level) const {
    const double target = level + std::log(-std::expm1(-level));
    const double side = end == lowest() ? 1 : -1;
    return measure_->mean_at(detail::solve_increasing([&](double natural) {
      const auto [value, slope] = measure_->log_odds_against(end, natural);
      return detail::Tangent{side * (value - target), side * slope};
    }));
  }

  std::shared_ptr<const detail::Measure> measure_;
};

}  // namespace klbandits
