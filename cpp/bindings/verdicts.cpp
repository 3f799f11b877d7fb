// Verdicts and differences: from plain data, and as methods of the policy class.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "held_policy.hpp"
#include "klbandits/evidence/difference.hpp"
#include "klbandits/evidence/verdict.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

/// The result is immutable, so threads can share it without a lock.
ArmStatistics statistics_of(const std::vector<Floats>& values, const std::vector<Floats>& weights,
                            std::pair<double, double> range, bool minimize, bool keeps_laws) {
  const auto shape = [](const Floats& row) { return std::pair(row.ndim(), row.size()); };
  if (!std::ranges::equal(values, weights, {}, shape, shape)) {
    throw py::value_error("values and weights must have the same shapes");
  }
  const Bounds bounds{range.first, range.second};
  const RewardModel model = keeps_laws ? RewardModel::empirical(bounds).with_law_near_zero()
                                       : RewardModel::bounded(bounds);
  ArmStatistics statistics(PolicyOptions().check_arms(values.size()),
                           model.facing(minimize ? Direction::minimize : Direction::maximize));
  const Interruptible interruptible(true);
  for (std::size_t arm = 0; arm < values.size(); ++arm) {
    for (py::ssize_t i = 0; i < values[arm].size(); ++i) {
      note_work(1);
      const EqualRewards row{arm, values[arm].data()[i], 1, weights[arm].data()[i]};
      detail::check_rewards(statistics, row);
      if (row.weight == 0) continue;
      statistics.record_weighted(arm, row.value,
                                 detail::checked_weighted_count(row, statistics.t()), 0);
    }
    if (keeps_laws) std::ignore = statistics.law(arm).sample().atoms();  // The first read sorts.
  }
  return statistics;
}

Rates rates(bool steady) { return steady ? Rates::steady : Rates::may_move; }

}  // namespace

void bind_evidence(py::module_& module) {
  using Evidence = const ArmStatistics&;
  py::class_<ArmStatistics>(module, "Evidence")
      .def(py::init(&statistics_of), py::arg("values"), py::arg("weights"), py::arg("bounds"),
           py::arg("minimize"), py::arg("keeps_laws"))
      .def_property_readonly(
          "means", [](Evidence self) { return to_array(per_arm<&ArmStatistics::mean>(self)); })
      .def("verdict",
           [](Evidence self, double confidence, double tolerance) {
             const Interruptible interruptible(true);
             const Verdict found = verdict(self, confidence, tolerance);
             return std::tuple(found.best, found.decided, found.contenders, found.reached);
           })
      .def("difference",
           [](Evidence self, std::size_t arm, std::size_t other, double confidence) {
             check_arm(self, std::max(arm, other));
             const Interruptible interruptible(true);
             const Difference found = difference(self, arm, other, confidence);
             return std::tuple(found.estimate, found.lower, found.upper);
           })
      .def("rewards_to_verdict", [](Evidence self, double confidence, double tolerance) {
        const Interruptible interruptible(true);
        return rewards_to_verdict(self, confidence, tolerance);
      });
}

void bind_verdicts(PolicyClass& policy) {
  policy.def("_verdict", [](Self self, double confidence, double tolerance, bool steady) {
    Verdict verdict;
    std::vector<py::object> contenders;
    {
      const Access access(self);
      verdict = access.long_call(
          [&](const Policy& own) { return own.verdict(confidence, tolerance, rates(steady)); });
      for (const std::size_t arm : verdict.contenders) contenders.push_back(access.labels()[arm]);
    }
    const py::object best = verdict.best ? contenders.front() : py::none();
    return py::make_tuple(best, verdict.decided, to_tuple(contenders), verdict.reached);
  });
  policy.def("_difference", [](Self self, py::handle arm, py::handle other, double confidence,
                               bool steady) {
    const py::object first = plain_label(arm), second = plain_label(other);
    const Access access(self);
    const std::size_t a = access.labels().position(first), b = access.labels().position(second);
    const Difference difference = access.long_call(
        [&](const Policy& own) { return own.difference(a, b, confidence, rates(steady)); });
    return std::tuple(difference.estimate, difference.lower, difference.upper);
  });
}

}  // namespace klbandits::bindings
