// The bounds that rule out many arms at once, against values that are solved arm by arm.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

#include "klbandits/engine/ceiling_tree.hpp"
#include "klbandits/engine/cost_floors.hpp"
#include "klbandits/engine/shortlist.hpp"
#include "klbandits/policies/imed.hpp"
#include "klbandits/policies/kl_ucb.hpp"

namespace testing::screens {
namespace {

using namespace klbandits;

class Draws {
 public:
  std::size_t below(std::size_t end) { return random_() % end; }
  double uniform() { return (static_cast<double>(random_()) + 0.5) * 0x1p-32; }

  /// From 10^-digits to 1, as likely in one decade as in another.
  double small(double digits) { return std::pow(10, -digits * uniform()); }

  /// In [0, 1), and often at or very near an end.
  double mean() {
    const std::array choices{0.0, small(14), 1 - small(9), uniform(), uniform()};
    return choices[below(choices.size())];
  }

 private:
  std::mt19937 random_{1};
};

TEST_CASE("a plane bounds every index") {
  Draws draws;
  int close = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const double contact = draws.mean();
    const double contact_level = 10 * draws.small(14);
    const double point = Bernoulli{}.upper(contact, contact_level);
    if (!(point - contact > 1e-9 * point && point < 1)) continue;
    const detail::TangentPlane plane(contact, point);
    const double shift = (draws.uniform() - 0.5) * draws.small(6) * (point - contact);
    const double mean = std::clamp(contact + 4 * shift, 0.0, 1.0);
    const double level = contact_level * std::exp((draws.uniform() - 0.5) * 8 * draws.small(6));
    const double index = Bernoulli{}.upper(mean, level);
    const double value = plane.at(mean, level);
    const double error = plane.error(mean, level);
    if (!(error < 0.1 * (value - mean))) continue;
    REQUIRE(value * (1 - margin) - error <= index);
    REQUIRE(index <= value * (1 + margin));
    ++close;
  }
  REQUIRE(close > 10'000);
}

TEST_CASE("a leader at worst wins every round of the unluckiest stretches") {
  Draws draws;
  const auto check = [&](auto rule) {
    int proved = 0;
    for (int trial = 0; trial < 600; ++trial) {
      IndexPolicy policy(2, rule);
      for (const std::size_t arm : {0U, 1U}) {
        const double count = std::ceil(3000 * draws.small(2));
        const double ones = std::round(count * draws.uniform());
        policy.update(arm, 1, ones);
        policy.update(arm, 0, count - ones);
      }
      const std::size_t leader = policy.select(), others = 1 + draws.below(40);
      // The longest stretch that is proved.
      std::size_t rounds = 0;
      const auto holds = [&](std::size_t length) {
        return detail::leads_at_worst(rule, policy.statistics(), leader,
                                      static_cast<double>(length),
                                      static_cast<double>(std::min(others, length)));
      };
      for (std::size_t step = 512; step > 0; step /= 2) rounds += holds(rounds + step) ? step : 0;
      const std::size_t first = trial % 2 == 0 ? 0 : rounds - std::min(rounds, others + 1);
      for (std::size_t round = 0; round < rounds; ++round) {
        REQUIRE(policy.select() == leader);
        const bool is_other = round >= first && round < first + others;
        policy.update(is_other ? 1 - leader : leader, is_other ? 1 : 0);
      }
      proved += rounds > others;
    }
    REQUIRE(proved > 100);
  };
  check(KlUcbRule());
  check(ImedRule<FamilyDistance>());
}

TEST_CASE("one pass bounds every arm") {
  Draws draws;
  KlUcbRule rule;
  std::array<IndexBounds, 64> bounds;
  int screened = 0;
  for (int trial = 0; trial < 200; ++trial) {
    ArmStatistics statistics(bounds.size(), rule.model());
    const double scale = trial % 2 == 0 ? 1 : draws.small(12);
    for (std::size_t arm = 0; arm < bounds.size(); ++arm) {
      statistics.record(arm, scale * draws.mean(), std::ceil(1 / (scale * draws.small(3))));
    }
    rule.reset(statistics);
    const auto index = [&](std::size_t arm, double drive) {
      return rule.index(statistics, {arm, statistics.pulls(arm)}, {1, drive});
    };
    const double drive = 30 * draws.small(2);
    const Benchmark good = trial % 5 == 0 ? Benchmark{} : Benchmark{0, index(0, drive)};
    REQUIRE(rule.bracket_many(statistics, 0, {1, drive}, good, bounds));
    for (std::size_t arm = 0; arm < bounds.size(); ++arm) {
      const auto [floor, ceiling, slope, reach] = bounds[arm];
      const double rise = std::min(reach, 10 * draws.small(6));
      REQUIRE(floor <= index(arm, drive));
      REQUIRE(index(arm, drive) <= ceiling);
      REQUIRE(index(arm, drive + rise) <= ceiling + slope * rise);
      screened += floor == 0 && ceiling < good.floor ? 1 : 0;
    }
  }
  REQUIRE(screened > 1000);
}

/// The best mean wanders, a discount grows, and floors are set and voided between the decisions.
TEST_CASE("a weight is above what its floor allows") {
  Draws draws;
  ArmStatistics statistics(6, KlUcbRule().model());
  std::vector<std::size_t> arms(statistics.size());
  std::iota(arms.begin(), arms.end(), std::size_t{0});
  CostFloors floors;
  floors.prepare(statistics);
  double best = 0.5;
  double growth = 1;
  int useful = 0;
  for (int step = 0; step < 20'000; ++step) {
    best += (draws.uniform() - 0.5) * 0.1 * draws.small(3);
    growth *= step < 10'000 ? 1 : 1 + 1e-3 * draws.uniform();
    const std::size_t arm = draws.below(arms.size());
    const double cost = growth * 20 * draws.small(2);
    if (draws.below(8) == 0)
      floors.set(arm, {cost, cost / draws.small(2), best, best - draws.small(2)});
    if (draws.below(40) == 0) floors.note_change(statistics, arm);
    const Positions offer = Positions(arms).subspan(draws.below(10) == 0 ? draws.below(4) : 0);
    const std::span<const double> weights = floors.weights(offer, best, growth);
    for (const std::size_t each : offer) {
      REQUIRE(weights[each] >= std::min(1.0, std::exp(-floors[each].at(best) / growth)));
      useful += weights[each] < 0.5 ? 1 : 0;
    }
  }
  REQUIRE(useful > 20'000);
}

TEST_CASE("no arm off a shortlist is above its line") {
  Draws draws;
  const ArmStatistics statistics(200, KlUcbRule().model());
  std::vector<std::size_t> offer(statistics.size());
  std::iota(offer.begin(), offer.end(), std::size_t{0});
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<detail::CeilingLine> lines(offer.size());
    for (detail::CeilingLine& line : lines) {
      line = {0, draws.uniform(), draws.uniform(), draws.uniform(), 2 + 50 * draws.uniform()};
    }
    detail::Shortlist shortlist;
    while (shortlist.arms_for(offer, statistics).empty()) shortlist.renew(lines, 1);
    const std::size_t changed = draws.below(offer.size());
    lines[changed].expiry = -infinity;
    shortlist.note_change(changed);

    const Positions few = shortlist.arms_for(offer, statistics);
    const double drive = 3 * draws.uniform();
    REQUIRE(shortlist.are_others_below(10, 1.5));
    for (const std::size_t arm : offer) {
      if (std::ranges::binary_search(few, arm)) continue;
      const double height = lines[arm].is_valid(drive) ? lines[arm].at(drive) : 10;
      REQUIRE(!shortlist.are_others_below(height, drive));
    }
  }
}

/// There the terms of an anchor are logarithms of huge numbers.
TEST_CASE("kinf is bounded just below the top") {
  Draws draws;
  for (int trial = 0; trial < 300; ++trial) {
    EmpiricalLaw law;
    for (int atom = 0; atom < 3; ++atom) law.add(-1e6 * draws.small(7), {draws.small(3)});
    const double gap = draws.small(13);
    for (const double target : {1 - gap, 1 - 1.01 * gap}) {
      const KinfRange range = law.kinf_range(target, 1);
      const double value = solve_kinf(law.sample().atoms(), target, 1).value;
      REQUIRE(range.lower <= value);
      REQUIRE(value <= range.upper);
    }
  }
}

/// IMED's drive, and so an expiry, is -0 where the best mean is 0.
TEST_CASE("a tree finds an expiry of either zero") {
  CeilingTree tree;
  tree.build(4, [](std::size_t /*arm*/) { return CeilingTree::Entry{}; });
  for (const double zero : {-0.0, 0.0, -0.0}) {
    tree.set(0, {1, zero});
    REQUIRE(tree.earliest() == 0);
  }
}

}  // namespace
}  // namespace testing::screens
