#include <pybind11/pybind11.h>

#include "topics.hpp"

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  module.doc() = "The compiled core of klbandits. Private: use the klbandits package.";
  klbandits::bindings::bind_random(module);
  klbandits::bindings::bind_divergences(module);
  klbandits::bindings::bind_kinf(module);
  klbandits::bindings::bind_policy(module);
  klbandits::bindings::bind_simulation(module);
  klbandits::bindings::bind_own_decisions(module);
}
