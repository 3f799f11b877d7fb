// Checks after every reward whether a verdict is decided, far more cheaply than `verdict`.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "klbandits/evidence/verdict.hpp"

namespace klbandits {

/// Follows the statistics of one policy, which between looks may only gain rewards.
///
/// If an arm does not beat a rival, log E is below the threshold at some pair of means. Further
/// rewards raise the logarithm of each factor by at most its stake times their total excess over
/// its mean of that pair (see Factors::stakes). So until an excess passes its allowance, E is still
/// below the threshold there, and nothing need be computed. A certificate may count on a dispersion
/// above 1, and then also holds only while the pair's is no smaller.
class VerdictWatch {
 public:
  explicit VerdictWatch(double confidence = 0.95, double tolerance = 0)
      : confidence_(detail::checked_confidence(confidence)),
        tolerance_(detail::checked_tolerance(tolerance)) {}

  /// The best arm if verdict(statistics, confidence, tolerance) is decided.
  std::optional<std::size_t> winner(const ArmStatistics& statistics) {
    const detail::StandardUnits& units = units_ ? *units_ : units_.emplace(statistics.model());
    const std::size_t best = catch_up(units, statistics);
    if (!statistics.has_reward(best)) return std::nullopt;
    std::optional<Certificate>& certificate = arms_[best].certificate;
    if (certificate && holds(*certificate, statistics)) return std::nullopt;
    ++searches_;
    certificate = find_certificate(units, statistics, best);
    if (certificate || !verdict(statistics, confidence_, tolerance_).decided) return std::nullopt;
    return best;
  }

  /// How many calls of `winner` no certificate could answer.
  [[nodiscard]] std::size_t searches() const { return searches_; }

 private:
  /// Holds while side * count * (the arm's mean - `mean`) is at most `most`, in standard units.
  struct Limit {
    std::size_t arm;
    double side, mean, most;
  };
  struct Certificate {
    Limit up, down;
    double dispersion;
  };

  /// Far above the rounding of the evidence.
  static constexpr double margin = 1e-3;

  struct Arm {
    detail::Merit merit;
    /// In standard units.
    double count = 0, mean = 0;
    /// Proves that this arm has not won. It is kept for whenever the arm is the best.
    std::optional<Certificate> certificate;
  };

  /// Reads the arms that have gained rewards, and returns the best.
  std::size_t catch_up(const detail::StandardUnits& units, const ArmStatistics& statistics) {
    if (arms_.size() != statistics.size()) arms_.assign(statistics.size(), {});
    std::size_t best = 0;
    for (std::size_t i = 0; i < arms_.size(); ++i) {
      Arm& arm = arms_[i];
      if (arm.merit.count != statistics.count(i)) {
        arm.merit = detail::Merit::of(statistics, i);
        arm.count = units.count(statistics, i);
        arm.mean = units.mean(statistics, i);
      }
      if (arm.merit.exceeds(arms_[best].merit)) best = i;
    }
    return best;
  }

  [[nodiscard]] bool holds(const Limit& limit) const {
    const Arm& arm = arms_[limit.arm];
    return limit.side * arm.count * (arm.mean - limit.mean) <= limit.most;
  }

  [[nodiscard]] bool holds(const Certificate& certificate, const ArmStatistics& statistics) const {
    const auto& [up, down, dispersion] = certificate;
    return holds(up) && holds(down) &&
           (dispersion == 1 || statistics.dispersion(up.arm) >= dispersion ||
            statistics.dispersion(down.arm) >= dispersion);
  }

  /// The other arms, most likely to be unbeaten first.
  [[nodiscard]] std::vector<std::size_t> rivals_of(const ArmStatistics& statistics,
                                                   std::size_t best) const {
    const double bar =
        statistics.rescaled_mean(best) + tolerance_ / std::abs(statistics.model().unit);
    std::vector<double> scores(statistics.size());
    std::vector<std::size_t> rivals;
    for (std::size_t arm = 0; arm < statistics.size(); ++arm) {
      if (arm != best) rivals.push_back(arm);
      if (!statistics.has_reward(arm)) continue;
      scores[arm] = (bar - statistics.rescaled_mean(arm)) /
                    std::sqrt(1 / statistics.count(best) + 1 / statistics.count(arm));
    }
    std::ranges::sort(rivals, {}, [&](std::size_t arm) { return scores[arm]; });
    return rivals;
  }

  [[nodiscard]] std::optional<Certificate> find_certificate(const detail::StandardUnits& units,
                                                            const ArmStatistics& statistics,
                                                            std::size_t best) const {
    const double threshold =
        detail::threshold_of(detail::claims_of(statistics), confidence_) - margin;
    const detail::Factors leader(units, statistics, best, detail::Role::better);
    for (const std::size_t arm : rivals_of(statistics, best)) {
      const detail::Factors rival(units, statistics, arm, detail::Role::worse);
      const detail::Edge edge(units, leader, rival, tolerance_ / units.unit);
      // Any point well below the threshold will do, and is found sooner than the minimum.
      const auto [least, point] = edge.least(threshold - 1, threshold);
      if (least >= threshold) continue;
      const auto arms = leader.side > 0 ? std::array{best, arm} : std::array{arm, best};
      if (const auto certificate = certify(edge, point, arms, threshold)) return certificate;
    }
    return std::nullopt;
  }

  /// log E is convex in the excesses. So if a guess at the allowances adds `growth` to it, the
  /// share slack / growth of them adds at most `slack`.
  static std::optional<Certificate> certify(const detail::Edge& edge, double point,
                                            std::array<std::size_t, 2> arms, double threshold) {
    using detail::PerTilt, detail::ScaledFactors;
    const std::array factors{&edge.up(), &edge.down()};
    const std::array means{edge.x_at(point), edge.y_at(point)};
    std::array logs{factors[0]->logs(means[0]), factors[1]->logs(means[1])};
    const auto value = [&] { return log_mixture(ScaledFactors(logs[0]), ScaledFactors(logs[1])); };
    const double before = value();
    // Half of the room that the dispersion gives is set aside in case it falls.
    const double dispersion =
        std::max(1.0, (std::max(before / threshold, 0.0) + edge.dispersion()) / 2);
    const double slack = dispersion * threshold - before;
    if (!(slack > 0)) return std::nullopt;

    std::array guesses{infinity, infinity};
    for (std::size_t k = 0; k < 2; ++k) {
      const PerTilt stakes = factors[k]->stakes(means[k]);
      const double bar = *std::ranges::max_element(logs[k]) + slack;
      for (std::size_t i = 1; i < stakes.size(); ++i) {
        guesses[k] = std::min(guesses[k], (bar - logs[k][i]) / stakes[i]);
      }
      for (std::size_t i = 1; i < stakes.size(); ++i) logs[k][i] += stakes[i] * guesses[k];
    }
    const double growth = value() - before;
    // A NaN makes a limit that never holds.
    const double share = growth <= slack ? 1 : slack / growth;
    const auto limit = [&](std::size_t k) {
      const detail::Factors& arm = *factors[k];
      const double excess = arm.side * arm.count * (arm.mean - means[k]);
      return Limit{arms[k], arm.side, means[k], excess + share * guesses[k]};
    };
    return Certificate{limit(0), limit(1), dispersion};
  }

  double confidence_, tolerance_;
  std::optional<detail::StandardUnits> units_;
  std::vector<Arm> arms_;
  std::size_t searches_ = 0;
};

}  // namespace klbandits
