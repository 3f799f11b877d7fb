// The inequalities behind a verdict and its shortcuts, each against brute force.
#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "klbandits/evidence/difference.hpp"
#include "klbandits/random/continuous.hpp"
#include "klbandits/statistics/verdict_watch.hpp"

namespace testing::verdicts {
namespace {

using namespace klbandits;
using detail::Edge, detail::Factors, detail::Role, detail::StandardUnits;

/// Each takes every reward in [0, 1].
std::vector<RewardModel> models() {
  std::vector<RewardModel> all{RewardModel::empirical({}), RewardModel::empirical({-1, 3}, 4)};
  for (const Family& family :
       std::vector<Family>{Bernoulli{}, Binomial{3}, Poisson{}, Gaussian{0.1}, Gamma{3},
                           NegativeBinomial{2}, TiltedFamily({0, 0.2, 1}, {1, 3, 1})}) {
    all.push_back(RewardModel::of_family(family, {}));
  }
  return all;
}

/// A reward with a mean near 0.3 + lift.
double draw_reward(Generator& source, double lift) {
  return draw_uniform(source) < 0.25 + lift ? 1 : 0.0625;
}

double log_e(const Edge& edge, double point) {
  return log_mixture(detail::ScaledFactors(edge.up().logs(edge.x_at(point))),
                     detail::ScaledFactors(edge.down().logs(edge.y_at(point))));
}

/// Over one reward of 0 or 1, or one count, no factor has a mean above 1.
TEST_CASE("factors are fair") {
  const auto require_fair = [](const RewardModel& model, double mean, auto chance_of, int most) {
    const StandardUnits units(model);
    for (const Role role : {Role::better, Role::worse}) {
      detail::PerTilt expected{};
      for (int reward = 0; reward <= most; ++reward) {
        ArmStatistics statistics(1, model);
        statistics.record(0, reward, 1);
        const detail::PerTilt logs = Factors(units, statistics, 0, role).logs(mean / units.unit);
        for (std::size_t i = 0; i < logs.size(); ++i) {
          expected[i] += chance_of(reward) * std::exp(logs[i]);
        }
      }
      // The sum is cut short, which loses mass under the largest tilts.
      for (std::size_t i = 0; i < expected.size(); ++i) {
        REQUIRE(expected[i] < 1 + 1e-9);
        REQUIRE((i > 28 || expected[i] > 1 - 1e-9));
      }
    }
  };
  const auto coin = [](int reward) { return reward == 1 ? 0.3 : 0.7; };
  require_fair(RewardModel::bounded({}), 0.3, coin, 1);
  require_fair(RewardModel::empirical({}), 0.3, coin, 1);
  require_fair(RewardModel::of_family(TiltedFamily({0, 1}, {2, 1}), {}), 0.3, coin, 1);
  require_fair(
      RewardModel::of_family(Binomial{2}, {}), 1, [](int k) { return k == 1 ? 0.5 : 0.25; }, 2);
  require_fair(
      RewardModel::of_family(Poisson{}, {}), 1,
      [](int k) { return std::exp(-1) / std::tgamma(k + 1); }, 60);
  for (const double mean : {0.5, 1.5}) {
    const auto geometric = [mean](int k) { return std::pow(mean / (1 + mean), k) / (1 + mean); };
    require_fair(RewardModel::of_family(NegativeBinomial{1}, {}), mean, geometric, 150);
  }
}

/// The evidence is below log E all along the edge, and near it somewhere. An early stop says only
/// what the full search would.
void evidence_is_the_least(const RewardModel& model) {
  Generator source({1, 0});
  const StandardUnits units(model);
  for (int trial = 0; trial < 8; ++trial) {
    ArmStatistics statistics(2, model);
    for (std::size_t arm = 0; arm < 2; ++arm) {
      const double count = std::floor(std::pow(1000, draw_uniform(source)));
      for (double n = 0; n < count; ++n)
        statistics.record(arm, draw_reward(source, arm ? 0 : 0.4), 1);
    }
    const Factors better(units, statistics, 0, Role::better);
    const Factors worse(units, statistics, 1, Role::worse);
    const double tolerance = (trial % 3 - 1) * 0.1 / units.unit;
    const Edge edge(units, better, worse, tolerance);
    const auto [least, point] = edge.least(-30, 1000);
    const double least_log = least * edge.dispersion();
    REQUIRE(log_e(edge, point) < least_log + (better.is_convex() ? 1e-8 : 0.0201));
    const double span = std::min(units.range.high - std::abs(tolerance), 4.0) - 1e-9;
    for (double share = 0.002; share < 1; share += 0.004) {
      REQUIRE(log_e(edge, share * span) >= least_log - 1e-9);
    }
    REQUIRE(edge.least(least + 0.01, 1000).value < least + 0.01);
    REQUIRE(edge.least(-30, least - 0.01).value == least - 0.01);
    REQUIRE(std::abs(edge.least(least - 0.01, least + 0.01).value - least) < 1e-6);
  }
}

/// The watch says what a verdict would at every look, and seldom searches.
void watch_is_exact(const RewardModel& model) {
  Generator source({2, 0});
  const bool is_slow = !StandardUnits(model).family.convex();
  double looks = 0, searches = 0, decided = 0;
  for (int run = 0; run < (is_slow ? 2 : 12); ++run) {
    ArmStatistics statistics(3, model.facing(run % 2 ? Direction::minimize : Direction::maximize));
    const double tolerance = run % 3 == 2 ? 0.05 : 0;
    VerdictWatch watch(0.8, tolerance);
    for (int wins = 0; wins < 10; ++looks) {
      const std::size_t arm = source.next() % 3;
      statistics.record(arm, draw_reward(source, 0.3 * static_cast<double>(arm)), 1);
      const Verdict expected = verdict(statistics, 0.8, tolerance);
      const std::optional<std::size_t> winner = watch.winner(statistics);
      REQUIRE(winner == (expected.decided ? expected.best : std::nullopt));
      wins += expected.decided ? 1 : 0;
      decided += expected.decided ? 1 : 0;
    }
    searches += static_cast<double>(watch.searches());
  }
  REQUIRE(searches - decided < 0.6 * looks);
}

/// One wild reward lifts the dispersion, and the calm ones that follow let it fall.
TEST_CASE("watch follows the dispersion") {
  Generator source({3, 0});
  double searches = 0, looks = 0;
  for (int run = 0; run < 6; ++run) {
    ArmStatistics statistics(2, RewardModel::of_family(Gaussian{1}, {}));
    statistics.record(1, 40, 1);
    statistics.record(1, -40, 1);
    // The calm rewards lie at the pair's common mean, where they add no evidence of their own.
    statistics.record(0, -1, 50);
    statistics.record(1, 1, 50);
    VerdictWatch watch;
    for (bool is_decided = false; !is_decided && looks < 1e4; ++looks) {
      statistics.record(1, 0.1 * draw_uniform(source), 1);
      is_decided = verdict(statistics).decided;
      REQUIRE(watch.winner(statistics).has_value() == is_decided);
    }
    searches += static_cast<double>(watch.searches());
  }
  REQUIRE(looks > 600);
  REQUIRE(looks < 1e4);
  REQUIRE(searches < looks / 4);
}

TEST_CASE("watch allows for removed arms") {
  ArmStatistics statistics(2, RewardModel::bounded({}));
  statistics.record(0, 0.100, 10'000);
  statistics.record(1, 0.117, 10'000);
  REQUIRE(VerdictWatch().winner(statistics) == 1);
  statistics.past().count_removed(18);
  VerdictWatch watch;
  for (int look = 0; look < 3; ++look) REQUIRE(!watch.winner(statistics));
  REQUIRE(watch.searches() == 1);
}

TEST_CASE("bad arguments are refused") {
  const ArmStatistics statistics(2, RewardModel::bounded({}));
  CHECK_THROWS_AS(verdict(statistics, 1), std::invalid_argument);
  CHECK_THROWS_AS(verdict(statistics, 0.9, -1), std::invalid_argument);
  CHECK_THROWS_AS(difference(statistics, 0, 1, 0), std::invalid_argument);
  CHECK_THROWS_AS(VerdictWatch(std::nan("")), std::invalid_argument);
}

TEST_CASE("the evidence and the watch are right in every model") {
  const std::vector<RewardModel> all = models();
  for (std::size_t model = 0; model < all.size(); ++model) {
    CAPTURE(model);
    evidence_is_the_least(all[model]);
    watch_is_exact(all[model]);
  }
}

}  // namespace
}  // namespace testing::verdicts
