// What has happened to a policy's arms and rewards that a verdict must allow for.
#pragma once

#include <algorithm>
#include <cmath>

#include "klbandits/statistics/column_reader.hpp"
#include "klbandits/statistics/state.hpp"

namespace klbandits {

struct Past {
  /// At least the number of arms that were removed.
  double removed_arms = 0;
  /// Whether an arm may have missed the first rewards.
  bool has_late_arm = false;
  /// Whether some reward was given a weight, or partly forgotten.
  bool is_reweighted = false;

  /// The safe reading of a state's numbers. Removing an arm leaves its rewards in t, so each of
  /// those may have had an arm of its own. A late arm leaves no trace.
  static Past implied_by(const State& state) {
    Past past{state.t, state.t > 0, state.t != std::floor(state.t)};
    for (const Tally& tally : state.tallies) {
      past.removed_arms -= tally.count;
      past.is_reweighted |= tally.count != std::floor(tally.count);
    }
    past.removed_arms = std::max(past.removed_arms, 0.0);
    return past;
  }

  static Past read(const State& state, detail::ColumnReader& columns) {
    const auto take = [&](const char* name, double most, double otherwise) {
      if (!columns.has(name)) return otherwise;
      const double number = columns.take(name, 1).front();
      detail::ColumnReader::require(number >= 0 && number <= most && number == std::floor(number),
                                    name, "be a whole number from 0 to " + to_text(most));
      return number;
    };
    Past past = implied_by(state);
    past.removed_arms = take("removed_arms", most_rounds, past.removed_arms);
    past.has_late_arm &= take("same_start", 1, 0) == 0;
    past.is_reweighted |= take("reweighted", 1, 0) == 1;
    return past;
  }

  /// Adds what the state does not imply, where it can change a verdict.
  void write(State& state, bool splits_evenly) const {
    const Past implied = implied_by(state);
    if (is_reweighted) {
      if (!implied.is_reweighted) state.history["reweighted"] = {1};
      return;
    }
    if (removed_arms != implied.removed_arms) state.history["removed_arms"] = {removed_arms};
    if (splits_evenly && !has_late_arm && implied.has_late_arm) state.history["same_start"] = {1};
  }

  /// The two may have removed different arms.
  void merge(const Past& other) {
    count_removed(other.removed_arms);
    has_late_arm |= other.has_late_arm;
    is_reweighted |= other.is_reweighted;
  }

  void count_removed(double arms) { removed_arms = std::min(removed_arms + arms, most_rounds); }
};

}  // namespace klbandits
