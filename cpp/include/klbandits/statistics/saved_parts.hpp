// The parts that a Window or a Restart remembers, as columns of saved state: see
// docs/saved-state.md.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/statistics/state.hpp"
#include "klbandits/statistics/summary.hpp"

namespace klbandits::detail {

inline constexpr std::array<std::pair<const char*, DoubleDouble Totals::*>, 4> columns_of_totals{{
    {"count", &Totals::count},
    {"sum", &Totals::sum},
    {"square", &Totals::squares},
    {"success", &Totals::successes},
}};

/// Columns of heads and of tails are left out where they hold nothing but zeros.
inline void write_parts(std::vector<Part> parts, const RewardModel& model, Columns& columns) {
  const auto write_sums = [&](const std::string& name, const auto& items, auto&& sum_of) {
    for (const auto& [suffix, half] :
         {std::pair("_heads", &DoubleDouble::head), std::pair("_tails", &DoubleDouble::tail)}) {
      std::vector<double> column;
      column.reserve(items.size());
      for (const auto& item : items) column.push_back(sum_of(item).*half);
      if (std::ranges::count(column, 0.0) < std::ssize(column)) {
        columns[name + suffix] = std::move(column);
      }
    }
  };
  std::vector<double>& arms = columns["arms"];
  for (const Part& part : parts) arms.push_back(static_cast<double>(part.arm));
  for (const auto& column : columns_of_totals) {
    write_sums(column.first, parts,
               [&](const Part& part) { return part.summary.totals.*column.second; });
  }
  if (model.keeps != Keeps::law) return;
  std::vector<double>& sizes = columns["atoms"];
  std::vector<double>& values = columns["values"];
  std::vector<DoubleDouble> weights;
  for (Part& part : parts) {
    part.summary.join_equal_values();
    if (model.sign() < 0) std::ranges::reverse(part.summary.law);
    sizes.push_back(static_cast<double>(part.summary.law.size()));
    for (const Atom& atom : part.summary.law) {
      values.push_back(model.from_law_units(atom.value));
      weights.push_back(atom.weight);
    }
  }
  write_sums("weight", weights, [](DoubleDouble weight) { return weight; });
}

/// Hands out each column once, so that those that do not belong are left over.
class ColumnReader {
 public:
  explicit ColumnReader(Columns columns) : columns_(std::move(columns)) {}

  std::vector<double> take(const std::string& name) {
    auto column = columns_.extract(name);
    require(!column.empty(), name, "be there");
    return std::move(column.mapped());
  }

  std::vector<double> take(const std::string& name, std::size_t size) {
    std::vector<double> column = take(name);
    require(column.size() == size, name, "have " + std::to_string(size) + " entries");
    return column;
  }

  std::vector<DoubleDouble> take_sums(const std::string& name, std::size_t size) {
    const auto or_zeros = [&](const std::string& half) {
      return columns_.contains(half) ? take(half, size) : std::vector<double>(size);
    };
    const std::vector<double> heads = or_zeros(name + "_heads");
    const std::vector<double> tails = or_zeros(name + "_tails");
    std::vector<DoubleDouble> sums(size);
    for (std::size_t i = 0; i < size; ++i) sums[i] = {heads[i], tails[i]};
    require(std::ranges::all_of(sums, is_normalised), name + "_tails", "be rounding errors");
    return sums;
  }

  void require_no_more() const {
    if (!columns_.empty()) require(false, columns_.begin()->first, "not be there");
  }

  /// `number` as a position or a size, which is below `end`.
  static std::size_t below(std::size_t end, double number, const char* name) {
    if (!(number >= 0 && number < static_cast<double>(end) && number == std::floor(number))) {
      require(false, name, "hold whole numbers below " + std::to_string(end));
    }
    return static_cast<std::size_t>(number);
  }

  static void require(bool holds, const std::string& name, const std::string& what) {
    if (!holds) require_consistent(false, ("history." + name + " must " + what).c_str());
  }

 private:
  Columns columns_;
};

/// Its law is still in reward units.
inline void check_summary(const Summary& summary, const RewardModel& model) {
  const auto& [count, sum, squares, successes] = summary.totals;
  require_consistent(count.head > 0, "history must have positive counts");
  require_consistent(successes.head >= 0 && successes.head <= count.head * (1 + state_tolerance),
                     "history must have successes between 0 and counts");
  const Tally tally{count.head, sum + -count.tail / count.head * sum.head};
  check_tally(tally, model.accepted());
  if (model.keeps == Keeps::law) check_law(tally, summary.law, model);
  if (model.keeps == Keeps::variance) {
    check_squares(tally, squares, model.centre_of_squares(), model.accepted());
  } else {
    require_consistent(squares.head == 0, "history must have no squares for this policy");
  }
}

inline std::vector<Part> read_parts(ColumnReader& columns, const RewardModel& model,
                                    std::size_t arms) {
  std::vector<Part> parts;
  for (const double arm : columns.take("arms")) {
    parts.push_back({ColumnReader::below(arms, arm, "arms"), {}});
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
    check_summary(part.summary, model);
    for (Atom& atom : part.summary.law) atom.value = model.to_law_units(atom.value) + 0.0;
  }
  return parts;
}

/// The sums may differ by the rounding of terms whose absolute values add up to `magnitude`.
inline void check_parts_add_up(const Totals& totals, double magnitude, const Tally& tally) {
  // Parts fade one by one, and the arm as a whole.
  const double faded = 1e4 * least_count;
  const double missing = std::abs(totals.count.head - tally.count);
  require_consistent(missing <= state_tolerance * tally.count + faded,
                     "the counts of history must add up to counts");
  require_consistent(std::abs(totals.sum.head - tally.sum.head) <=
                         state_tolerance * magnitude + faded * largest_reward,
                     "the sums of history must add up to sums");
}

}  // namespace klbandits::detail
