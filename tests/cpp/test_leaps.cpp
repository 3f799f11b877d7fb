// The inequalities that aggregate sampling rests on, against exact laws.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "catalogue.hpp"
#include "klbandits/posterior/posterior.hpp"
#include "klbandits/random/binomial_tables.hpp"
#include "klbandits/simulation/leaper.hpp"

namespace testing::leaps {
namespace {

using namespace klbandits;

/// log E exp(tilt X).
using Cumulant = std::function<double(double)>;

/// By Ville's inequality with the law's own cumulant, at its best tilt: minus the log of a bound on
/// the chance that the slack runs out within so many rewards.
double ville_exponent(const Cumulant& cumulant, double sign, double threshold, double slack,
                      double pulls) {
  double best = 0;
  for (int step = -1200; step < 300; ++step) {
    const double tilt = std::exp(step / 50.0);
    const double growth = cumulant(-sign * tilt) + sign * tilt * threshold;
    if (std::isfinite(growth)) best = std::max(best, tilt * slack - pulls * std::max(growth, 0.0));
  }
  return best;
}

void leaps_are_short_enough(const ArmLaw& law, const Cumulant& cumulant) {
  double least_exponent = infinity;
  for (const double sign : {1.0, -1.0}) {
    for (const double drift : {-0.05, -1e-3, 0.0, 1e-3, 0.05}) {
      const double threshold = law.mean() + sign * drift;
      for (double slack = 1; slack < 1e6; slack *= 3) {
        const auto more =
            static_cast<double>(LeapLength(law, sign, threshold)(slack, 1LL << 50) - 1);
        if (more == 0 || more * sign * (threshold - worst_reward(law, sign)) <= slack) continue;
        least_exponent =
            std::min(least_exponent, ville_exponent(cumulant, sign, threshold, slack, more));
      }
    }
  }
  // The grid of tilts loses a little. Some leap must be nearly as long as is allowed.
  REQUIRE(least_exponent > risk_exponent - 0.05);
  REQUIRE(least_exponent < risk_exponent + 1);
  REQUIRE(std::log(3) + 53 * std::log(2) - risk_exponent < -64 * std::log(2));
}

void tables_hold_the_binomial_law(double chance) {
  BinomialTables tables(chance);
  for (const std::uint64_t trials : {8U, 13U, 100U, 4095U}) {
    const auto size = static_cast<double>(BinomialTables::round_down(trials));
    REQUIRE(size <= static_cast<double>(trials));
    REQUIRE(1.25 * size > static_cast<double>(trials));
    double below = 0;
    for (double count = 0; count <= size; ++count) {
      const double mass =
          std::exp(std::lgamma(size + 1) - std::lgamma(count + 1) - std::lgamma(size - count + 1) +
                   count * std::log(chance) + (size - count) * std::log1p(-chance));
      for (const double uniform : {below + 1e-10, below + mass - 1e-10}) {
        const auto word = static_cast<std::uint64_t>(std::clamp(uniform, 0.0, 1 - 1e-12) * 0x1p64);
        REQUIRE((mass < 1e-9 || tables.draw(trials, word) == count));
      }
      below += mass;
    }
  }
}

/// Four standard errors of the share that is kept are under 1%.
void a_cover_gives_the_tail(double start) {
  const NormalPosterior posterior{1, 2};
  const TailEnvelope envelope(posterior, 1 + 2 * start);
  Generator generator({3, 0});
  constexpr int draws = 60'000;
  double kept = 0;
  double sum = 0;
  for (int i = 0; i < draws; ++i) {
    const double draw = envelope.draw(posterior, generator);
    kept += draw > -infinity ? 1 : 0;
    sum += draw > -infinity ? (draw - 1) / 2 : 0;
  }
  const double tail = std::erfc(start / std::sqrt(2)) / 2;
  REQUIRE(std::abs(envelope.mass() * kept / draws / tail - 1) < 0.01);
  const double density = std::exp(-start * start / 2) / std::sqrt(2 * std::acos(-1));
  REQUIRE(std::abs(sum / kept - density / tail) < 0.01);
}

/// Spends each certificate on the worst rewards, after 10^15 of them.
void only_a_near_tie_is_passed(const PolicySpec& spec) {
  const auto policy = testing::make_from(spec, 2, 0);
  policy->allow_near_ties();
  policy->update_many(std::vector<std::size_t>{0, 0, 1, 1}, std::vector<double>{0, 1, 0, 1},
                      std::vector<double>{9e14, 1e14, 3000, 150});
  int leads = 0;
  for (CertifiedChoice turn = policy->lead(1e14); turn.arm == 0; turn = policy->lead(1e14)) {
    const LeadCertificate& certificate = turn.certificate;
    const double affordable = certificate.slack / std::max(certificate.threshold, 1e-300);
    policy->update(0, 0, std::floor(std::min(certificate.pulls, affordable)));
    const std::vector<double> indices = policy->indices();
    REQUIRE(indices[1] - indices[0] <= 1e-11 * std::abs(indices[0]));
    policy->update(0, 0);
    REQUIRE(++leads < 200);
  }
  REQUIRE(leads > 0);
}

TEST_CASE("leaps are short enough") {
  const std::vector<double> values{0, 0.2, 50};
  const std::vector<double> weights{0.9, 0.099, 0.001};
  const std::vector<std::pair<ArmLaw, Cumulant>> laws{
      {ArmLaw::bernoulli(0.1), [](double s) { return std::log1p(0.1 * std::expm1(s)); }},
      {ArmLaw::gaussian(-2, 3), [](double s) { return -2 * s + 1.5 * s * s; }},
      {ArmLaw::poisson(0.4), [](double s) { return 0.4 * std::expm1(s); }},
      {ArmLaw::exponential(5), [](double s) { return -std::log1p(-5 * s); }},
      {ArmLaw::discrete(values, weights), [](double s) {
         return std::log1p(0.099 * std::expm1(0.2 * s) + 0.001 * std::expm1(50 * s));
       }}};
  for (const auto& [law, cumulant] : laws) leaps_are_short_enough(law, cumulant);
}

TEST_CASE("tables hold the binomial law") {
  for (const double chance : {1e-4, 0.1, 0.5, 0.97}) tables_hold_the_binomial_law(chance);
}

TEST_CASE("a envelope gives the tail") {
  for (const double start : {2.0, 7.0}) a_cover_gives_the_tail(start);
}

TEST_CASE("only a near-tie is passed") {
  for (const char* kind : {"KLUCB", "IMED"}) only_a_near_tie_is_passed({kind});
}

}  // namespace
}  // namespace testing::leaps
