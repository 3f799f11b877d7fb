// What a rule can prove, so that the engine need not solve every index in every round.
#pragma once

#include <algorithm>
#include <cmath>

#include "klbandits/statistics/reward_model.hpp"

namespace klbandits {

/// The relative safety margin of every shortcut. Where policies use the solvers, their error is ten
/// times smaller (test_engine_margin.py); kinf_range adds its own allowance.
inline constexpr double margin = 1e-12;

/// Indices within 1e-11 of each other are a near-tie, where either arm is right. This is 1e-11
/// minus the margins: how far a certificate may overrun where near-ties are allowed.
inline constexpr double near_tie_allowance = 8e-12;

/// An aggregate shortcut may fail with chance exp(-this) a round. Three such chances over 2^53
/// rounds are below 2^-64, which bounds a run's total variation from its true law.
inline constexpr double risk_exponent = 82.2;

/// More successes than this, in `trials` that each have this chance, are as unlikely as that
/// (Bernstein's inequality).
inline double likely_most(double trials, double chance) {
  const double mean = trials * chance;
  return std::min(trials, std::ceil(mean + std::sqrt(2 * mean * risk_exponent) + risk_exponent));
}

/// floor <= index <= ceiling, and while the arm waits and the drive rises by at most `reach`,
/// its index stays at or below ceiling + slope x that rise.
struct IndexBounds {
  double floor = 0;
  double ceiling = 0;
  double slope = 0;
  double reach = 0;
};

/// No rival's index is above `bar` while the drive is at most `expiry`.
struct Rivals {
  double bar = 0;
  double expiry = 0;
  /// If below `bar`, they also stay under the line from this, now, to `bar` at `expiry`.
  double start = infinity;
};

/// A proof that the arm just chosen is chosen again. Each of its next rewards x adds x - threshold
/// to the slack, or threshold - x when minimising. It keeps the lead while the slack is not
/// negative and it has had at most `pulls` such rewards, provided that nothing else happens to the
/// policy. The default proves nothing.
struct LeadCertificate {
  double slack = 0;
  double threshold = 0;
  double pulls = 0;
  /// Whether `pulls` is limited by the expiry of a rival's ceiling.
  bool ends_with_expiry = false;
};

/// The same for an arm with pulls pending, whose rewards move its mean and not its N. Whatever they
/// are, it keeps the lead while their count, its N and the time are within these bounds. Other arms
/// may get the worst reward, which lowers a mean and no N, and so raises no index; nothing else may
/// happen to them. The default proves nothing.
struct PendingLead {
  double most_count = 0;
  double most_pulls = 0;
  double first_time = infinity;
  double last_time = 0;

  [[nodiscard]] bool covers(double count, double pulls, double t) const {
    return count <= most_count && pulls <= most_pulls && t >= first_time && t <= last_time;
  }
};

/// Bounds around a solved index, whose rounding error is relative to `scale`.
inline IndexBounds around(double index, double scale, double slope = 0, double reach = 0) {
  const double rounding = std::isfinite(index) ? margin * scale : 0;
  return {index - rounding, index + rounding, slope, reach};
}

/// What a certificate adds to its bar for the rounding of the leader's later means and indices.
inline double rounding_of_certificate(const RewardModel& model, double scale) {
  return model.origin == 0 ? margin * scale
                           : margin * (scale + std::abs(model.origin / model.unit));
}

/// Converts from rescaled units. A millionth of the slack covers the rounding of its running total.
inline LeadCertificate make_certificate(const RewardModel& model, double slack, double threshold,
                                        double pulls) {
  return {slack * std::abs(model.unit) * (1 - 1e-6), model.origin + model.unit * threshold, pulls};
}

}  // namespace klbandits
