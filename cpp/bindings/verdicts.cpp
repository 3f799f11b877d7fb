// The methods of the policy class that compare its arms.
#include <pybind11/pybind11.h>

#include <cstddef>
#include <tuple>
#include <vector>

#include "arguments.hpp"
#include "held_policy.hpp"
#include "topics.hpp"

namespace klbandits::bindings {

void bind_verdicts(py::handle type) {
  using Self = const PolicyObject&;
  auto policy = py::reinterpret_borrow<py::class_<HeldPolicy>>(type);
  policy.def("_verdict", [](Self self, double confidence, double tolerance) {
    Verdict verdict;
    std::vector<py::object> contenders;
    {
      const Access access(self);
      verdict =
          access.long_call([&](const Policy& own) { return own.verdict(confidence, tolerance); });
      for (const std::size_t arm : verdict.contenders) contenders.push_back(access.labels()[arm]);
    }
    const py::object best = verdict.best ? contenders.front() : py::none();
    return py::make_tuple(best, verdict.decided, to_tuple(contenders), verdict.reached);
  });
  policy.def("_difference", [](Self self, py::handle arm, py::handle other, double confidence) {
    const py::object first = plain_label(arm), second = plain_label(other);
    const Access access(self);
    const std::size_t a = access.labels().position(first), b = access.labels().position(second);
    const Difference difference =
        access.long_call([&](const Policy& own) { return own.difference(a, b, confidence); });
    return std::tuple(difference.estimate, difference.lower, difference.upper);
  });
}

}  // namespace klbandits::bindings
