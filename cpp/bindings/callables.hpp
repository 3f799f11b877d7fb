// Python functions as options of a policy. The simulator's threads copy, call and drop them
// without holding the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string>

#include "arguments.hpp"
#include "gil.hpp"
#include "klbandits/policy/spec.hpp"

namespace klbandits::bindings {

inline std::shared_ptr<const py::object> for_any_thread(py::handle function) {
  return {new py::object(py::reinterpret_borrow<py::object>(function)),
          [](const py::object* object) {
            const HeldGil gil;
            delete object;
          }};
}

inline ExplorationFunction exploration_function(py::handle function) {
  return [shared = for_any_thread(function)](double t) {
    const HeldGil gil;
    return real("the result of exploration", call_python(*shared, py::float_(t)));
  };
}

inline void call_formula(py::handle function, const IndexQuery& query, std::span<double> indices) {
  const auto round = [&] { return " in round " + std::to_string(std::llround(query.round)); };
  // New arrays each time, since the formula may change them or keep them.
  const auto array = [](std::span<const double> values) {
    Floats copy(std::ssize(values));
    std::ranges::copy(values, copy.mutable_data());
    return copy;
  };
  py::object result;
  try {
    result = call_python(function, array(query.means), array(query.pulls), py::float_(query.t));
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string what = py::repr(error.value());
    py::raise_from(error, PyExc_ValueError, ("index raised " + what + round()).c_str());
    throw py::error_already_set();
  }
  const Floats found = Floats::ensure(result);
  if (!found || found.ndim() != 1 || found.size() != std::ssize(indices)) {
    throw py::value_error("index must return " + std::to_string(indices.size()) +
                          " numbers, one for each mean, but returned " + shown(result) + round());
  }
  std::copy_n(found.data(), indices.size(), indices.begin());
}

inline IndexFormula index_formula(py::handle function) {
  return [shared = for_any_thread(function)](const IndexQuery& query, std::span<double> indices) {
    const HeldGil gil;
    call_formula(*shared, query, indices);
  };
}

}  // namespace klbandits::bindings
