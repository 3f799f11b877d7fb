// What the periods that two arms share say of the pair, kept up to date as a table grows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>

#include "klbandits/evidence/bets.hpp"
#include "klbandits/evidence/period_table.hpp"
#include "klbandits/interruption.hpp"

namespace klbandits::detail {

/// A place in the rows of two arms.
struct SharedPeriods {
  std::size_t first = 0, second = 0;

  /// Calls visit(the first arm's rewards, the second's) for each further period that has both.
  template <class Visit>
  void advance(std::span<const PeriodTable::Row> a, std::span<const PeriodTable::Row> b,
               const Visit& visit) {
    while (first < a.size() && second < b.size()) {
      const std::size_t one = a[first].period, other = b[second].period;
      note_work(one == other ? bet_count : 1);
      if (one == other) visit(a[first].rewards, b[second].rewards);
      first += one <= other ? 1 : 0;
      second += other <= one ? 1 : 0;
    }
  }
};

/// The bets on a pair, around a centre that follows its recent rewards.
class CentredBets {
 public:
  void add(const Moments& first, const Moments& second) {
    if (rewards_ == 0) {
      evidence_.add_matched(first, second);
    } else {
      evidence_.add(first, second, centre_, first.count, second.count);
    }
    const double count = first.count + second.count;
    centre_ += (pooled_mean(first, second) - centre_) * (count / (count + rewards_));
    rewards_ = std::min(rewards_ + count, memory);
  }

  [[nodiscard]] const PairEvidence& evidence() const { return evidence_; }

  static double pooled_mean(const Moments& first, const Moments& second) {
    return first.mean + (second.mean - first.mean) * (second.count / (first.count + second.count));
  }

 private:
  /// The most rewards that the centre stands for, so that it keeps up with a base rate that moves.
  static constexpr double memory = 1000;

  PairEvidence evidence_;
  double centre_ = 0, rewards_ = 0;
};

/// Averages over the shared periods, each with the weight h that it has in the bets.
class PairAverages {
 public:
  /// One arm's.
  class Side {
   public:
    /// The period has this share of H.
    void add(const Moments& rewards, double share) {
      const double change = rewards.mean - typical_.mean, rest = 1 - share;
      typical_.count += rewards.count;
      typical_.mean += share * change;
      typical_.variance =
          rest * (typical_.variance + share * change * change) + share * rewards.variance;
      noise_ = rest * rest * noise_ + share * share / rewards.count;
    }

    [[nodiscard]] double mean() const { return typical_.mean; }
    /// So many more rewards like the earlier ones.
    [[nodiscard]] Moments more(double count) const { return {count, mean(), typical_.variance}; }

    /// One made-up reward of the largest variance keeps a few equal rewards from looking certain.
    [[nodiscard]] double variance_of_mean() const {
      return noise_ * (typical_.count * typical_.variance + 0.25) / (typical_.count + 1);
    }

   private:
    Moments typical_;
    double noise_ = 0;  // the variance of the mean, for rewards of variance 1
  };

  void add(const Moments& first, const Moments& second) {
    const double weight = is_empty() ? PairEvidence::matched_traffic(first.count, second.count)
                                     : PairEvidence::shared_traffic(first.count, second.count);
    shared_ += weight;
    first_.add(first, weight / shared_);
    second_.add(second, weight / shared_);
  }

  [[nodiscard]] bool is_empty() const { return shared_ == 0; }
  /// The first arm's mean minus the second's; 0 if they share no period.
  [[nodiscard]] double lead() const { return first_.mean() - second_.mean(); }
  [[nodiscard]] const Side& first() const { return first_; }
  [[nodiscard]] const Side& second() const { return second_; }

 private:
  double shared_ = 0;
  Side first_, second_;
};

/// A `Summary` of each ordered pair that has been asked for. It reads each period once.
template <class Summary>
class PairCache {
 public:
  /// References stay valid.
  const Summary& of(const PeriodTable& table, std::size_t first, std::size_t second) {
    Entry& entry = entries_[std::uint64_t{first} * table.arms() + second];
    entry.place.advance(table.rows(first), table.rows(second),
                        [&](const Moments& a, const Moments& b) { entry.summary.add(a, b); });
    return entry.summary;
  }

 private:
  struct Entry {
    SharedPeriods place;
    Summary summary;
  };

  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace klbandits::detail
