// The rewards of one arm, with two-sided bounds on their K_inf that cost O(1).
//
// K_inf(target) is the largest E log(1 - dual (X - target)) over dual in [0, 1/(high - target)].
// Three running sums at one (target, dual), the anchor, give that expectation and its first two
// derivatives for every target that shares the anchor's pole, target + 1/dual. Changing the dual by
// the factor 1 + s adds E log(1 - s w), w = dual (X - target) / (1 - dual (X - target)), and
//
//   -a - a^2 / (2 (1 - |a|))  <=  log(1 - a)  <=  -a - a^2 / (2 (1 + |a|)).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "klbandits/kinf/kinf.hpp"
#include "klbandits/kinf/sample.hpp"

namespace klbandits {

/// lower <= K_inf(target) <= upper, and K_inf(q) >= lower + slope (q - target) for every q.
struct KinfRange {
  double lower = 0;
  double upper = 0;
  double slope = 0;
};

class EmpiricalLaw {
 public:
  void add(double value, DoubleDouble weight) {
    ++revision_;
    sample_.add(value, weight);
    if (anchor_.dual == 0) return;
    anchor_.add(value, weight.head);
    // Maintaining an unused anchor has now cost more than a new one would.
    if (++anchor_.unread_additions > sample_.size() + 64) anchor_ = {};
  }

  /// Adds each value with weight 1.
  void add_each(std::span<const double> values) {
    if (add_if_all_known(values)) return;
    ++revision_;
    for (const double value : values) sample_.add(value, {1});
    if (anchor_.dual == 0) return;
    anchor_.add_all(values.size(), [&](std::size_t i) { return Atom{values[i], {1}}; });
  }

  /// See Sample::scale.
  void scale(DoubleDouble factor, double least, double zero) {
    ++revision_;
    sample_.scale(factor, least, zero);
    anchor_ = {};
  }

  /// See Sample::reweigh.
  bool reweigh(double value, DoubleDouble from, DoubleDouble to, double least) {
    if (!sample_.reweigh(value, from, to, least)) return false;
    ++revision_;
    if (anchor_.dual > 0) anchor_.remove(value, (from + -to).head);
    return true;
  }

  void clear() {
    ++revision_;
    sample_ = {};
    anchor_ = {};
  }

  [[nodiscard]] const Sample& sample() const { return sample_; }

  /// Rises with every change: results from another revision are stale.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  /// Bounds that also hold for what solve_kinf returns. `target` lies between the law's mean and
  /// `high`, which is the same on every call. `sharp` spends a pass over the sample to narrow them.
  [[nodiscard]] KinfRange kinf_range(double target, double high, bool sharp = false) const {
    anchor_.unread_additions = 0;
    for (int moves = 0; moves < 4 && anchor_.dual > 0; ++moves) {
      const Expansion local = anchor_.expand(target, high);
      if (local.is_trusted() && !(sharp && moves == 0)) return local.range();
      const double dual = local.better_dual();
      if (!(dual > 0)) break;
      anchor_at(target, dual, high);
    }
    const KinfSolution solution = solve_kinf(sample_.atoms(), target, high);
    anchor_at(target, solution.dual, high);
    // The second term is for the last bit of the law's mean, as in Anchor::expand.
    const double rounding = solution.value * 1e-9 + solution.dual * std::abs(target) * 0x1p-49;
    return {std::max(solution.value - rounding, 0.0), solution.value + rounding, solution.dual};
  }

  /// Moves the anchor to a solution found elsewhere.
  void anchor_at(double target, double dual, double high) const {
    anchor_ = {};
    if (!(dual > 0 && target < high)) return;
    anchor_.target = target;
    anchor_.dual = std::min(dual, 1 / (high - target));
    sample_.close_holes();
    anchor_.add_all(sample_.size(), [&](std::size_t i) { return sample_[i]; });
  }

 private:
  /// One step per atom, if the law has only a few and every value is one of them.
  bool add_if_all_known(std::span<const double> values) {
    std::array<Atom, 8> found;
    const std::size_t atoms = sample_.size();
    if (atoms > found.size() || atoms >= values.size()) return false;
    double total = 0;
    for (std::size_t i = 0; i < atoms; ++i) {
      found[i].value = sample_.atoms().values[i];
      total += found[i].weight.head =
          static_cast<double>(std::ranges::count(values, found[i].value));
    }
    if (total < static_cast<double>(values.size())) return false;
    for (const Atom& atom : found) {
      if (atom.weight.head > 0) add(atom.value, atom.weight);
    }
    return true;
  }

  /// The dual problem around one dual, as a function of the relative step s.
  struct Expansion {
    double dual = 0;
    double value = 0;      // E log(1 - dual (X - target))
    double first = 0;      // E w
    double second = 0;     // E w^2
    double widest = 0;     // max |w|
    double last_step = 0;  // the step to dual = 1/(high - target)
    double newton = 0;     // -first / second
    double rounding = 0;

    /// Where |s w| <= 3/16 at 1.5 Newton steps, the upper bound already falls there, so the best
    /// step is no longer.
    [[nodiscard]] double bend() const {
      return std::abs(std::min(1.5 * newton, last_step)) * widest;
    }
    [[nodiscard]] bool is_trusted() const { return bend() <= 3.0 / 16 && newton > -0.5; }

