// The contract between an index rule and the selection engine (IndexPolicy).
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>

#include "klbandits/policy/certificates.hpp"
#include "klbandits/policy/offer.hpp"
#include "klbandits/policy/policy.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits {

/// All that an arm's index may depend on besides the arm's own statistics and the number of arms.
struct Moment {
  /// Rewards recorded plus pulls pending.
  double t = 0;
  /// Chosen by the rule. A waiting arm's index is a non-decreasing function of this alone.
  double drive = 0;
};

/// An arm that has a reward, and its N: its count plus its pending pulls.
struct Standing {
  std::size_t arm = no_arm;
  double pulls = 0;
};

/// The required members. `index` is the definition: a pure function, in rescaled units, whose
/// largest value wins. The engine refuses NaN.
template <class Rule>
concept IndexRule =
    std::copyable<Rule> && requires(Rule rule, const ArmStatistics& statistics, const Offer& offer,
                                    Standing standing, Moment now) {
      { rule.model() } -> std::convertible_to<RewardModel>;
      { rule.drive(statistics, offer, now.t) } -> std::same_as<double>;
      { rule.index(statistics, standing, now) } -> std::same_as<double>;
    };

/// NaN cannot be ordered, so the engine's trees would lose the arm.
[[noreturn]] KLBANDITS_OUTLINE inline void refuse_nan_index(Standing standing) {
  throw std::invalid_argument("the index of arm " + std::to_string(standing.arm) +
                              " is NaN, with " + to_text(standing.pulls) + " pulls");
}

template <IndexRule Rule>
double checked_index(Rule& rule, const ArmStatistics& statistics, Standing standing, Moment now) {
  const double index = rule.index(statistics, standing, now);
  if (std::isnan(index)) refuse_nan_index(standing);
  return index;
}

// A rule gets faster by meeting any of the concepts below; none may change a decision. Assert those
// that a rule is meant to meet, so that a misspelt member fails to compile.

/// `bracket` is cheaper than `index`, and may keep a cache. `sharp` asks for narrower bounds.
template <class Rule>
concept BoundsIndices = requires(Rule rule, const ArmStatistics& statistics, bool sharp) {
  { rule.bracket(statistics, Standing{}, Moment{}, sharp) } -> std::convertible_to<IndexBounds>;
};

/// A good arm and the floor of its index, which is -infinity if there is no such arm.
struct Benchmark {
  std::size_t arm = no_arm;
  double floor = -infinity;
};

/// `bracket` for up to 128 arms in a row, or false if that is no faster than one by one. Bounds may
/// be loose if they are below the benchmark.
template <class Rule>
concept BoundsManyIndices = requires(Rule rule, const ArmStatistics& statistics, std::size_t first,
                                     std::span<IndexBounds> bounds) {
  { rule.bracket_many(statistics, first, Moment{}, Benchmark{}, bounds) } -> std::same_as<bool>;
};

/// The policy's choice among all its arms where every eligible index is -infinity, else no_arm.
template <class Rule>
concept BreaksInfiniteTies = requires(Rule rule, const Policy& policy) {
  { rule.break_infinite_tie(policy) } -> std::same_as<std::size_t>;
};

/// For the arm that has just won, when no pull is pending: see LeadCertificate.
template <class Rule>
concept CertifiesLeads = requires(Rule rule, const ArmStatistics& statistics, double wanted) {
  {
    rule.certify_lead(statistics, Standing{}, Moment{}, IndexBounds{}, Rivals{}, wanted)
  } -> std::convertible_to<LeadCertificate>;
};

/// The same when pulls are pending: see PendingLead.
template <class Rule>
concept CertifiesPendingLeads = requires(const Rule rule, const ArmStatistics& statistics) {
  {
    rule.certify_pending_lead(statistics, Standing{}, Moment{}, IndexBounds{}, Rivals{})
  } -> std::same_as<PendingLead>;
};

/// An arm is saturated if its mean and index are the largest possible, and stay so while it waits.
template <class Rule>
concept KnowsSaturation = requires(Rule rule, const ArmStatistics& statistics, std::size_t arm) {
  { rule.is_saturated(statistics, arm) } -> std::convertible_to<bool>;
};

/// `reset` is called before the first use, and after anything may have changed.
template <class Rule>
concept HearsOfResets =
    requires(Rule rule, const ArmStatistics& statistics) { rule.reset(statistics); };

/// `changed` is called after one arm's statistics have changed.
template <class Rule>
concept HearsOfChanges = requires(Rule rule, const ArmStatistics& statistics, std::size_t arm) {
  rule.changed(statistics, arm);
};

/// With w = `fading_slope`: if every count is divided by 1 + u while the arm waits and the drive
/// rises by r, its index stays at or below ceiling + (1 + u) slope r + w u, as long as that is at
/// most ceiling + slope reach. Infinity proves nothing. The rule's caches must not depend on the
/// scale of the counts. Without this, a discount voids every cache in every round.
template <class Rule>
concept FollowsFading = requires(Rule rule) {
  { rule.fading_slope(Standing{}, IndexBounds{}) } -> std::same_as<double>;
};

/// If true, dividing the counts raises an index no more than multiplying the drive would. The
/// engine then counts a discount as a part of the drive, and needs no `fading_slope`.
template <class Rule>
bool fades_as_drive_rises([[maybe_unused]] const Rule& rule) {
  if constexpr (requires { rule.fades_as_drive_rises(); }) {
    return rule.fades_as_drive_rises();
  } else {
    return false;
  }
}

/// The index never rises with `pulls`, and the drive never falls with t: allocate can jump.
template <class Rule>
concept FallsWithPulls = Rule::falls_with_pulls;

/// With N and t fixed, better rewards for one arm never lower its index. Nor, if it has the best
/// mean, do they raise another's.
template <class Rule>
concept RisesWithRewards = Rule::rises_with_rewards;

/// The drive does not depend on the offer: one sort of the indices gives `top`.
template <class Rule>
concept IgnoresOffer = Rule::ignores_offer;

/// `in_reward_units` is false: `indices` does not undo the rescaling.
template <class Rule>
concept HasNoUnit = !Rule::in_reward_units;

/// `spec` gives the policy's kind and options, which lets it be saved.
template <class Rule>
concept HasSpec = requires(const Rule rule) {
  { rule.spec() } -> std::convertible_to<PolicySpec>;
};

/// `coin_formula` lets runs be played in lock step. It is not inherited, since it restates `index`.
template <class Rule>
concept HasCoinFormula = requires {
  {
    &Rule::coin_formula
  } -> std::same_as<std::optional<CoinFormula> (Rule::*)(const ArmStatistics&) const>;
};

/// A member named like a hook must have its signature, or it would be silently ignored.
template <class Rule>
concept HasWellTypedHooks = (BoundsIndices<Rule> || !requires { &Rule::bracket; }) &&
                            (CertifiesLeads<Rule> || !requires { &Rule::certify_lead; }) &&
                            (KnowsSaturation<Rule> || !requires { &Rule::is_saturated; });

/// The share of an arm's distance to the leader that its ceiling may use up.
template <class Rule>
constexpr double lookahead_of() {
  if constexpr (requires { Rule::lookahead; }) {
    return Rule::lookahead;
  } else {
    return 0.25;
  }
}

}  // namespace klbandits
