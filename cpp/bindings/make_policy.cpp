// A Python policy's kind and options as a spec. Only this file compiles the policies themselves.
#include "klbandits/policies/make_policy.hpp"

#include <pybind11/pybind11.h>

#include <bit>
#include <cstdint>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "callables.hpp"
#include "held_policy.hpp"

namespace klbandits::bindings {
namespace {

using CompiledIndex = double (*)(double mean, double pulls, double t);

/// From a Python function, or from a calling convention and an address.
IndexFormula to_formula(py::handle index) {
  if (PyCallable_Check(index.ptr()) != 0) return index_formula(index);
  const auto [convention, address] = index.cast<std::pair<std::string, std::uintptr_t>>();
  if (convention == "numba") return numba_formula(std::bit_cast<NumbaIndex>(address));
  return arm_by_arm(std::bit_cast<CompiledIndex>(address));
}

/// The Python class has checked the value's type.
Option to_option(const std::string& name, py::handle value) {
  if (value.is_none()) return {};
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (name == "family") return value.attr("_native").cast<Family>();
  if (name == "drift") {
    const auto [kind, parameter] = value.attr("_native").cast<std::pair<std::string, double>>();
    return make_drift(kind, parameter);
  }
  if (name == "exploration") return exploration_function(value);
  if (name == "index") return to_formula(value);
  if (name != "bounds") return real(name.c_str(), value);
  const auto [low, high] = value.cast<std::pair<double, double>>();
  return Bounds{low, high};
}

}  // namespace

HeldPolicy make_held_policy(const std::string& kind, const py::object& arms,
                            const py::dict& options, std::optional<std::uint64_t> seed) {
  Labels labels = py::isinstance<py::int_>(arms) ? Labels(arms.cast<std::size_t>())
                                                 : Labels(plain_labels("arms", arms));
  PolicySpec spec{kind};
  bool calls_python = false;
  for (const auto& [key, value] : options) {
    const auto name = key.cast<std::string>();
    spec.options[name] = to_option(name, value);
    // Even a compiled index may call back into Python.
    calls_python |= name == "index" || PyCallable_Check(value.ptr()) != 0;
  }
  return {make_policy(spec, labels.size(), seed), std::move(labels), calls_python};
}

}  // namespace klbandits::bindings
