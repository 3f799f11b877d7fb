// Some rewards of one arm, in a form that can be added up and saved.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "klbandits/double_double.hpp"
#include "klbandits/statistics/arm_statistics.hpp"
#include "klbandits/statistics/drift.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits::detail {

struct Totals {
  DoubleDouble count;
  DoubleDouble sum;
  /// Around the model's centre, if it keeps squares.
  DoubleDouble squares;
  /// The successes that Thompson sampling drew for the rewards.
  DoubleDouble successes;

  Totals& operator+=(const Totals& other) {
    count = count + other.count;
    sum = sum + other.sum;
    if (other.squares.head != 0) squares = squares + other.squares;
    if (other.successes.head != 0) successes = successes + other.successes;
    return *this;
  }

  friend Totals operator+(Totals a, const Totals& b) { return a += b; }

  friend Totals operator*(const Totals& a, DoubleDouble factor) {
    if (factor == DoubleDouble{1}) return a;
    return {a.count * factor, a.sum * factor, a.squares * factor, a.successes * factor};
  }
};

struct RewardSummary {
  Totals totals;
  /// With Keeps::law: in law units and in no order. A value may repeat.
  std::vector<Atom> law;

  KLBANDITS_INLINE void add(const RewardModel& model, const EqualRewards& rewards,
                            double successes) {
    const auto times_count = [&](double x) {
      return rewards.count == 1 ? DoubleDouble{x} : exact_product(x, rewards.count);
    };
    Totals more{{rewards.count}, times_count(rewards.value), {}, {successes}};
    if (model.keeps_squares()) {
      const double deviation = rewards.value - model.centre_of_squares();
      more.squares = exact_product(deviation, deviation);
      if (rewards.count != 1) more.squares = more.squares * rewards.count;
    }
    totals = totals.count.head == 0 ? more : totals + more;
    if (model.keeps != Keeps::law) return;
    model.for_each_atom_of(rewards.value, [&](double value, double share) {
      add_atom({value + 0.0, times_count(share)});
    });
  }

  /// The smaller law goes into the larger, so no atom moves more than log n times.
  void absorb(RewardSummary&& other) {
    totals += other.totals;
    if (other.law.size() > law.size()) std::swap(law, other.law);
    for (const Atom& atom : other.law) add_atom(atom);
  }

  void scale(double factor) {
    totals = totals * DoubleDouble{factor};
    for (Atom& atom : law) atom.weight = atom.weight * factor;
    std::erase_if(law, [](const Atom& atom) { return atom.weight.head < least_weight; });
  }

  /// Also sorts the values.
  void join_equal_values() {
    if (law.size() < 2) return;
    std::ranges::sort(law, {}, &Atom::value);
    std::size_t last = 0;
    for (std::size_t i = 1; i < law.size(); ++i) {
      if (law[i].value == law[last].value) {
        law[last].weight = law[last].weight + law[i].weight;
      } else {
        law[++last] = law[i];
      }
    }
    law.resize(last + 1);
  }

 private:
  /// Joins repeats before the list grows, so that memory is proportional to the distinct values.
  KLBANDITS_OUTLINE void add_atom(const Atom& atom) {
    if (law.size() == law.capacity()) {
      join_equal_values();
      law.reserve(2 * law.size());
    }
    law.push_back(atom);
  }
};

/// Whether a call is a whole block, opens one, or extends the open one.
enum class Blocking : std::uint8_t { whole, opens, extends };

/// One arm's rewards in one block.
struct Part {
  std::size_t arm = 0;
  RewardSummary summary;
};

/// An arm whose statistics were rebuilt from some of its parts, and their successes.
struct Replacement {
  std::size_t arm = 0;
  double successes = 0;
};

}  // namespace klbandits::detail
