// Which of two arms an index rule prefers, from brackets where they suffice and else by solving.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "klbandits/policy/index_rule.hpp"

namespace klbandits {

struct Contender {
  enum class Effort : std::uint8_t { bracket, sharp, solved };

  Standing standing;
  Bracket bracket{-infinity, -infinity};
  Effort effort = Effort::bracket;
  double index = 0;  // once solved

  [[nodiscard]] bool is_solved() const { return effort == Effort::solved; }
  [[nodiscard]] double least() const { return is_solved() ? index : bracket.floor; }
  [[nodiscard]] double most() const { return is_solved() ? index : bracket.ceiling; }
};

/// Lives for one decision.
template <IndexRule Rule>
class Referee {
 public:
  Referee(Rule& rule, const Policy& policy, Moment now)
      : rule_(&rule), ledger_(&policy.ledger()), order_(&policy.order()), now_(now) {}

  [[nodiscard]] Moment now() const { return now_; }

  [[nodiscard]] Contender enter(std::size_t arm) const {
    return enter({arm, (*ledger_)[arm].pulls()});
  }

  [[nodiscard]] Contender enter(Standing standing) const {
    if constexpr (has_brackets) {
      return {standing, rule_->bracket(*ledger_, standing, now_, false)};
    } else {
      const double index = rule_->index(*ledger_, standing, now_);
      return {standing, around(index, std::abs(index)), Contender::Effort::solved, index};
    }
  }

  /// The larger index, then the larger mean, then the order of ties.
  bool prefers(Contender& a, Contender& b) const {
    if (are_apart(a, b)) return a.bracket.floor > b.bracket.ceiling;
    return prefers_closely(a, b);
  }

  /// They tie now, and will for as long as both wait.
  [[nodiscard]] bool are_twins(const Contender& a, const Contender& b) const {
    if (are_apart(a, b)) return false;
    return (a.standing.pulls == b.standing.pulls &&
            ledger_->same_statistics(a.standing.arm, b.standing.arm)) ||
           (is_saturated(a.standing.arm) && is_saturated(b.standing.arm));
  }

  [[nodiscard]] bool is_saturated([[maybe_unused]] std::size_t arm) const {
    if constexpr (requires { rule_->is_saturated(*ledger_, arm); }) {
      return rule_->is_saturated(*ledger_, arm);
    } else {
      return false;
    }
  }

  /// Whether the index is at least `bar`.
  bool reaches(Contender& contender, double bar) const {
    while (!contender.is_solved() && contender.least() < bar && bar <= contender.most()) {
      refine(contender);
    }
    return contender.least() >= bar;
  }

 private:
  static constexpr bool has_brackets = requires(Rule rule, const Ledger& ledger) {
    rule.bracket(ledger, Standing{}, Moment{}, true);
  };

  static bool are_apart(const Contender& a, const Contender& b) {
    return std::max(a.bracket.floor, b.bracket.floor) >
           std::min(a.bracket.ceiling, b.bracket.ceiling);
  }

  /// Refines whichever is less well known, since the other may hold a million rewards.
  bool prefers_closely(Contender& a, Contender& b) const {
    const std::size_t first = a.standing.arm;
    const std::size_t second = b.standing.arm;
    if (are_twins(a, b)) return order_->precedes(first, second);
    while (!a.is_solved() || !b.is_solved()) {
      const bool a_is_wider = a.most() - a.least() > b.most() - b.least();
      refine(b.is_solved() || (a_is_wider && !a.is_solved()) ? a : b);
      if (a.least() > b.most() || b.least() > a.most()) return a.least() > b.most();
    }
    if (a.index != b.index) return a.index > b.index;
    const double difference = ledger_->mean(first) - ledger_->mean(second);
    return difference != 0 ? difference > 0 : order_->precedes(first, second);
  }

  /// From a bracket to a sharp one, and from that to the index.
  void refine(Contender& contender) const {
    if constexpr (has_brackets) {
      if (contender.effort == Contender::Effort::bracket) {
        contender.bracket = rule_->bracket(*ledger_, contender.standing, now_, true);
        contender.effort = Contender::Effort::sharp;
        return;
      }
    }
    contender.index = rule_->index(*ledger_, contender.standing, now_);
    contender.effort = Contender::Effort::solved;
  }

  Rule* rule_;
  const Ledger* ledger_;
  const TieOrder* order_;
  Moment now_;
};

}  // namespace klbandits
