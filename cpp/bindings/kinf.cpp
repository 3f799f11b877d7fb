// K_inf and its bounds, for one law or for the rows of a table.
#include "klbandits/kinf/kinf.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "gil.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

/// Laws as a user gives them, in rows of one length. Without weights, each value has 1.
class LawRows {
 public:
  LawRows(int side, const Floats& values, const std::optional<Floats>& weights,
          std::pair<double, double> bounds)
      : values_(span_of(values)),
        weights_(weights ? span_of(*weights) : std::span<const double>()),
        length_(static_cast<std::size_t>(values.shape(values.ndim() - 1))),
        bounds_{bounds.first, bounds.second},
        side_(side) {
    if (weights && weights_.size() != values_.size()) throw py::value_error("sizes must agree");
  }

  /// K_inf at the mean x if `side` is 0, and else its upper (1) or lower (-1) bound at the level x.
  /// Nothing if that row is no law within the bounds.
  std::optional<double> solve(std::size_t row, double x) {
    if (row != row_ && !take(row)) return std::nullopt;
    if (std::isnan(x)) return x;
    note_work(atoms_.values.size());
    if (side_ == 0) return solve_kinf(atoms_, x, bounds_.high).value;
    if (x < 0) refuse("level", "at least 0", x);
    return side_ > 0 ? solve_kinf_upper(atoms_, x, bounds_.high).value
                     : 0.0 - solve_kinf_upper(atoms_, x, -bounds_.low).value;
  }

 private:
  bool take(std::size_t row) {
    if ((row + 1) * length_ > values_.size()) throw py::index_error("there is no such row");
    const std::span<const double> values = values_.subspan(row * length_, length_);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(values, is_finite)) return false;
    atoms_ = {values, weights_.empty() ? weights_ : weights_.subspan(row * length_, length_)};
    row_ = row;
    if (!is_ready(atoms_) && !tidy(atoms_.values, atoms_.weights)) return false;
    const double total = std::reduce(atoms_.weights.begin(), atoms_.weights.end());
    return total > 0 && total < infinity;
  }

  /// Such a law needs no copy.
  [[nodiscard]] bool is_ready(Atoms law) const {
    return side_ >= 0 && !law.weights.empty() && bounds_.contains(law.values.front()) &&
           bounds_.contains(law.values.back()) &&
           std::ranges::adjacent_find(law.values, std::greater_equal()) == law.values.end() &&
           std::ranges::all_of(law.weights, [](double weight) { return weight > 0; });
  }

  /// Sorts the values, merges equal ones, and drops those of weight 0.
  bool tidy(std::span<const double> values, std::span<const double> weights) {
    std::vector<std::size_t> order(std::ranges::is_sorted(values) ? 0 : length_);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(values[i], i); });

    for (std::vector<double>* column : {&points_, &masses_}) {
      column->clear();
      column->reserve(length_);
    }
    for (std::size_t place = 0; place < length_; ++place) {
      const std::size_t i = order.empty() ? place : order[place];
      const double weight = weights.empty() ? 1 : weights[i];
      if (weight == 0) continue;
      if (!(weight > 0 && bounds_.contains(values[i]))) return false;
      const double point = side_ < 0 ? -(values[i] + 0.0) : values[i] + 0.0;
      if (points_.empty() || points_.back() != point) {
        points_.push_back(point);
        masses_.push_back(0);
      }
      masses_.back() += weight;
    }
    if (side_ < 0) {
      std::ranges::reverse(points_);
      std::ranges::reverse(masses_);
    }
    atoms_ = {points_, masses_};
    return true;
  }

  std::span<const double> values_, weights_;
  std::size_t length_;
  Bounds bounds_;
  int side_;
  std::optional<std::size_t> row_;
  Atoms atoms_;  // of that row
  std::vector<double> points_, masses_;
};

using Weights = const std::optional<Floats>&;

std::optional<double> solve_one(int side, const Floats& values, Weights weights,
                                std::pair<double, double> bounds, double x) {
  LawRows law(side, values, weights, bounds);
  const Interruptible interruptible(values.size() > 1000);
  return law.solve(0, x);
}

/// Row rows[i] at xs[i].
std::optional<Floats> solve_many(int side, const Floats& values, Weights weights,
                                 std::pair<double, double> bounds, const Integers& rows,
                                 const Floats& xs) {
  if (rows.size() != xs.size()) throw py::value_error("sizes must agree");
  LawRows laws(side, values, weights, bounds);
  Floats results(xs.size());
  double* next = results.mutable_data();
  bool are_laws = true;
  {
    const Interruptible interruptible(values.size() * xs.size() > 1000);
    for (py::ssize_t i = 0; i < xs.size() && are_laws; ++i) {
      const auto result = laws.solve(static_cast<std::size_t>(rows.data()[i]), xs.data()[i]);
      are_laws = result.has_value();
      *next++ = result.value_or(0);
    }
  }
  return are_laws ? std::optional(results) : std::nullopt;
}

/// The value, the dual and the pole's offset, for atoms that the Python side has checked.
py::tuple optimum(const Floats& values, const Floats& weights, double mean, double high) {
  if (values.size() == 0 || values.size() != weights.size()) {
    throw std::invalid_argument("values and weights must have one size, at least 1");
  }
  const auto [solution, offset] = [&] {
    const Interruptible interruptible(values.size() > 1000);
    return detail::solve_kinf_with_offset({span_of(values), span_of(weights)}, mean, high);
  }();
  return py::make_tuple(solution.value, solution.dual, offset);
}

}  // namespace

void bind_kinf(py::module_& module) {
  module.def("kinf", optimum).def("solve_law", solve_one).def("solve_laws", solve_many);
}

}  // namespace klbandits::bindings
