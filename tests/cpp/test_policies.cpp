// Random sequences of service calls on every policy: no cache may change a decision.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "catalogue.hpp"
#include "klbandits/policies/kl_ucb.hpp"
#include "klbandits/policies/thompson.hpp"

namespace testing::policies {
namespace {

using namespace klbandits;

/// Makes the calls of a busy service, drawn from a seed.
class Traffic {
 public:
  explicit Traffic(unsigned seed) : random_(seed), levels_(seed % 2 == 0 ? 2 : 64) {}

  std::size_t below(std::size_t end) { return random_() % end; }

  /// Often every arm; otherwise a few, unsorted and maybe repeated. It lasts until the next call.
  Among among(const Policy& policy) {
    if (below(4) != 0) return {};
    for (std::size_t& arm : few_) arm = below(policy.statistics().size());
    return few_;
  }

  void step(Policy& policy) {
    try {
      call(policy, below(policy.statistics().size()), below(100));
    } catch (const Unsupported&) {
      REQUIRE((policy.spec().kind == "ImprovedUCB" || policy.drifts()));
    }
  }

 private:
  void call(Policy& policy, std::size_t arm, std::size_t roll) {
    if (roll < 70) {
      reward(policy, policy.select(), 1);
    } else if (roll < 84) {
      policy.reserve(among(policy));
    } else if (roll < 87) {
      policy.update(arm, static_cast<double>(below(2)), below(4),
                    0.01 * static_cast<double>(1 + below(300)));
    } else if (roll < 90) {
      reward(policy, arm, static_cast<double>(below(30)));
    } else if (roll < 93) {
      policy.cancel(arm, policy.statistics().pending(arm));
    } else if (roll < 94) {
      policy.cancel_all();
    } else if (roll < 96) {
      policy.add_arm();
    } else if (roll < 98) {
      if (policy.statistics().size() > 1) policy.remove_arm(arm);
    } else if (roll < 99) {
      policy.forget(0.3);
    } else {
      std::vector<std::size_t> places(policy.statistics().size());
      std::iota(places.rbegin(), places.rend(), std::size_t{0});
      policy.merge(policy, places);
    }
  }

  /// On two levels arms often tie; on many, their laws grow.
  void reward(Policy& policy, std::size_t arm, double count) {
    const std::size_t level = below(levels_);
    const std::size_t paid = arm % 3 == 0 ? level : std::min(level, below(levels_));
    policy.update(arm, static_cast<double>(paid) / static_cast<double>(levels_ - 1), count);
  }