    /// A damped Newton step, which never reaches an atom's pole.
    [[nodiscard]] double better_dual() const {
      const double damping = bend() > 0.75 ? 1 + bend() / 1.5 : 1;
      return dual * (1 + std::min(newton / damping, last_step));
    }

    [[nodiscard]] double gain(double step, double stiffness) const {
      return -step * (first + 0.5 * step * second * stiffness);
    }

    [[nodiscard]] KinfRange range() const {
      const double bent = bend();
      const double step = std::min(newton, last_step);
      const double longest_step = std::min(newton * (1 + bent), last_step);
      // For b <= 3/16: 1/(1 - b) <= 1 + 1.25 b.
      return {value + gain(step, 1 + 1.25 * bent) - rounding,
              value + gain(longest_step, 1 / (1 + bent)) + rounding, dual * (1 + step)};
    }
  };

  /// Sums of log(1 - z), v and v^2, where z = dual (x - target) and v = z / (1 - z).
  struct Anchor {
    double target = 0;
    double dual = 0;  // 0: there is no anchor
    double weight = 0;
    double logs = 0;
    double first = 0;
    double second = 0;
    double least = 0;
    double most = 0;
    double magnitude = 0;
    double additions = 0;
    double removed_weight = 0;
    double removed_second = 0;
    std::size_t unread_additions = 0;

    /// What one atom adds to the weight, the three sums and their magnitude.
    KLBANDITS_INLINE static std::array<double, 5> terms_of(double z, double share) {
      const double v = z / (1 - z);
      const double log = detail::log_one_plus(-z);
      return {share, share * log, share * v, share * v * v, share * (std::abs(log) + std::abs(v))};
    }

    void add(double value, double share) {
      if (admit(value, value)) accumulate(terms_of(dual * (value - target), share));
    }

    /// The anchor ends once more has left than remains. Till then neither positive sum has been
    /// above twice what it is, so counting a removal as three additions covers the cancellation.
    void remove(double value, double share) {
      const std::array<double, 5> terms = terms_of(dual * (value - target), share);
      accumulate({-terms[0], -terms[1], -terms[2], -terms[3], terms[4]});
      additions += 2;
      removed_weight += terms[0];
      removed_second += terms[3];
      if (!(removed_weight < weight && removed_second < second)) dual = 0;
    }

    /// Adds atom_at(0), ..., atom_at(count - 1), with vector instructions.
    template <class AtomAt>
    void add_all(std::size_t count, AtomAt&& atom_at) {
      std::array<double, detail::block_size> values, shares;
      for (std::size_t start = 0; start < count; start += values.size()) {
        const std::size_t size = std::min(values.size(), count - start);
        double lowest = detail::infinity;
        double highest = -detail::infinity;
        for (std::size_t i = 0; i < size; ++i) {
          const Atom atom = atom_at(start + i);
          values[i] = atom.value;
          shares[i] = atom.weight.head;
          lowest = detail::smaller(lowest, atom.value);
          highest = detail::larger(highest, atom.value);
        }
        if (!admit(lowest, highest)) return;
        accumulate(detail::sum_over<5>({{values.data(), size}, {shares.data(), size}},
                                       [dual = dual, target = target](double value, double share) {
                                         return terms_of(dual * (value - target), share);
                                       }));
      }
    }

    /// Notes the range of v, which rises with the value. A value at the pole ends the anchor.
    bool admit(double lowest, double highest) {
      const double bottom = dual * (lowest - target);
      const double top = dual * (highest - target);
      if (!(top < 1 - 1e-9 && bottom > -1e300)) {
        dual = 0;
        return false;
      }
      least = std::min(least, bottom / (1 - bottom));
      most = std::max(most, top / (1 - top));
      return true;
    }

    void accumulate(const std::array<double, 5>& sums) {
      weight += sums[0];
      logs += sums[1];
      first += sums[2];
      second += sums[3];
      magnitude += sums[4];
      additions += 1;
    }

    /// At the same pole, w = rest v - z, where z = dual (q - target) and rest = 1 - z.
    [[nodiscard]] Expansion expand(double q, double high) const {
      const double z = dual * (q - target);
      const double rest = 1 - z;
      Expansion local;
      if (!(rest > 0.25 && rest < 4)) {
        local.newton = local.widest = std::numeric_limits<double>::quiet_NaN();
        return local;
      }
      const double inverse = 1 / rest;
      const double per_weight = 1 / weight;
      const double mean_v = first * per_weight;
      local.dual = dual * inverse;
      local.value = logs * per_weight - detail::log_one_plus(-z);
      local.first = rest * mean_v - z;
      local.second = rest * rest * second * per_weight - z * (2 * rest * mean_v - z);
      local.widest = std::max(rest * most - z, z - rest * least);
      local.last_step = std::max(0.0, 1 - dual * (high - target)) / (dual * (high - q));
      local.newton =
          local.second > 0 ? -local.first / local.second : std::numeric_limits<double>::quiet_NaN();
      // Each addition can lose an ulp of its sum, as can the 35 that a term meets within a block.
      // The rest covers the error of solve_kinf itself.
      local.rounding = (magnitude * per_weight + std::abs(z)) * (additions + 128) * 0x1p-51 +
                       std::abs(local.value) * 2e-12 + local.dual * std::abs(q) * 0x1p-49;
      return local;
    }
  };

  Sample sample_;
  mutable Anchor anchor_;
  std::uint64_t revision_ = 0;
};

}  // namespace klbandits
