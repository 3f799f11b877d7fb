// Each inequality that a shortcut rests on, against indices that are solved afresh.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "klbandits/policies/empirical_kl_ucb.hpp"
#include "klbandits/policies/imed.hpp"
#include "klbandits/policies/kl_ucb.hpp"
#include "klbandits/policies/kl_ucb_switch.hpp"
#include "klbandits/policies/ucb.hpp"

namespace testing::certificates {
namespace {

using namespace klbandits;

/// A rule and two arms, whose rewards in [0, 1] come in lots of every size.
template <class Rule>
class Trial {
 public:
  /// Odd seeds minimise.
  Trial(const Rule& rule, unsigned seed)
      : rule_(rule),
        statistics_(2, rule.model().facing(static_cast<Direction>(seed % 2))),
        random_(seed) {
    for (std::size_t arm = 0; arm < 2; ++arm) statistics_.record(arm, uniform(), 1);
    if constexpr (requires { rule_.reset(statistics_); }) rule_.reset(statistics_);
  }

  void step() {
    const double reward = uniform() < 0.5 ? std::round(uniform()) : uniform();
    const double count = uniform() < 0.8 ? 1 : std::ceil(statistics_.t() * uniform() * uniform());
    record(random_() % 2, reward, count);
  }

  void check_brackets() {
    for (const bool sharp : {false, true}) {
      const Moment start = now();
      const IndexBounds bracket = rule_.bracket(statistics_, standing(), start, sharp);
      const double index = rule_.index(statistics_, standing(), start);
      REQUIRE(bracket.floor <= index);
      REQUIRE(index <= bracket.ceiling);
      for (double rounds = 1; rounds < 1e9; rounds *= 7) {
        const Moment later = after_waiting(rounds);
        const double rise = later.drive - start.drive;
        if (rise > bracket.reach) break;
        REQUIRE(rule_.index(statistics_, standing(), later) <=
                bracket.ceiling + bracket.slope * rise);
      }
    }
  }

  /// The ceiling that the engine would set holds until either of its expiries.
  void check_fading() {
    const Moment start = now();
    const IndexBounds bounds = rule_.bracket(statistics_, standing(), start, false);
    const double headroom = std::exp(-12 * uniform());
    const auto [entry, last_growth] =
        fades_as_drive_rises(rule_)
            ? timed_ceiling_in_scaled_drive(bounds, headroom, start.drive, 3)
            : timed_ceiling_under_discount(bounds, headroom, start.drive,
                                           rule_.fading_slope(standing(), bounds), 3);
    for (double rounds = 0; rounds < 1e9; rounds = 3 * rounds + 1) {
      const Moment later = after_waiting(rounds);
      const double growth =
          fades_as_drive_rises(rule_) ? std::min(entry.expiry / later.drive, 1e9) : last_growth;
      if (!(growth >= 3) || later.drive > entry.expiry) break;
      REQUIRE(rule_.index(statistics_, {0, standing().pulls * 3 / growth}, later) <= entry.ceiling);
    }
  }

  /// Moves the count and N to the corner of what the certificate covers, by the worst rewards.
  void check_pending_lead() {
    if constexpr (CertifiesPendingLeads<Rule>) {
      const IndexBounds bracket = rule_.bracket(statistics_, standing(), now(), false);
      const Rivals rivals{bracket.floor * (1 - uniform() * uniform()), now().drive + uniform()};
      const PendingLead lead =
          rule_.certify_pending_lead(statistics_, standing(), now(), bracket, rivals);
      if (!lead.covers(statistics_.count(0), standing().pulls, now().t)) return;
      ArmStatistics moved = statistics_;
      moved.record(0, moved.model().worst_reward(), lead.most_count - moved.count(0));
      REQUIRE(at(lead.last_time).drive <= rivals.expiry);
      REQUIRE(rule_.index(moved, {0, lead.most_pulls}, at(lead.first_time)) > rivals.bar);
    }
  }

  /// Spends a certificate on one reward, given again and again. The index must stay above the
  /// rivals, who are at the bar from the start, or climb to it.
  void check_certificate(double reward) {
    const IndexBounds bracket = rule_.bracket(statistics_, standing(), now(), false);
    const double bonus = is_imed ? 1 : bracket.floor - statistics_.rescaled_mean(0);
    const double bar = bracket.floor - bonus * uniform() * uniform();
    const double expiry = now().drive + 0.05 * uniform();
    const double climb = random_() % 2 == 0 ? 0 : bonus * uniform();
    const LeadCertificate certificate = rule_.certify_lead(statistics_, standing(), now(), bracket,
                                                           {bar, expiry, bar - climb}, 1e6);
    const double cost = statistics_.model().sign() * (certificate.threshold - reward);
    const double affordable = cost > 0 ? certificate.slack / cost : infinity;
    const double pulls = std::floor(std::min(certificate.pulls, affordable));
    if (!(pulls >= 1)) return;
    Trial spent = *this;
    spent.record(0, reward, pulls);
    REQUIRE(spent.now().drive <= expiry);
    const double left = std::min((expiry - spent.now().drive) / (expiry - now().drive), 1.0);
    const double rivals = left > 0 ? bar - climb * left : bar;
    REQUIRE(spent.rule_.index(spent.statistics_, spent.standing(), spent.now()) > rivals);
    ++certificates_;
  }