  std::mt19937 random_;
  std::size_t levels_;
  std::array<std::size_t, 3> few_{};
};

/// The rule as it is stated, from every index solved.
std::size_t plain_choice(Policy& policy) {
  const ArmStatistics& statistics = policy.statistics();
  const std::vector<double> indices = policy.indices();
  const auto precedes = [&](std::size_t a, std::size_t b) {
    if ((statistics[a].count == 0) != (statistics[b].count == 0)) return statistics[a].count == 0;
    if (statistics[a].count == 0) return policy.is_less_busy(a, b);
    if (indices[a] != indices[b]) return indices[a] > indices[b];
    if (statistics.mean(a) != statistics.mean(b)) return statistics.mean(a) > statistics.mean(b);
    return policy.order().precedes(a, b);
  };
  std::vector<std::size_t> eligible;
  Offer(statistics).for_each_eligible([&](std::size_t arm) { eligible.push_back(arm); });
  const std::size_t best = std::ranges::min(eligible, precedes);
  if (statistics[best].count == 0) return best;

  std::erase_if(eligible, [&](std::size_t arm) {
    return !statistics.has_only_zeros(arm) ||
           statistics.pulls(arm) >= 4 * std::log(statistics.clock());
  });
  const auto pulls = [&](std::size_t arm) { return statistics.pulls(arm); };
  return eligible.empty() ? best : std::ranges::min(eligible, {}, pulls);
}

void decisions_depend_on_the_state_alone(const Entry& entry, unsigned seed) {
  Traffic traffic(seed);
  const auto policy = entry.make((seed < 4 ? 2 : 15) + traffic.below(7));  // a tree from 17
  for (int step = 0; step < 400; ++step) {
    traffic.step(*policy);
    const auto restored = entry.make(1);
    State state = policy->state();
    state.is_seeded = true;  // which keeps the key
    restored->restore(state);
    const Among among = traffic.among(*policy);
    REQUIRE(policy->select(among) == restored->select(among));
    if (entry.follows_indices) {
      const std::size_t expected = plain_choice(*restored);
      REQUIRE(policy->select() == expected);
      REQUIRE(policy->top(3).front() == expected);
    }
  }
}

/// Rare rewards make the lead change hands in most rounds, among arms that often tie. That is when
/// the UCB policies sweep.
TEST_CASE("a restless lead follows the rule") {
  for (const Entry& entry : catalogue()) {
    INFO(entry.name);
    if (!entry.follows_indices) continue;
    Traffic traffic(0);
    const auto policy = entry.make(30);
    for (int round = 0; round < 100; ++round) policy->update(policy->select(), 0);

    const auto busy = policy->clone();
    const std::vector<std::size_t> lucky{0};
    busy->update(0, 1, 6);
    busy->reserve_many(150, lucky);
    REQUIRE(busy->select() == plain_choice(*busy->clone()));

    for (int round = 0; round < 600; ++round) {
      const std::size_t arm = policy->select();
      REQUIRE(arm == plain_choice(*policy->clone()));
      policy->update(arm, traffic.below(20) == 0 ? 1 : 0);
    }
  }
}

TEST_CASE("allocate is many reserves") {
  for (const Entry& entry : catalogue()) {
    INFO(entry.name);
    Traffic traffic(2);
    const auto policy = entry.make(4);
    for (int step = 0; step < 60; ++step) traffic.step(*policy);
    const int count = entry.follows_indices ? 8000 : 200;  // enough for an index policy to jump
    const std::vector<double> allocated = policy->allocate(count);
    std::vector<double> reserved(allocated.size());
    for (int i = 0; i < count; ++i) ++reserved[policy->reserve()];
    REQUIRE(allocated == reserved);

    const std::vector<double> law = policy->probabilities();
    REQUIRE(std::abs(std::accumulate(law.begin(), law.end(), 0.0) - 1) < 1e-6);
  }
}

/// While the leader has pulls pending, its rivals get good and bad rewards, and the time moves both
/// ways: on by rewards that were not reserved, and back by cancels.
void a_pending_lead_ends_in_time(unsigned seed) {
  Traffic traffic(seed);
  KlUcb policy(3, KlUcbRule(), {.direction = static_cast<Direction>(seed % 2)});
  const double worst = policy.statistics().model().worst_reward();
  const auto up_to = [&](std::size_t most) { return static_cast<double>(1 + traffic.below(most)); };
  for (std::size_t arm = 0; arm < 3; ++arm) {
    const double lot = arm == 0 ? up_to(30) : 1;  // The less known an arm, the more time lifts it.
    policy.update(arm, worst, lot * (10 + up_to(10)));
    policy.update(arm, 1 - worst, arm < 2 ? lot * up_to(30) : 0);
  }
  for (int step = 0; step < 40; ++step) {
    KlUcb fresh = policy;
    fresh.drop_caches();
    const std::size_t leader = policy.reserve();
    REQUIRE(leader == fresh.select());
    const std::size_t arm = traffic.below(3);
    const std::size_t event = traffic.below(12);
    if (event == 0) policy.update(arm, 1 - worst, up_to(10));
    if (event == 1) policy.update(arm, worst, up_to(10));
    if (event == 2) policy.update(2, worst, policy.statistics().t() * up_to(4));
    if (event == 3) policy.cancel(leader, policy.statistics().pending(leader) - 1);
  }
}

TEST_CASE("bad input changes nothing") {
  for (const Entry& entry : catalogue()) {
    INFO(entry.name);
    const auto policy = entry.make(2);
    policy->update(0, 1);
    const State before = policy->state();
    State damaged = before;
    damaged.tallies[1].count = -1;
    const std::vector<std::size_t> arms{1, 2};
    const std::vector<double> rewards{0, 1};
    CHECK_THROWS_AS(policy->update(0, std::nan("")), std::invalid_argument);
    CHECK_THROWS_AS(policy->cancel(0), std::invalid_argument);
    CHECK_THROWS_AS(policy->restore(damaged), std::invalid_argument);
    CHECK_THROWS_AS(policy->update_many(arms, rewards), std::out_of_range);
    CHECK_THROWS_AS(policy->select(arms), std::out_of_range);
    const std::vector<std::size_t> none;
    CHECK_THROWS_AS(policy->reserve(none), std::invalid_argument);
    CHECK_THROWS_AS(policy->probabilities(none), std::invalid_argument);
    CHECK_THROWS_AS(policy->allocate(1, none), std::invalid_argument);
    REQUIRE(policy->state().tallies == before.tallies);
  }
}

/// Its index is NaN for an arm with three pulls.
struct FaultyRule {
  static RewardModel model() { return RewardModel::bounded({}); }
  static double drive(const ArmStatistics& /*statistics*/, const Offer& /*offer*/, double t) {
    return t;
  }
  static double index(const ArmStatistics& /*statistics*/, Standing standing, Moment /*now*/) {
    return standing.pulls == 3 ? std::nan("") : -standing.pulls;
  }
};

struct FaultyBounds : FaultyRule {
  static IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now,
                             bool /*sharp*/) {
    return around(index(statistics, standing, now), 1);
  }
};

template <class Rule>
void a_nan_index_is_refused_and_harms_nothing(std::size_t arms) {
  IndexPolicy<Rule> policy(arms);
  for (std::size_t arm = 0; arm < arms; ++arm) policy.update(arm, 1, arm == 2 ? 1 : 2);
  REQUIRE(policy.select() == 2);
  policy.update(2, 1, 2);
  CHECK_THROWS_AS(policy.select(), std::invalid_argument);
  CHECK_THROWS_AS(policy.select(), std::invalid_argument);
  CHECK_THROWS_AS(policy.indices(), std::invalid_argument);
  policy.update(2, 1);
  for (std::size_t arm = 0; arm < arms; ++arm) {
    if (arm == 2) continue;
    REQUIRE(policy.select() == arm);
    policy.update(arm, 1, 3);
  }
}

/// Prefers a whole count, which no unweighted reward can spoil.
struct WholeRule : FaultyRule {
  static PolicySpec spec() { return {"Whole"}; }
  static double index(const ArmStatistics& /*statistics*/, Standing standing, Moment /*now*/) {
    return (standing.arm == 0 ? 1 : 0.9) - std::fmod(standing.pulls, 1);
  }
  static IndexBounds bracket(const ArmStatistics& statistics, Standing standing, Moment now,
                             bool /*sharp*/) {
    return around(index(statistics, standing, now), 1, 0, infinity);
  }
  static LeadCertificate certify_lead(const ArmStatistics& /*statistics*/, Standing /*standing*/,
                                      Moment /*now*/, const IndexBounds& /*own*/, Rivals /*rivals*/,
                                      double wanted) {
    return {infinity, 0, wanted};
  }
};

TEST_CASE("a weighted reward ends a certificate") {
  IndexPolicy<WholeRule> policy(2);
  for (std::size_t arm = 0; arm < 2; ++arm) policy.update(arm, 1);
  REQUIRE(policy.select() == 0);
  policy.update(0, 1, std::nullopt, 0.5);
  REQUIRE(policy.select() == 1);
}

TEST_CASE("only a seed repeats the draws") {
  const auto draws = [](Policy& policy) { return policy.top(30); };
  for (const bool is_seeded : {false, true}) {
    const PolicyOptions options = is_seeded ? PolicyOptions{.seed = 0} : PolicyOptions{};
    Thompson first(30, {}, {}, options), second(30, {}, {}, options), loaded(1);
    loaded.restore(first.state());
    const std::vector<std::size_t> own = draws(first);
    REQUIRE((own == draws(second)) == is_seeded);
    REQUIRE((own == draws(loaded)) == is_seeded);
  }
}

TEST_CASE("a NaN index is refused and harms nothing") {
  for (const std::size_t arms : {3U, 40U}) {
    a_nan_index_is_refused_and_harms_nothing<FaultyRule>(arms);
    a_nan_index_is_refused_and_harms_nothing<FaultyBounds>(arms);
  }
}

TEST_CASE("a pending lead ends in time") {
  for (unsigned seed = 0; seed < 300; ++seed) a_pending_lead_ends_in_time(seed);
}

TEST_CASE("decisions depend on the state alone") {
  for (const Entry& entry : catalogue()) {
    INFO(entry.name);
    for (unsigned seed = 0; seed < 6; ++seed) {
      CAPTURE(seed);
      decisions_depend_on_the_state_alone(entry, seed);
    }
  }
}

}  // namespace
}  // namespace testing::policies
