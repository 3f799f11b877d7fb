// The arms of many runs on coins, a lane for each run. Vector code finds each run's winner from the
// arms' tangents, and doubles settle the lanes where those are too close to tell.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "klbandits/divergence/instruction_set.hpp"
#include "klbandits/lockstep/budgets.hpp"
#include "klbandits/lockstep/formulas.hpp"
#include "klbandits/lockstep/lanes.hpp"
#include "klbandits/lockstep/tangent.hpp"
#include "klbandits/policy/tie_order.hpp"

namespace klbandits::detail::lockstep {

/// An arm's pulls and successes in one word, so that arms which must tie are told at once.
struct CoinTally {
  std::uint32_t word = 0;

  [[nodiscard]] std::int32_t pulls() const { return static_cast<std::int32_t>(word >> 16); }
  [[nodiscard]] std::int32_t successes() const { return static_cast<std::int32_t>(word & 65535); }
  [[nodiscard]] CoinTally after(std::int32_t pulls, std::int32_t successes) const {
    return {word + static_cast<std::uint32_t>((pulls << 16) + successes)};
  }
};

class IndexLanes {
 public:
  /// What a CoinTally can hold.
  static constexpr std::int32_t most_rounds = 65535;

  IndexLanes(const CoinFormula& formula, std::size_t arms, std::size_t lanes)
      : index_(formula.index), budgets_(*formula.exploration, arms), lanes_(lanes), arms_(arms) {}

  [[nodiscard]] std::int32_t round(std::size_t lane) const { return round_[lane]; }
  [[nodiscard]] std::size_t winner(std::size_t lane) const { return place_[lane]; }
  [[nodiscard]] CoinCount count(std::size_t lane, std::size_t place) const {
    const CoinTally tally{arms_[place].tally[lane]};
    return {tally.pulls(), tally.successes()};
  }
  static std::uint64_t words_drawn(std::size_t /*lane*/) { return 0; }

  /// Puts the arms at their places, in the order that breaks ties. Each then needs coins.
  void start_run(std::size_t lane, const TieOrder& order, std::span<std::size_t> arms) {
    std::ranges::sort(arms, [&](std::size_t a, std::size_t b) { return order.precedes(a, b); });
    round_[lane] = 0;
    for (Arm& arm : arms_) {
      arm.tangents.set(lane, {Tangent::untried, 0, 0});
      arm.tally[lane] = 0;
    }
  }

  /// The lane plays no further than this round. Returns its stop, which may be earlier.
  std::int32_t stop_at(std::size_t lane, std::int32_t round) {
    return stop_[lane] = budgets_.cover(round);
  }

  /// Whether Runs would have taken longer over the rounds since the last call. Their time goes on
  /// changes of leader, and they are a little slower to draw coins.
  bool have_steps_paid(int steps, std::uint64_t /*lanes*/) {
    const Lanes<std::int32_t> saved = std::exchange(saved_, {});
    const auto step_cost = static_cast<double>(whole_vectors(lanes_) * (12 + arms_.size())) / 2;
    return std::reduce(saved.begin(), saved.end()) > steps * step_cost + std::exchange(spent_, 0);
  }

  /// The arm's next rewards, from the lowest bit on.
  void give_coins(std::size_t lane, std::size_t place, std::uint32_t coins) {
    arms_[place].coins[lane] = coins;
  }

  /// Returns those of these lanes whose winner is not proved.
  std::uint64_t find_winners(std::uint64_t lanes) {
    for (std::size_t i = 0, end = lanes_; i < end; ++i) {
      drive_[i] = budgets_.drive(round_[i]);
      later_drive_[i] = budgets_.drive(round_[i] + coins_per_word);
    }
    return lanes & run_vectorised([this] {
             budgets_.has_shifts() ? race<true>() : race<false>();
             for_each_winner([this](bool wins, const Arm& arm, std::size_t i) {
               best_.copy_tangent(wins, arm, i);
               best_.coins[i] = pick(wins, arm.coins[i], best_.coins[i]);
             });
             return lanes_where(lanes_, [this](std::size_t i) {
               const float floor = best_.tangents[i].floor(best_.f(drive_[i] * Budgets::below, i));
               return (highest_[i] < Tangent::saturated) & !(floor > second_[i]);
             });
           });
  }

  /// Solves the indices that may be the highest. Returns false if two are within rounding.
  bool settle(std::size_t lane) {
    const float low = drive_[lane] * Budgets::below, high = drive_[lane] * Budgets::above;
    std::size_t winner = place_[lane];
    Solution best = solve_arm(lane, winner);
    float floor = best.tangent.floor(arms_[winner].f(low, lane));
    bool is_clear = true;
    for (std::size_t place = 0; place < arms_.size(); ++place) {
      const Arm& arm = arms_[place];
      if (arm.tangents[lane].ceiling(arm.f(high, lane)) < floor) continue;
      if (arm.tally[lane] == arms_[winner].tally[lane]) {
        arms_[place].tangents.set(lane, best.tangent);
        winner = std::min(winner, place);
        continue;
      }
      const Solution rival = solve_arm(lane, place);
      is_clear &= std::abs(rival.index - best.index) > 4 * margin * std::max(best.index, 1.0);
      if (rival.index <= best.index) continue;
      winner = place;
      best = rival;
      floor = best.tangent.floor(arm.f(low, lane));
    }
    choose(lane, winner);
    spent_ += settle_cost + 2 * static_cast<double>(arms_.size()) + (is_clear ? 0 : change_cost);
    return is_clear;
  }

