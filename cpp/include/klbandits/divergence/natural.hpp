// Each family by its natural parameter: the densities are exp(natural x - log_partition(natural)).
//
// As in families.hpp, nothing is checked. A natural parameter is at most `highest_natural`, except
// in `log_partition`, which is infinite beyond; a tilt is finite.
#pragma once

#include <cmath>

#include "klbandits/divergence/family.hpp"

namespace klbandits {
namespace detail {

/// mean (exp(tilt) - 1), also where exp(tilt) alone would overflow.
inline double grown(double mean, double tilt) {
  return tilt < 700 ? mean * std::expm1(tilt) : decayed(mean, -tilt);
}

/// -weight log(1 - share), and infinity from share 1 on.
inline double log_pole(double weight, double share) {
  return share < 1 ? -weight * std::log1p(-share) : infinity;
}

struct BinomialForm {
  double trials;

  double natural_parameter(double mean) const {
    const double failures = trials - mean;
    const bool is_central = mean < 2 * failures && failures < 2 * mean;
    return is_central ? std::log1p((2 * mean - trials) / failures) : log_ratio(mean, failures);
  }
  double mean(double natural) const {
    return decayed(trials, larger(-natural, 0)) / (1 + std::exp(-std::abs(natural)));
  }
  double log_partition(double natural) const { return trials * softplus(natural); }
  double cumulant(double mean, double tilt) const {
    const double change = grown(mean, tilt) / trials;
    if (change > -0.5 && change < infinity) return trials * std::log1p(change);
    LogSum sum;
    sum.add(log_ratio(trials - mean, trials));
    sum.add(log_ratio(mean, trials) + tilt);
    return trials * sum.value();
  }
};

struct PoissonForm {
  double natural_parameter(double mean) const { return std::log(mean); }
  double mean(double natural) const { return std::exp(natural); }
  double log_partition(double natural) const { return std::exp(natural); }
  double cumulant(double mean, double tilt) const { return grown(mean, tilt); }
};

struct GammaForm {
  double shape;

  double natural_parameter(double mean) const { return -shape / std::abs(mean); }
  double mean(double natural) const { return shape / std::abs(natural); }
  double log_partition(double natural) const { return -shape * std::log(larger(-natural, 0)); }
  double cumulant(double mean, double tilt) const {
    const double share = tilt * mean / shape;
    if (share == -infinity) return -shape * (std::log(-tilt) + log_ratio(mean, shape));
    return log_pole(shape, share);
  }
};

struct GaussianForm {
  double variance;

  double natural_parameter(double mean) const { return mean / variance; }
  double mean(double natural) const { return natural * variance; }
  double log_partition(double natural) const { return natural * variance * natural / 2; }
  double cumulant(double mean, double tilt) const { return tilt * (mean + tilt * variance / 2); }
};

struct NegativeBinomialForm {
  double successes;

  double natural_parameter(double mean) const {
    const double odds = successes / std::abs(mean);
    return odds < infinity ? -std::log1p(odds) : log_ratio(mean, successes);
  }
  double mean(double natural) const {
    return decayed(successes, -natural) / std::abs(std::expm1(natural));
  }
  double log_partition(double natural) const {
    if (natural < -1) return log_pole(successes, std::exp(natural));
    return -successes * std::log(larger(-std::expm1(natural), 0));
  }
  double cumulant(double mean, double tilt) const {
    return log_pole(successes, grown(mean, tilt) / successes);
  }
};

inline BinomialForm form_of(Bernoulli) { return {1}; }
inline BinomialForm form_of(Binomial family) { return {family.trials}; }
inline PoissonForm form_of(Poisson) { return {}; }
inline GammaForm form_of(Exponential) { return {1}; }
inline GammaForm form_of(Gamma family) { return {family.shape}; }
inline GaussianForm form_of(Gaussian family) { return {family.variance}; }
inline NegativeBinomialForm form_of(NegativeBinomial family) { return {family.successes}; }
inline const TiltedFamily& form_of(const TiltedFamily& family) { return family; }
void form_of(const TiltedFamily&&) = delete;

}  // namespace detail

inline double highest_natural(const Family& family) {
  const bool is_capped =
      family.as<Exponential>() || family.as<Gamma>() || family.as<NegativeBinomial>();
  return is_capped ? 0 : detail::infinity;
}

inline double natural_parameter(const Family& family, double mean) {
  return family.visit(
      [=](const auto& kind) { return detail::form_of(kind).natural_parameter(mean); });
}

inline double mean_at(const Family& family, double natural) {
  return family.visit([=](const auto& kind) { return detail::form_of(kind).mean(natural); });
}

inline double log_partition(const Family& family, double natural) {
  return family.visit(
      [=](const auto& kind) { return detail::form_of(kind).log_partition(natural); });
}

/// log E exp(tilt X) under the law with this mean.
inline double cumulant(const Family& family, double mean, double tilt) {
  return family.visit([=](const auto& kind) { return detail::form_of(kind).cumulant(mean, tilt); });
}

/// The supremum over t of t x - cumulant(mean, t), for any x.
inline double cramer(const Family& family, double mean, double x) {
  const bool is_outside = std::isinf(x) || x < family.lowest() || x > family.highest();
  return is_outside ? detail::infinity : family.divergence(x, mean);
}

/// A bound on the chance that the average of the samples is x or further from the mean.
inline double chernoff(const Family& family, double mean, double x, double samples) {
  return samples == 0 ? 1 : std::exp(-samples * cramer(family, mean, x));
}

}  // namespace klbandits
