#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "klbandits/simulation/arm_law.hpp"
#include "topics.hpp"

using namespace pybind11::literals;

namespace klbandits::bindings {
namespace {

py::array_t<double> stream_rewards(const ArmLaw& law, std::uint64_t seed, std::uint64_t run,
                                   std::uint64_t arm, std::uint64_t first, std::size_t count) {
  py::array_t<double> rewards(static_cast<py::ssize_t>(count));
  RewardStream(law, seed, run, arm).fill(first, {rewards.mutable_data(), count});
  return rewards;
}

py::array_t<double> draw_totals(const ArmLaw& law, std::uint64_t seed, std::uint64_t draws,
                                std::size_t count) {
  py::array_t<double> totals(static_cast<py::ssize_t>(count));
  Generator generator = leap_generator(seed, 0);
  for (double& total : std::span(totals.mutable_data(), count)) {
    total = law.draw_total(generator, draws).head;
  }
  return totals;
}

auto draw_counts(const ArmLaw& law, std::uint64_t seed, std::uint64_t draws) {
  std::vector<std::pair<double, std::uint64_t>> counts;
  Generator generator = leap_generator(seed, 0);
  law.draw_counts(generator, draws,
                  [&](double value, std::uint64_t count) { counts.emplace_back(value, count); });
  return counts;
}

}  // namespace

void bind_random(py::module_& module) {
  py::class_<ArmLaw>(module, "ArmLaw")
      .def_static("bernoulli", &ArmLaw::bernoulli, "mean"_a)
      .def_static("gaussian", &ArmLaw::gaussian, "mean"_a, "variance"_a)
      .def_static("poisson", &ArmLaw::poisson, "mean"_a)
      .def_static("exponential", &ArmLaw::exponential, "mean"_a)
      .def_static("beta", &ArmLaw::beta, "a"_a, "b"_a)
      .def_static(
          "discrete",
          [](const Floats& values, const Floats& weights) {
            return ArmLaw::discrete(span_of(values), span_of(weights));
          },
          "values"_a, "weights"_a)
      .def_property_readonly("mean", &ArmLaw::mean)
      .def_property_readonly("lowest", &ArmLaw::lowest)
      .def_property_readonly("highest", &ArmLaw::highest)
      .def("draw_totals", &draw_totals, "seed"_a, "draws"_a, "count"_a)
      .def("draw_counts", &draw_counts, "seed"_a, "draws"_a);
  module.def("stream_rewards", &stream_rewards, "law"_a, "seed"_a, "run"_a, "arm"_a, "first"_a,
             "count"_a);
  module.def("philox", &philox, "counter"_a, "key"_a);
}

}  // namespace klbandits::bindings
