// One arm's likelihood-ratio factors in a verdict, one for each tilt.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "klbandits/divergence/family.hpp"
#include "klbandits/errors.hpp"
#include "klbandits/evidence/mixture.hpp"
#include "klbandits/interruption.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits::detail {

/// Units that remove a family's scale, so that one set of tilts serves all rewards.
class StandardUnits {
 public:
  explicit StandardUnits(const RewardModel& model) {
    const double width = model.bounds.high - model.bounds.low;
    if (model.keeps == Keeps::law && width > 2 * largest_reward) {
      // No sample rules out a rare huge loss, so the rewards count for nothing.
      family = Gaussian{1};
      range = {-infinity, infinity};
      multiplicity_ = 0;
    } else if (model.keeps == Keeps::law) {
      unit = divisor_ = width;
      origin_ = model.law_bounds().low;
    } else if (model.spans_unit_interval()) {
      unit = width;
    } else if (model.family) {
      model.family->visit([this](const auto& kind) { standardise(kind); });
      is_reversed = model.sign() < 0;
      divisor_ = unit;
      range = {from(model.bounds.low), from(model.bounds.high)};
    } else {
      throw Unsupported("a verdict or a difference needs a family, or finite bounds");
    }
  }

  /// Never Binomial or Gamma. Bernoulli stands for any law on [0, 1].
  Family family;
  /// Where the means can lie.
  Bounds range;
  /// One standard unit, in reward units.
  double unit = 1;
  /// Whether the better arm has the smaller mean here.
  bool is_reversed = false;

  /// Counts only the rewards that are informative about the mean.
  [[nodiscard]] double count(const ArmStatistics& statistics, std::size_t arm) const {
    return statistics.has_only_zeros(arm) ? 0 : statistics.count(arm) * multiplicity_;
  }

  /// 0 with no reward.
  [[nodiscard]] double mean(const ArmStatistics& statistics, std::size_t arm) const {
    if (!statistics.has_reward(arm)) return 0;
    if (statistics.model().keeps == Keeps::law) return from(statistics.mean_in_law_units(arm));
    return from(is_reversed ? statistics.mean(arm) : statistics.rescaled_mean(arm));
  }

  /// Converts from law units or, without laws, from the family's units.
  [[nodiscard]] double from(double value) const { return (value - origin_) / divisor_; }

 private:
  void standardise(Bernoulli /*kind*/) {}
  void standardise(Poisson kind) { family = kind; }
  void standardise(Exponential kind) { family = kind; }
  void standardise(NegativeBinomial kind) { family = kind; }
  void standardise(Binomial kind) { unit = multiplicity_ = kind.trials; }

  void standardise(Gamma kind) {
    family = Exponential{};
    multiplicity_ = kind.shape;
  }

  void standardise(Gaussian kind) {
    family = Gaussian{1};
    unit = std::sqrt(kind.variance);
  }

  void standardise(const TiltedFamily& kind) {
    origin_ = kind.lowest();
    unit = kind.highest() - kind.lowest();
    std::vector<double> values = kind.values();
    for (double& value : values) value = (value - origin_) / unit;
    family = TiltedFamily(values, kind.weights());
  }

  double origin_ = 0, divisor_ = 1;
  /// How many rewards of the standard family one reward is worth.
  double multiplicity_ = 1;
};

/// The smallest mean that is searched in the exponential family.
inline constexpr double least_scale = 1e-300;

/// The arm's side in the claim to be proved.
enum class Role : bool { worse, better };

/// The factors of one arm as functions of its hypothesised mean x, in standard units. Each is the
/// likelihood ratio of a law moved by the tilt to the law of mean x or, where the policy keeps the
/// whole law, the product over the rewards X of (1 + c X) / (1 + c x), with c = exp(tilt) - 1.
class Factors {
 public:
  /// `units` must outlive the factors.
  Factors(const StandardUnits& units, const ArmStatistics& statistics, std::size_t arm, Role role)
      : count(units.count(statistics, arm)),
        mean(units.mean(statistics, arm)),
        dispersion(statistics.dispersion(arm)),
        side((role == Role::better) != units.is_reversed ? 1 : -1),
        family_(&units.family),
        is_mirrored_(is_bounded() && mean > 0.5),
        has_law_(statistics.model().keeps == Keeps::law && count > 0),
        gains_(has_law_ ? gains_of_law(units, statistics.law(arm).sample().atoms())
                        : gains_of_mean()) {}

  double count;
  double mean;
  double dispersion;
  /// 1 if the alternative is a mean above x, so that the factors fall as x rises; else -1.
  double side;

  /// Whether the logarithm of each factor is convex in x. Only then is there `slopes`.
  [[nodiscard]] bool is_convex() const { return family_->convex(); }

  [[nodiscard]] PerTilt logs(double x) const {
    if (count == 0) return {};
    if (is_bounded()) return bounded_logs(x);
    if (const auto* kind = family_->as<TiltedFamily>()) return tilted_logs(*kind, x);
    if (const auto* kind = family_->as<NegativeBinomial>()) {
      return negative_binomial_logs(kind->successes, x);
    }
    if (family_->as<Exponential>() != nullptr) return exponential_logs(x);
    return family_->as<Poisson>() != nullptr ? poisson_logs(x) : gaussian_logs(x);
  }

  /// The derivatives of `logs` in x.
  [[nodiscard]] PerTilt slopes(double x) const {
    const PerTilt rates = family_->as<Poisson>() != nullptr ? bets() : stakes(x);
    return per_tilt(
        [&rates, scale = -side * count](std::size_t i) { return scale * std::abs(rates[i]); });
  }

