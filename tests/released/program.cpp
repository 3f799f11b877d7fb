// A user's program, written against the first release. Change it only by the upgrade steps of
// CHANGELOG.md.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <klbandits/divergence/family.hpp>
#include <klbandits/engine/index_policy.hpp>
#include <klbandits/kinf/kinf.hpp>
#include <klbandits/policies/divergence_sampling.hpp>
#include <klbandits/policies/dmed.hpp>
#include <klbandits/policies/empirical_kl_ucb.hpp>
#include <klbandits/policies/imed.hpp>
#include <klbandits/policies/improved_ucb.hpp>
#include <klbandits/policies/kl_ucb.hpp>
#include <klbandits/policies/kl_ucb_switch.hpp>
#include <klbandits/policies/npts.hpp>
#include <klbandits/policies/thompson.hpp>
#include <klbandits/policies/ucb.hpp>
#include <klbandits/policy/index_rule.hpp>
#include <klbandits/policy/policy.hpp>
#include <klbandits/simulation/simulate.hpp>
#include <klbandits/statistics/arm_statistics.hpp>
#include <klbandits/statistics/state.hpp>
#include <span>
#include <stdexcept>
#include <vector>

namespace kb = klbandits;

namespace {

long brackets = 0;
long leases = 0;

/// mean + sqrt(log(t) / pulls), with only the members that a rule must have.
struct PlainRule {
  static kb::RewardModel model() { return kb::RewardModel::bounded({0, 1}); }

  static double drive(const kb::ArmStatistics& /*statistics*/, const kb::Offer& /*offer*/,
                      double t) {
    return std::log(std::max(t, 2.0));
  }

  double index(const kb::ArmStatistics& statistics, kb::Standing standing, kb::Moment now) const {
    return statistics.rescaled_mean(standing.arm) + std::sqrt(now.drive / standing.pulls);
  }
};

/// The same index, with the optional members that make it fast.
struct FastRule : PlainRule {
  static constexpr bool falls_with_pulls = true;
  static constexpr double lookahead = 0.5;

  /// The index is concave in the drive, so its tangent is a ceiling.
  kb::IndexBounds bracket(const kb::ArmStatistics& statistics, kb::Standing standing,
                          kb::Moment now, bool /*sharp*/) const {
    ++brackets;
    const double value = index(statistics, standing, now);
    return kb::around(value, value, 0.5 / std::sqrt(now.drive * standing.pulls), 1);
  }

