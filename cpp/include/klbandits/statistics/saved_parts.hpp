// Reads and writes a drift's parts as columns of saved state: see docs/saved-state.md.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/statistics/column_reader.hpp"
#include "klbandits/statistics/reward_summary.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits::detail {

inline constexpr std::array<std::pair<const char*, DoubleDouble Totals::*>, 4> columns_of_totals{{
    {"count", &Totals::count},
    {"sum", &Totals::sum},
    {"square", &Totals::squares},
    {"success", &Totals::successes},
}};

/// A column of heads or of tails is left out where it holds nothing but zeros.
template <class Items, class SumOf>
void write_sums(const std::string& name, const Items& items, SumOf&& sum_of, Columns& columns) {
  for (const auto& half :
       {std::pair("_heads", &DoubleDouble::head), std::pair("_tails", &DoubleDouble::tail)}) {
    const auto number = [&](const auto& item) { return sum_of(item).*half.second; };
    if (std::ranges::all_of(items, [&](const auto& item) { return number(item) == 0; })) continue;
    std::vector<double>& column = columns[name + half.first];
    column.resize(items.size());
    std::ranges::transform(items, column.begin(), number);
  }
}

template <class Parts>
void write_parts(const Parts& parts, const RewardModel& model, Columns& columns) {
  std::vector<double>& arms = columns["arms"];
  for (const Part& part : parts) arms.push_back(static_cast<double>(part.arm));
  for (const auto& column : columns_of_totals) {
    const auto sum_of = [&](const Part& part) { return part.summary.totals.*column.second; };
    write_sums(column.first, parts, sum_of, columns);
  }
  if (model.keeps != Keeps::law) return;

  std::vector<double>& sizes = columns["atoms"];
  std::vector<double>& values = columns["values"];
  std::vector<DoubleDouble> weights;
  for (const Part& part : parts) {
    RewardSummary summary = part.summary;
    summary.join_equal_values();
    if (model.sign() < 0) std::ranges::reverse(summary.law);
    sizes.push_back(static_cast<double>(summary.law.size()));
    for (const Atom& atom : summary.law) {
      values.push_back(model.from_law_units(atom.value));
      weights.push_back(atom.weight);
    }
  }
  write_sums("weight", weights, std::identity(), columns);
}

/// Takes the law in reward units. Fills in the squares if the state was saved without them.
inline void check_summary(RewardSummary& summary, const RewardModel& model, bool has_squares) {
  auto& [count, sum, squares, successes] = summary.totals;
  require_consistent(count.head > 0, "history must have positive counts");
  require_consistent(successes.head >= 0 && successes.head <= count.head * (1 + state_tolerance),
                     "history must have successes between 0 and counts");
  const Tally tally{count.head, sum + -count.tail / count.head * sum.head};
  check_tally(tally, model.accepted());
  if (model.keeps == Keeps::law) check_law(tally, summary.law, model);
  if (has_squares) {
    check_squares(tally, squares, model.centre_of_squares(), model.accepted());
  } else {
    require_consistent(squares.head == 0, "history must have no squares for this policy");
    if (model.keeps_squares()) squares = expected_squares(tally, model);
  }
}

inline std::vector<Part> read_parts(ColumnReader& columns, const RewardModel& model,
                                    const State& state) {
  std::vector<Part> parts;
  for (const double arm : columns.take("arms")) {
    parts.push_back({ColumnReader::below(state.tallies.size(), arm, "arms"), {}});
  }
  for (const auto& [name, total] : columns_of_totals) {
    const std::vector<DoubleDouble> sums = columns.take_sums(name, parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].summary.totals.*total = sums[i];
  }
  if (model.keeps == Keeps::law) {
    const std::vector<double> sizes = columns.take("atoms", parts.size());
    const std::vector<double> values = columns.take("values");
    const std::vector<DoubleDouble> weights = columns.take_sums("weight", values.size());
    std::size_t next = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t end =
          next + ColumnReader::below(values.size() - next + 1, sizes[i], "atoms");
      for (; next < end; ++next) parts[i].summary.law.push_back({values[next], weights[next]});
    }
    ColumnReader::require(next == values.size(), "atoms", "add up to the number of values");
  }
  for (Part& part : parts) {
    check_summary(part.summary, model, !state.squares.empty());
    for (Atom& atom : part.summary.law) atom.value = model.to_law_units(atom.value) + 0.0;
  }
  return parts;
}

/// The sums may differ by the rounding of terms whose absolute values add up to `magnitude`.
inline void check_parts_add_up(const Totals& totals, double magnitude, const Tally& tally) {
  // Parts fade away one by one, but the arm fades as a whole.
  const double faded = 1e4 * least_count;
  const double missing = std::abs(totals.count.head - tally.count);
  require_consistent(missing <= state_tolerance * tally.count + faded,
                     "the counts of history must add up to counts");
  require_consistent(std::abs(totals.sum.head - tally.sum.head) <=
                         state_tolerance * magnitude + faded * largest_reward,
                     "the sums of history must add up to sums");
}

}  // namespace klbandits::detail