  [[nodiscard]] int certificates() const { return certificates_; }

 private:
  static constexpr bool is_imed = requires { Rule::in_reward_units; };

  double uniform() { return static_cast<double>(random_() % 4096) / 4095; }
  [[nodiscard]] Standing standing() const { return {0, statistics_[0].pulls()}; }
  Moment at(double t) { return {t, rule_.drive(statistics_, Offer(statistics_), t)}; }
  Moment now() { return at(statistics_.t()); }

  /// IMED's drive is minus the best mean, which can fall as far as the arm's own.
  Moment after_waiting(double rounds) {
    if (!is_imed) return at(statistics_.t() + rounds);
    const double room = -statistics_.rescaled_mean(0) - now().drive;
    return {statistics_.t(), now().drive + room * rounds / (rounds + 1000)};
  }

  void record(std::size_t arm, double reward, double count) {
    statistics_.record(arm, reward, count);
    if constexpr (requires { rule_.changed(statistics_, arm); }) rule_.changed(statistics_, arm);
  }

  Rule rule_;
  ArmStatistics statistics_;
  std::mt19937 random_;
  int certificates_ = 0;
};

template <class Rule>
void check_rule(const std::string& name, const Rule& rule) {
  INFO(name);
  int certificates = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    Trial<Rule> trial(rule, seed);
    for (int step = 0; step < 120; ++step) {
      trial.step();
      trial.check_brackets();
      trial.check_fading();
      trial.check_pending_lead();
      for (const double reward : {0.0, 0.4, 1.0}) trial.check_certificate(reward);
    }
    certificates += trial.certificates();
  }
  REQUIRE(certificates > 100);
}

TEST_CASE("every exploration") {
  const std::vector<Exploration> explorations{
      Exploration::log(),         Exploration::loglog(),
      Exploration::finite_time(), Exploration::plus(),
      Exploration::plusplus(1e5), Exploration::custom([](double t) {
        return std::cbrt(t); })};
  for (std::size_t i = 0; i < explorations.size(); ++i) {
    const std::string number = ", exploration " + std::to_string(i);
    check_rule("kl-UCB" + number, KlUcbRule({}, {}, explorations[i]));
    check_rule("exponential kl-UCB" + number, KlUcbRule(Exponential{}, {}, explorations[i]));
    check_rule("empirical KL-UCB" + number, EmpiricalKlUcbRule({}, explorations[i]));
    check_rule("UCB" + number, UcbRule({}, explorations[i]));
  }
}

TEST_CASE("every family") {
  const std::vector<double> values{0, 0.3, 1};
  const std::vector<double> weights{1, 30, 2};
  const std::vector<Family> families{Bernoulli{},
                                     Binomial{3},
                                     Poisson{},
                                     Gamma{2.5},
                                     Gaussian{0.1},
                                     NegativeBinomial{0.5},
                                     TiltedFamily(values, weights)};
  for (std::size_t i = 0; i < families.size(); ++i) {
    check_rule("KL-UCB, family " + std::to_string(i), KlUcbRule(families[i]));
    check_rule("IMED, family " + std::to_string(i), ImedRule(FamilyDistance(families[i])));
  }
}

/// Values that repeat are merged, however late they start to.
TEST_CASE("a sample grows with its distinct values") {
  Sample sample;
  for (int i = 0; i < 1000; ++i) sample.add(i, {1});
  for (int i = 0; i < 200'000; ++i) {
    sample.add(i % 1500, {1});
    REQUIRE(sample.size() < 10'000);
  }
  REQUIRE(sample.atoms().values.size() == 1500);
}

TEST_CASE("the other rules") {
  check_rule("binned KL-UCB", EmpiricalKlUcbRule({}, Exploration::log(), 6));
  check_rule("KL-UCB-switch", KlUcbSwitchRule(1e5));
  check_rule("MOSS", UcbRule::moss());
  check_rule("MOSS with a horizon", UcbRule::moss({}, 1e5));
  check_rule("UCB-V", UcbVarianceRule());
  check_rule("empirical IMED", ImedRule(EmpiricalDistance()));
}

}  // namespace
}  // namespace testing::certificates
