// Python functions as options of a policy. The simulator's threads copy, call and drop them
// without holding the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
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

inline std::string in_round(const IndexQuery& query) {
  return " in round " + std::to_string(std::llround(query.round));
}

inline void call_formula(py::handle function, const IndexQuery& query, std::span<double> indices) {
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
    py::raise_from(error, PyExc_ValueError, ("index raised " + what + in_round(query)).c_str());
    throw py::error_already_set();
  }
  const Floats found = Floats::ensure(result);
  if (!found || found.ndim() != 1 || found.size() != std::ssize(indices)) {
    throw py::value_error("index must return " + std::to_string(indices.size()) +
                          " numbers, one for each mean, but returned " + shown(result) +
                          in_round(query));
  }
  std::copy_n(found.data(), indices.size(), indices.begin());
}

inline IndexFormula index_formula(py::handle function) {
  return [shared = for_any_thread(function)](const IndexQuery& query, std::span<double> indices) {
    const HeldGil gil;
    call_formula(*shared, query, indices);
  };
}

/// The body of a numba cfunc, in numba's own convention: it returns 0 unless it has raised.
using NumbaIndex = int (*)(double* index, void** exception, double mean, double pulls, double t);

inline IndexFormula numba_formula(NumbaIndex body) {
  return [body](const IndexQuery& query, std::span<double> indices) {
    void* exception = nullptr;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (body(&indices[i], &exception, query.means[i], query.pulls[i], query.t) == 0) continue;
      throw std::invalid_argument("index raised an exception" + in_round(query) +
                                  ", for a mean of " + to_text(query.means[i]) + " and " +
                                  to_text(query.pulls[i]) + " pulls");
    }
  };
}

}  // namespace klbandits::bindings