  /// A reward x raises pulls * index by at least x.
  kb::LeadCertificate certify_lead(const kb::ArmStatistics& /*statistics*/, kb::Standing standing,
                                   kb::Moment now, const kb::IndexBounds& own, kb::Rivals rivals,
                                   double wanted) const {
    ++leases;
    const double bar = rivals.bar + kb::rounding_of_certificate(model(), own.floor);
    const double left = std::floor(std::exp(rivals.expiry) * (1 - 1e-9) - now.t);
    if (!(own.floor > bar && left > 0)) return {};
    kb::LeadCertificate granted = kb::make_certificate(model(), standing.pulls * (own.floor - bar),
                                                       bar, std::min(wanted, left));
    granted.ends_with_expiry = left < wanted;
    return granted;
  }
};

static_assert(kb::IndexRule<PlainRule> && kb::IndexRule<FastRule>);

double reward(std::size_t arm, std::size_t round) {
  return static_cast<double>((round * 37 + arm * 11) % (7 + 2 * arm)) / 10;
}

template <class Numbers>
void print(const char* title, const Numbers& numbers) {
  std::printf("%s:", title);
  for (const auto number : numbers) std::printf(" %.9g", static_cast<double>(number));
  std::printf("\n");
}

/// Learns, moves its state to a copy of its first self, and lets that go on.
void serve(const char* name, const kb::Policy& fresh) {
  const auto policy = fresh.clone();
  for (std::size_t round = 0; round < 150; ++round) {
    const std::size_t arm = round % 2 == 0 ? policy->select() : policy->reserve();
    policy->update(arm, reward(arm, round));
  }
  const kb::State state = policy->state();
  const auto heir = fresh.clone();
  heir->restore(state);
  const auto next = static_cast<double>(heir->reserve());
  const kb::ArmStatistics& statistics = heir->statistics();
  print(name,
        std::array{statistics.t(), statistics[0].count, state.tallies[1].count, statistics.mean(2),
                   next, statistics[2].pending, static_cast<double>(state.schedule.size())});
}

void serve_every_policy() {
  const kb::Bounds wide{-1, 2};
  const kb::PolicyOptions options{kb::Ties::random, 8};
  serve("KlUcb", kb::KlUcb(3));
  serve("KlUcb with options",
        kb::KlUcb(3, kb::KlUcbRule(kb::Bernoulli(), wide, kb::Exploration::log()), options));
  serve("EmpiricalKlUcb", kb::EmpiricalKlUcb(3, kb::EmpiricalKlUcbRule(wide)));
  serve("Ucb", kb::Ucb(3, kb::UcbRule(wide)));
  serve("Ucb1", kb::Ucb(3, kb::UcbRule::ucb1()));
  serve("Moss", kb::Ucb(3, kb::UcbRule::moss({0, 1}, 500)));
  serve("UcbVariance", kb::UcbVariance(3, kb::UcbVarianceRule(wide)));
  serve("KlUcbSwitch", kb::KlUcbSwitch(3, kb::KlUcbSwitchRule(500)));
  serve("Imed", kb::Imed(3, kb::ImedRule(kb::FamilyDistance(kb::Bernoulli(), wide))));
  serve("EmpiricalImed", kb::EmpiricalImed(3, kb::ImedRule(kb::EmpiricalDistance(wide, 6))));
  serve("Dmed", kb::Dmed(3, kb::FamilyDistance(kb::Bernoulli(), wide)));
  serve("EmpiricalDmed", kb::EmpiricalDmed(3));
  serve("ImprovedUcb", kb::ImprovedUcb(3, 500, wide));
  serve("Thompson", kb::Thompson(3, kb::Bernoulli(), wide, options));
  serve("KlMs", kb::KlMs(3));
  serve("Npts", kb::Npts(3, wide, 6));
  serve("Med", kb::Med(3));
  serve("PlainRule", kb::IndexPolicy<PlainRule>(3));
  serve("FastRule", kb::IndexPolicy<FastRule>(3, {}, options));
}

template <class Error, class Action>
bool throws(Action action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void use_the_service_methods() {
  kb::KlUcb policy(3);
  const std::vector<std::size_t> arms{0, 1, 2, 2};
  const std::vector<double> rewards{0.25, 0, 1, 0.5};
  policy.update_many(arms, rewards);
  policy.update(1, 0.5, 30);
  policy.forget(0.75);
  policy.merge(*policy.clone(), std::vector<std::size_t>{1, 2, 3});
  policy.remove_arm(0);
  print("indices", policy.indices());
  print("top", policy.top(2));
  print("allocate", policy.allocate(20));
  policy.add_arm();
  const kb::Choice choice = policy.reserve_with_probability();
  policy.cancel(choice.arm);
  print("probabilities", policy.probabilities());
  print("errors", std::array{throws<std::out_of_range>([&] { policy.update(9, 0); }),
                             throws<std::invalid_argument>([&] { policy.update(0, 7); }),
                             throws<kb::Unsupported>([] { kb::Thompson(2).indices(); })});
}

void simulate_and_play() {
  const std::array laws{kb::ArmLaw::bernoulli(0.7), kb::ArmLaw::beta(2, 3),
                        kb::ArmLaw::bernoulli(0.2)};
  const kb::Experiment late{
      .checkpoints = {100, 2000}, .runs = 2, .first_run = 1, .seed = 4, .batch = 10, .threads = 2};
  print("regret in batches", kb::simulate(kb::KlUcb(3), laws, late).regret);

  const kb::Experiment experiment{.checkpoints = {20000}};
  print("plain pulls", kb::simulate(kb::IndexPolicy<PlainRule>(3), laws, experiment).pulls);
  brackets = leases = 0;
  print("fast pulls", kb::simulate(kb::IndexPolicy<FastRule>(3), laws, experiment).pulls);
  print("bracket and lease are called", std::array{brackets > 0, leases > 0});
  print("leases spare most decisions", std::array{brackets < 10000});

  const std::vector<double> low(12, 0.25);
  const std::vector<double> high(12, 0.75);
  const std::array<std::span<const double>, 2> tapes{low, high};
  std::vector<std::int64_t> path(12);
  kb::play(kb::KlUcb(2), tapes, path);
  print("path", path);
}

}  // namespace

int main() {
  serve_every_policy();
  use_the_service_methods();
  simulate_and_play();
  const kb::Family family = kb::Poisson();
  print("Poisson", std::array{family.divergence(2, 3), family.upper(2, 0.5), family.lower(2, 0.5)});
}