  void choose(std::size_t lane, std::size_t place) {
    place_[lane] = static_cast<std::uint32_t>(place);
    best_.copy_tangent(true, arms_[place], lane);
    best_.tally[lane] = arms_[place].tally[lane];
    best_.coins[lane] = arms_[place].coins[lane];
  }

  /// Pulls each winner for as long as it is sure to lead. Returns the lanes that have come to their
  /// stop, or to the end of the winner's coins.
  std::uint64_t pull(std::uint64_t lanes) {
    return lanes & run_vectorised([this] {
             const auto* root = std::get_if<RootFormula>(&index_);
             return root != nullptr ? pull_by(*root) : pull_by(KlFormula{});
           });
  }

 private:
  // Up to this many arms, a vector pass over each is faster than a step for each lane.
  static constexpr std::size_t few_arms = 4;
  // Rough nanoseconds, as are saved_ and spent_. They decide no pull.
  static constexpr std::int32_t change_cost = 300, settle_cost = 200;

  struct Arm {
    Tangents tangents;
    Lanes<std::uint32_t> tally, coins;
    Lanes<float> shift;

    [[nodiscard]] float f(float drive, std::size_t lane) const {
      return larger(drive + shift[lane], 0);
    }

    template <bool has_shifts>
    [[nodiscard]] float ceiling(float drive, std::size_t lane) const {
      return tangents[lane].ceiling(has_shifts ? f(drive, lane) : drive);
    }

    void copy_tangent(bool condition, const Arm& from, std::size_t lane) {
      const Tangent given = from.tangents[lane], own = tangents[lane];
      tangents.set(lane, {pick(condition, given.intercept, own.intercept),
                          pick(condition, given.slope, own.slope),
                          pick(condition, given.contact, own.contact)});
    }
  };

  /// The two highest ceilings so far. An arm that must tie with an earlier one cannot win.
  struct Race {
    float highest, second;
    std::uint32_t place, tally;
    float shift;

    void meet(const Arm& arm, std::uint32_t its_place, float ceiling, std::size_t i) {
      const float value = pick(arm.tally[i] == tally, 0.F, ceiling);
      const bool wins = bits_of(value) > bits_of(highest);
      second = larger(second, smaller(value, highest));
      highest = larger(value, highest);
      place = pick(wins, its_place, place);
      tally = pick(wins, arm.tally[i], tally);
      shift = pick(wins, arm.shift[i], shift);
    }
  };

  /// Calls pass(a, b, is_first) on the places two by two, which halves the stores. An odd one out
  /// comes twice.
  template <class Pass>
  void for_each_pair(Pass pass) {
    const auto last = static_cast<std::uint32_t>(arms_.size() - 1);
    pass(0U, 1U, true);
    for (std::uint32_t a = 2; a <= last; a += 2) pass(a, std::min(a + 1, last), false);
  }

  template <bool has_shifts>
  void race() {
    for_each_pair([this](std::uint32_t a, std::uint32_t b, bool is_first) {
      const Arm &one = arms_[a], &other = arms_[b];
      for_each_lane(lanes_, [&](std::size_t i) {
        const float drive = drive_[i] * Budgets::above;
        Race race = is_first
                        ? Race{-1, 0, 0, 1, 0}  // No arm has that tally.
                        : Race{highest_[i], second_[i], place_[i], best_.tally[i], best_.shift[i]};
        race.meet(one, a, one.ceiling<has_shifts>(drive, i), i);
        race.meet(other, b, other.ceiling<has_shifts>(drive, i), i);
        highest_[i] = race.highest;
        second_[i] = race.second;
        place_[i] = race.place;
        best_.tally[i] = race.tally;
        if (has_shifts) best_.shift[i] = race.shift;
      });
    });
  }

  /// Sets `bar_` to the highest ceiling that a rival reaches while the winner has coins.
  template <bool has_shifts>
  void bound_rivals() {
    for_each_pair([this](std::uint32_t a, std::uint32_t b, bool is_first) {
      const Arm &one = arms_[a], &other = arms_[b];
      for_each_lane(lanes_, [&](std::size_t i) {
        const float drive = later_drive_[i] * Budgets::above;
        const float bar = larger(pick(place_[i] == a, 0.F, one.ceiling<has_shifts>(drive, i)),
                                 pick(place_[i] == b, 0.F, other.ceiling<has_shifts>(drive, i)));
        bar_[i] = is_first ? bar : larger(bar, bar_[i]);
      });
    });
  }

