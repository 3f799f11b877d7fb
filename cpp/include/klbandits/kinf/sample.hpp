// Weighted values that are cheap to add to, and are sorted and merged only when asked for.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "klbandits/double_double.hpp"
#include "klbandits/kinf/atoms.hpp"
#include "klbandits/random/philox.hpp"

namespace klbandits {

struct Atom {
  double value = 0;
  DoubleDouble weight;
};

class Sample {
 public:
  /// Sorts only to merge repeated values, so that memory is proportional to the distinct ones. On
  /// continuous rewards that is never, and the amortised cost is O(1).
  void add(double value, DoubleDouble weight) {
    value += 0.0;  // turns -0 into 0
    if (values_.size() < few) {
      insert(value, weight);
      return;
    }
    if (weight == DoubleDouble{1}) {
      singles_.push_back(value);
    } else {
      unsorted_.push_back({value, weight});
    }
    const std::size_t waiting = singles_.size() + unsorted_.size();
    const bool has_doubled = (waiting & (waiting - 1)) == 0;
    if (has_doubled && waiting >= values_.size() && shows_repeats()) settle();
  }

  /// Multiplies every weight. Drops atoms that fall below `least`, and those that add under 1e-30
  /// both to the total weight and to the total distance from `zero`, which no double would show.
  void scale(DoubleDouble factor, double least, double zero) {
    settle();
    const auto distance = [&](std::size_t i) { return weights_[i] * std::abs(values_[i] - zero); };
    double all_weight = 0, all_distance = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      all_weight += weights_[i];
      all_distance += distance(i);
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (weights_[i] < 1e-30 * all_weight && distance(i) < 1e-30 * all_distance) put(i, {});
    }
    scale_sorted(factor, least);
  }

  /// Lowers to `to` a weight `from` that was added at `value`, in O(log n) if it is among the
  /// sorted. Returns false, and leaves the law as it is, unless the rest of the weight at that
  /// value is either 0 or at least `least`.
  bool reweigh(double value, DoubleDouble from, DoubleDouble to, double least) {
    if (reweigh_sorted(value, from, to, least)) return true;
    settle();
    return reweigh_sorted(value, from, to, least);
  }

  /// Drops the atoms that `reweigh` has left with no weight.
  void close_holes() const {
    if (has_holes_) settle();
  }

  /// The values held, of which some may be repeats or holes.
  [[nodiscard]] std::size_t size() const {
    return values_.size() + singles_.size() + unsorted_.size();
  }

  /// The canonical form: the same whatever the order in which the values came.
  [[nodiscard]] Atoms atoms() const {
    settle();
    return {values_, weights_};
  }

  [[nodiscard]] std::vector<Atom> to_vector() const {
    settle();
    std::vector<Atom> all(size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = sorted_atom(i);
    return all;
  }

  /// For i below size(), in no fixed order.
  Atom operator[](std::size_t i) const {
    if (i < singles_.size()) return {singles_[i], {1}};
    i -= singles_.size();
    return i < values_.size() ? sorted_atom(i) : unsorted_[i - values_.size()];
  }

  friend bool operator==(const Sample& a, const Sample& b) {
    a.settle();
    b.settle();
    return a.values_ == b.values_ && a.weights_ == b.weights_;
  }

 private:
  // Up to here, keeping the order on each insertion is cheaper than sorting later.
  static constexpr std::size_t few = 32;

  [[nodiscard]] Atom sorted_atom(std::size_t i) const {
    return {values_[i], {weights_[i], tails_[i]}};
  }

  void put(std::size_t i, const Atom& atom) const {
    values_[i] = atom.value;
    weights_[i] = atom.weight.head;
    tails_[i] = atom.weight.tail;
  }

  void resize(std::size_t size) const {
    values_.resize(size);
    weights_.resize(size);
    tails_.resize(size);
  }

  void insert(double value, DoubleDouble weight) {
    std::size_t place = 0;
    for (const double other : values_) place += other < value ? 1 : 0;
    if (place < values_.size() && values_[place] == value) {
      put(place, {value, sorted_atom(place).weight + weight});
      return;
    }
    resize(values_.size() + 1);
    for (std::size_t i = values_.size() - 1; i > place; --i) put(i, sorted_atom(i - 1));
    put(place, {value, weight});
  }

  bool reweigh_sorted(double value, DoubleDouble from, DoubleDouble to, double least) {
    const auto i =
        static_cast<std::size_t>(std::ranges::lower_bound(values_, value) - values_.begin());
    if (i == values_.size() || values_[i] != value) return false;
    const DoubleDouble rest = sorted_atom(i).weight + -from;
    if (rest.head != 0 && !(rest.head >= least)) return false;
    put(i, {value, rest + to});
    has_holes_ = has_holes_ || weights_[i] == 0;
    return true;
  }

  /// Multiplies every sorted weight, and keeps those that are then at least `least`.
  void scale_sorted(DoubleDouble factor, double least) const {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const DoubleDouble weight = sorted_atom(i).weight * factor;
      if (weight.head >= least) put(kept++, {values_[i], weight});
    }
    resize(kept);
  }

  /// Looks at 4 sqrt(n) places. If half of the n values are repeats, then n/2 pairs are equal, and
  /// 8 of them are expected there. A miss only puts the sorting off until the size has doubled.
  [[nodiscard]] bool shows_repeats() const {
    const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(size())));
    std::vector<std::pair<double, std::size_t>> seen(4 * root);
    Generator places({size(), 0});
    for (auto& [value, place] : seen) {
      place = static_cast<std::size_t>(places.next() % size());
      value = (*this)[place].value;
    }
    std::ranges::sort(seen);
    return std::ranges::adjacent_find(seen, [](const auto& a, const auto& b) {
             return a.first == b.first && a.second != b.second;
           }) != seen.end();
  }

  void settle() const {
    if (has_holes_) {
      scale_sorted({1}, std::numeric_limits<double>::denorm_min());
      has_holes_ = false;
    }
    for (const double value : singles_) unsorted_.push_back({value, {1}});
    singles_.clear();
    if (unsorted_.empty()) return;
    std::ranges::sort(unsorted_, {}, &Atom::value);
    merge_from_the_back();
    unsorted_.clear();
    join_equal_values();
  }

  void merge_from_the_back() const {
    std::size_t old = values_.size();
    std::size_t fresh = unsorted_.size();
    resize(old + fresh);
    while (fresh > 0) {
      const std::size_t place = old + fresh - 1;
      const bool old_is_larger = old > 0 && values_[old - 1] > unsorted_[fresh - 1].value;
      put(place, old_is_larger ? sorted_atom(--old) : unsorted_[--fresh]);
    }
  }

  void join_equal_values() const {
    std::size_t last = 0;
    for (std::size_t i = 1; i < values_.size(); ++i) {
      if (values_[i] == values_[last]) {
        put(last, {values_[i], sorted_atom(last).weight + sorted_atom(i).weight});
      } else if (++last != i) {
        put(last, sorted_atom(i));
      }
    }
    resize(last + 1);
  }

  // Mutable because `settle` changes the layout, not the law.
  mutable std::vector<double> values_;
  mutable std::vector<double> weights_;
  mutable std::vector<double> tails_;
  mutable std::vector<Atom> unsorted_;
  mutable std::vector<double> singles_;  // unsorted too, of weight 1: a third of the memory
  mutable bool has_holes_ = false;
};

}  // namespace klbandits
