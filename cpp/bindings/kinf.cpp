#include "klbandits/kinf/kinf.hpp"

#include <pybind11/pybind11.h>

#include <stdexcept>

#include "arguments.hpp"
#include "gil.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

/// Calls `solve` on atoms that the Python side has checked. Other threads run during a long solve.
template <class Solve>
auto solve_on(const Floats& values, const Floats& weights, Solve solve) {
  if (values.size() == 0 || values.size() != weights.size()) {
    throw std::invalid_argument("values and weights must have one size, at least 1");
  }
  const Atoms atoms{span_of(values), span_of(weights)};
  const Interruptible interruptible(atoms.values.size() > 1000);
  return solve(atoms);
}

}  // namespace

void bind_kinf(py::module_& module) {
  module.def("kinf", [](const Floats& values, const Floats& weights, double mean, double high) {
    const auto [solution, offset] = solve_on(values, weights, [=](Atoms atoms) {
      return detail::solve_kinf_with_offset(atoms, mean, high);
    });
    return py::make_tuple(solution.value, solution.dual, offset);
  });
  module.def(
      "kinf_upper", [](const Floats& values, const Floats& weights, double level, double high) {
        return solve_on(values, weights,
                        [=](Atoms atoms) { return solve_kinf_upper(atoms, level, high).value; });
      });
}

}  // namespace klbandits::bindings
