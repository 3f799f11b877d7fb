// The test by period and the split's test, on plain arrays.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "klbandits/evidence/period_test.hpp"
#include "klbandits/evidence/split.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

/// The result is immutable, so threads can share it without a lock.
PeriodTable table_of(std::size_t arm_count, const Integers& periods, const Integers& arms,
                     const Floats& counts, const Floats& means, const Floats& variances,
                     std::pair<double, double> bounds, bool minimize) {
  const auto fits = [&](const py::array& column) {
    return column.ndim() == 1 && column.size() == periods.size();
  };
  if (!(fits(periods) && fits(arms) && fits(counts) && fits(means) && fits(variances))) {
    throw py::value_error("periods, arms, counts, means and variances must be rows of one length");
  }
  PeriodTable table(arm_count, {bounds.first, bounds.second},
                    minimize ? Direction::minimize : Direction::maximize);
  std::vector<std::pair<std::int64_t, ArmTotals>> rows;
  rows.reserve(static_cast<std::size_t>(periods.size()));
  for (py::ssize_t i = 0; i < periods.size(); ++i) {
    const std::int64_t arm = arms.data()[i];
    if (arm < 0) throw py::index_error("arm must be 0 or more, not " + std::to_string(arm));
    rows.emplace_back(periods.data()[i], ArmTotals{static_cast<std::size_t>(arm), counts.data()[i],
                                                   means.data()[i], variances.data()[i]});
  }
  const Interruptible interruptible(true);
  std::ranges::sort(rows, {}, [](const auto& row) { return row.first; });
  std::vector<ArmTotals> period;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    note_work(1);
    period.push_back(rows[i].second);
    if (i + 1 < rows.size() && rows[i + 1].first == rows[i].first) continue;
    table.add_period(period);
    period.clear();
  }
  return table;
}

/// ask(a new test of the table), with the GIL released.
template <class Ask>
auto asked(const PeriodTable& table, const Ask& ask) {
  const Interruptible interruptible(true);
  PeriodTest test(table);
  return ask(test);
}

/// An array for each of the three numbers of the items.
template <class Item>
py::tuple three_columns(const std::vector<Item>& items) {
  std::vector<double> firsts, seconds, thirds;
  for (const auto& [first, second, third] : items) {
    firsts.push_back(first);
    seconds.push_back(second);
    thirds.push_back(third);
  }
  return py::make_tuple(to_array(firsts), to_array(seconds), to_array(thirds));
}

}  // namespace

void bind_periods(py::module_& module) {
  using Table = const PeriodTable&;
  py::class_<PeriodTable>(module, "PeriodEvidence")
      .def(py::init(&table_of), py::arg("arm_count"), py::arg("periods"), py::arg("arms"),
           py::arg("counts"), py::arg("means"), py::arg("variances"), py::arg("bounds"),
           py::arg("minimize"))
      .def_property_readonly(
          "leader",
          [](Table self) { return asked(self, [](PeriodTest& test) { return test.leader(); }); })
      .def("verdict",
           [](Table self, double confidence, double tolerance) {
             return asked(self, [=](PeriodTest& test) {
               const Verdict found = test.verdict(confidence, tolerance);
               return std::tuple(found.best, found.decided, found.contenders, found.reached);
             });
           })
      .def("unbeaten",
           [](Table self, double confidence, double tolerance) {
             return asked(self,
                          [=](PeriodTest& test) { return test.unbeaten(confidence, tolerance); });
           })
      .def("difference",
           [](Table self, std::size_t arm, std::size_t other, double confidence) {
             return asked(self, [=](PeriodTest& test) {
               const Difference found = test.difference(arm, other, confidence);
               return std::tuple(found.estimate, found.lower, found.upper);
             });
           })
      .def("differences_over_time",
           [](Table self, std::size_t arm, std::size_t other, double confidence) {
             return three_columns(asked(self, [=](const PeriodTest& test) {
               return test.differences_over_time(arm, other, confidence);
             }));
           })
      .def("estimates",
           [](Table self, std::size_t other) {
             return three_columns(asked(self, [&](PeriodTest& test) {
               std::vector<Estimate> all(self.arms());
               for (std::size_t arm = 0; arm < all.size(); ++arm) {
                 all[arm] = test.estimate(arm, other);
               }
               return all;
             }));
           })
      .def("periods_to_verdict", [](Table self, double confidence, double tolerance) {
        return asked(
            self, [=](PeriodTest& test) { return test.periods_to_verdict(confidence, tolerance); });
      });
  module.def("split_evidence", [](const Floats& counts, const Floats& shares) {
    const Interruptible interruptible(true);
    return split_evidence(span_of(counts), span_of(shares));
  });
}

}  // namespace klbandits::bindings