  /// The second derivative of a logarithm, over the square of its first.
  [[nodiscard]] double bend() const { return is_bounded() && count > 0 ? 1 / count : 0; }

  /// A further reward X adds at most stake * side * (X - x) to a logarithm: for a likelihood ratio
  /// by Jensen's inequality, and for a bet because log(1 + z) <= z.
  [[nodiscard]] PerTilt stakes(double x) const {
    if (is_bounded()) {
      return per_tilt(
          [&c = bets(), x = facing(x)](std::size_t i) { return std::abs(c[i]) / (1 + c[i] * x); });
    }
    if (family_->as<Exponential>() != nullptr) {
      return per_tilt([&c = opposite_bets(), x](std::size_t i) { return std::abs(c[i]) / x; });
    }
    if (const auto* kind = family_->as<NegativeBinomial>()) {
      return per_tilt([&c = opposite_bets(), success = kind->successes / (x + kind->successes)](
                          std::size_t i) { return std::abs(log_one_plus(c[i] * success)); });
    }
    return Mixture::get().tilts;
  }

  /// The logarithm of the largest likelihood ratio, which no factor of a mean exceeds.
  [[nodiscard]] double ceiling(double x) const {
    if (has_law_) return infinity;
    return count > 0 && side * (mean - x) > 0 ? count * family_->divergence(mean, x) : 0;
  }

 private:
  [[nodiscard]] bool is_bounded() const { return family_->as<Bernoulli>() != nullptr; }

  // A mean near 1 is measured from 1 with the opposite bets, which avoids cancellation.
  [[nodiscard]] double facing(double x) const { return is_mirrored_ ? 1 - x : x; }
  [[nodiscard]] double tilt_sign() const { return is_mirrored_ ? -side : side; }

  /// exp(tilt) - 1, for the tilts with their sign.
  [[nodiscard]] const PerTilt& bets() const {
    return tilt_sign() > 0 ? Mixture::get().rises : Mixture::get().falls;
  }
  [[nodiscard]] const PerTilt& opposite_bets() const {
    return tilt_sign() > 0 ? Mixture::get().falls : Mixture::get().rises;
  }

  [[nodiscard]] PerTilt gains_of_mean() const {
    PerTilt gains = Mixture::get().tilts;
    for (double& gain : gains) gain *= tilt_sign() * facing(mean);
    return gains;
  }

  [[nodiscard]] PerTilt gains_of_law(const StandardUnits& units, Atoms atoms) const {
    PerTilt gains{};
    for (std::size_t k = 0; k < atoms.values.size(); ++k) {
      note_work(tilt_count / 4);
      const double value = facing(units.from(atoms.values[k]));
      gains =
          per_tilt([&gains, &c = bets(), value, share = atoms.weights[k] / count](std::size_t i) {
            return gains[i] + share * log_one_plus(c[i] * value);
          });
    }
    return gains;
  }

  [[nodiscard]] PerTilt bounded_logs(double x) const {
    return per_tilt([this, &c = bets(), x = facing(x)](std::size_t i) {
      return count * (gains_[i] - log_one_plus(c[i] * x));
    });
  }

  [[nodiscard]] PerTilt poisson_logs(double x) const {
    return per_tilt(
        [this, &c = bets(), x](std::size_t i) { return count * (gains_[i] - c[i] * x); });
  }

  [[nodiscard]] PerTilt gaussian_logs(double x) const {
    return per_tilt([this, &tilts = Mixture::get().tilts, x](std::size_t i) {
      return count * tilts[i] * (side * (mean - x) - tilts[i] / 2);
    });
  }

  /// In the next two, the tilted law has mean x exp(tilt).
  [[nodiscard]] PerTilt exponential_logs(double x) const {
    return per_tilt([this, &tilts = Mixture::get().tilts, &c = opposite_bets(),
                     ratio = std::min(mean / x, 1e200)](std::size_t i) {
      return -count * (c[i] * ratio + side * tilts[i]);
    });
  }

  /// Uses the smaller of the chances of success and failure, to avoid cancellation.
  [[nodiscard]] PerTilt negative_binomial_logs(double r, double x) const {
    const bool is_large = x > r;
    return per_tilt([this, &tilts = Mixture::get().tilts, &c = is_large ? opposite_bets() : bets(),
                     gain = side * (is_large ? -r : mean), chance = std::min(x, r) / (x + r),
                     r](std::size_t i) {
      return count * (gain * tilts[i] - (mean + r) * log_one_plus(c[i] * chance));
    });
  }

  [[nodiscard]] PerTilt tilted_logs(const TiltedFamily& kind, double x) const {
    const PerTilt& tilts = Mixture::get().tilts;
    // E exp(tilt (X - x)) - 1 under the law of mean x, which at an end is a point mass.
    PerTilt excess{};
    if (x > 0 && x < 1) {
      const std::vector<double> values = kind.values();
      const std::vector<double> chances = kind.probabilities(kind.natural_parameter(x));
      for (std::size_t k = 0; k < values.size(); ++k) {
        excess = per_tilt([&, step = side * (x - values[k]), chance = chances[k]](std::size_t i) {
          return excess[i] + chance * decay(tilts[i] * step).excess;
        });
      }
    }
    return per_tilt([&](std::size_t i) {
      return count * (side * tilts[i] * (mean - x) - log_one_plus(excess[i]));
    });
  }

  const Family* family_;
  bool is_mirrored_;
  bool has_law_;
  /// Per reward, the part of a logarithm that does not depend on x.
  PerTilt gains_;
};

}  // namespace klbandits::detail