  /// Calls step(true, arm, lane) on each lane's winner, and perhaps step(false, ...) on its others.
  template <class Step>
  void for_each_winner(Step step) {
    Arm* const arms = arms_.data();
    if (arms_.size() > few_arms) {
      for (std::size_t i = 0, lanes = lanes_; i < lanes; ++i) step(true, arms[place_[i]], i);
      return;
    }
    for (std::uint32_t place = 0; place < arms_.size(); ++place) {
      for_each_lane(lanes_, [&](std::size_t i) { step(place_[i] == place, arms[place], i); });
    }
  }

  /// Gives `best_` the shifts that the winners have after so many more pulls.
  void shift_winners(std::int32_t more) {
    for (std::size_t i = 0; i < lanes_ && budgets_.has_shifts(); ++i) {
      best_.shift[i] = budgets_.shift(CoinTally{best_.tally[i]}.pulls() + more);
    }
  }

  template <class Formula>
  std::uint64_t pull_by(const Formula formula) {
    budgets_.has_shifts() ? bound_rivals<true>() : bound_rivals<false>();
    shift_winners(coins_per_word);
    Lanes<std::int32_t> sure;
    for_each_lane(lanes_, [&](std::size_t i) {
      const CoinTally tally{best_.tally[i]};
      const float floor = best_.tangents[i].floor(best_.f(drive_[i] * Budgets::below, i));
      const std::uint32_t coins = best_.coins[i] >> (tally.pulls() & (coins_per_word - 1));
      const Lead lead{tally.pulls(), tally.pulls() - tally.successes(), count_low_ones(coins),
                      floor, bar_[i]};
      sure[i] = 1 + pick(highest_[i] < Tangent::saturated, sure_pulls(formula, lead),
                         pick(highest_[i] < Tangent::untried, lead.successes_ahead, 0));
    });
    const std::uint64_t stopped = lanes_where(lanes_, [&](std::size_t i) {
      const CoinTally before{best_.tally[i]};
      const std::int32_t used = before.pulls() & (coins_per_word - 1);
      const std::int32_t most = std::min(coins_per_word - used, stop_[i] - round_[i]);
      const std::int32_t pulls = std::min(sure[i], most);
      const std::int32_t successes = count_ones(best_.coins[i] >> used << ((32 - pulls) & 31));
      const CoinTally after = before.after(pulls, pick(pulls > 0, successes, 0));
      round_[i] += pulls;
      saved_[i] += pulls + pick((place_[i] != last_place_[i]) & (pulls > 0), change_cost, 0);
      last_place_[i] = place_[i];
      best_.tally[i] = after.word;
      pulls_.new_successes[i] = static_cast<float>(successes);
      pulls_.new_failures[i] = static_cast<float>(pulls - successes);
      pulls_.successes[i] = static_cast<float>(after.successes());
      pulls_.failures[i] = static_cast<float>(after.pulls() - after.successes());
      return pulls == most;
    });
    shift_winners(0);
    for_each_lane(lanes_,
                  [&](std::size_t i) { pulls_.f[i] = best_.f(drive_[i] * Budgets::above, i); });
    touch(formula, lanes_, pulls_, best_.tangents);
    for_each_winner([this](bool wins, Arm& arm, std::size_t i) {
      arm.copy_tangent(wins, best_, i);
      arm.tally[i] = pick(wins, best_.tally[i], arm.tally[i]);
    });
    for (std::size_t i = 0; i < lanes_ && budgets_.has_shifts(); ++i) {
      arms_[place_[i]].shift[i] = best_.shift[i];
    }
    return stopped;
  }

  /// Also renews the arm's tangent.
  Solution solve_arm(std::size_t lane, std::size_t place) {
    const auto pulls = static_cast<double>(count(lane, place).pulls);
    const double mean = count(lane, place).successes / pulls;
    const double f = budgets_.exact(round_[lane], pulls);
    const Solution solution =
        std::visit([&](const auto& index) { return solve(index, mean, pulls, f); }, index_);
    arms_[place].tangents.set(lane, solution.tangent);
    return solution;
  }

  Lanes<std::int32_t> round_{}, stop_{};
  Lanes<std::uint32_t> last_place_{};
  Lanes<std::int32_t> saved_{};
  double spent_ = 0;
  // Of the current step.
  Lanes<float> drive_{}, later_drive_{}, highest_{}, second_{}, bar_{};
  Lanes<std::uint32_t> place_{};
  Arm best_{};  // A copy of each lane's winner.
  Pulls pulls_{};

  std::variant<KlFormula, RootFormula> index_;
  Budgets budgets_;
  std::size_t lanes_;
  std::vector<Arm> arms_;
};

}  // namespace klbandits::detail::lockstep
