// The policy class: its construction, its views and its less frequent methods.
#include "klbandits/policy/policy.hpp"

#include <pybind11/pybind11.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "gil.hpp"
#include "held_policy.hpp"
#include "policy_kinds.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

using Self = const PolicyObject&;
using PolicyClass = py::class_<HeldPolicy>;

HeldPolicy make_policy(const std::string& kind, const py::object& arms, const py::dict& options,
                       std::uint64_t seed) {
  Labels labels = py::isinstance<py::int_>(arms) ? Labels(arms.cast<std::size_t>())
                                                 : Labels(plain_labels("arms", arms));
  const Settings settings(labels.size(), options, seed);
  return {policy_kinds().at(kind)(settings), std::move(labels), settings.calls_python()};
}

/// Runs use(access, positions) on the arms that `among` names.
template <class Use>
auto with_offer(Self self, py::handle among, Use&& use) {
  const std::vector<py::object> labels = among_labels(among);
  const Access access(self);
  return use(access, access.labels().positions(labels));
}

template <class Element, class Read>
py::array_t<Element> per_arm(Self self, Read&& read) {
  std::vector<double> values;
  {
    const Access access(self);
    const ArmStatistics& statistics = access.policy().statistics();
    for (std::size_t arm = 0; arm < statistics.size(); ++arm)
      values.push_back(read(statistics, arm));
  }
  return to_array<Element>(values);
}

/// On a private copy. Other threads run during a large allocation, and Ctrl-C is answered.
std::vector<double> reserve_at_leisure(Policy& copy, double count, Among arms) {
  using Clock = std::chrono::steady_clock;
  ReleasedGil released(count > 1000);
  Clock::time_point last = Clock::now();
  return copy.reserve_many(count, arms, [&] {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return;
    released.interrupt_for(check_signals);
    last = Clock::now();
  });
}

void bind_views(PolicyClass& policy) {
  policy.def_property_readonly(
      "arms",
      [](Self self) {
        const std::vector<py::object> labels = Access(self).labels().all();
        return to_tuple(labels);
      },
      "The labels of the arms, in order.");
  policy.def_property_readonly(
      "t", [](Self self) { return Access(self).policy().statistics().t(); },
      "The number of rewards recorded so far.");
  policy.def_property_readonly(
      "counts",
      [](Self self) {
        return per_arm<double>(
            self, [](const ArmStatistics& all, std::size_t i) { return all[i].count; });
      },
      "Per arm, the number of its rewards.");
  policy.def_property_readonly(
      "means",
      [](Self self) {
        return per_arm<double>(self,
                               [](const ArmStatistics& all, std::size_t i) { return all.mean(i); });
      },
      "Per arm, the mean of its rewards; NaN if it has none.");
  policy.def_property_readonly(
      "pending",
      [](Self self) {
        return per_arm<std::int64_t>(
            self, [](const ArmStatistics& all, std::size_t i) { return all[i].pending; });
      },
      "Per arm, the pulls that are reserved and not yet settled.");
  policy.def_property_readonly("_reward_range", [](Self self) {
    const Bounds bounds = Access(self).policy().statistics().model().bounds;
    return std::pair(bounds.low, bounds.high);
  });
  policy.def_property_readonly("_keeps", [](Self self) {
    const Keeps keeps = Access(self).policy().statistics().model().keeps;
    if (keeps == Keeps::mean) return "mean";
    return keeps == Keeps::law ? "law" : "variance";
  });
}

void bind_decisions(PolicyClass& policy) {
  policy.def("_indices", [](Self self) {
    const std::vector<double> indices = Access(self).policy().indices();
    return to_array(indices);
  });
  policy.def("_probabilities", [](Self self, py::handle among) {
    return to_array(with_offer(self, among, [](const Access& access, Among arms) {
      return access.policy().probabilities(arms);
    }));
  });
  policy.def("_choose_with_probability", [](Self self, py::handle among, bool reserve) {
    return with_offer(self, among, [&](const Access& access, Among arms) {
      const Choice choice = reserve ? access.policy().reserve_with_probability(arms)
                                    : access.policy().select_with_probability(arms);
      return std::pair(access.labels()[choice.arm], choice.probability);
    });
  });
  policy.def("_top", [](Self self, std::size_t count, py::handle among) {
    return to_tuple(with_offer(self, among, [&](const Access& access, Among arms) {
      std::vector<py::object> best;
      for (const std::size_t arm : access.policy().top(count, arms)) {
        best.push_back(access.labels()[arm]);
      }
      return best;
    }));
  });
  policy.def("_allocate", [](Self self, double count, py::handle among) {
    const auto [copy, arms] =
        with_offer(self, among, [](const Access& access, std::vector<std::size_t> positions) {
          return std::pair(access.policy().clone(), std::move(positions));
        });
    return to_array<std::int64_t>(reserve_at_leisure(*copy, count, arms));
  });
}

void bind_changes(PolicyClass& policy) {
  policy.def("_update_many", [](Self self, py::handle arms, const Floats& rewards) {
    const std::vector<py::object> labels = plain_labels("arms", arms);
    // Another thread could write to the array between the check and the use.
    const std::vector<double> values(rewards.data(), rewards.data() + rewards.size());
    const Access access(self);
    access.policy().update_many(access.labels().positions(labels), values);
  });
  policy.def("_cancel", [](Self self, py::handle arm, double count) {
    const py::object label = plain_label(arm);
    const Access access(self);
    access.policy().cancel(access.labels().position(label), count);
  });
  policy.def("_cancel_all", [](Self self) { Access(self).policy().cancel_all(); });
  policy.def("_forget", [](Self self, double factor) { Access(self).policy().forget(factor); });
  policy.def("_add_arm", [](Self self, py::handle arm) {
    const py::object label = plain_label(arm);
    const Access access(self);
    if (access.labels().find(label) != Labels::missing) {
      throw py::value_error("label must be new, but " + shown(label) + " is already an arm");
    }
    access.policy().add_arm();
    access.labels().append(label);
  });
  policy.def("_remove_arm", [](Self self, py::handle arm) {
    const py::object label = plain_label(arm);
    const Access access(self);
    const std::size_t position = access.labels().position(label);
    if (access.labels().size() == 1) {
      throw py::value_error(shown(label) + " is the last arm, and cannot be removed");
    }
    access.policy().remove_arm(position);
    access.labels().erase(position);
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
void translate_unsupported(std::exception_ptr error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const Unsupported& unsupported) {
    py::set_error(PyExc_NotImplementedError, unsupported.what());
  }
}

}  // namespace

void bind_policy(py::module_& module) {
  register_index_policies();
  register_randomised_policies();
  py::register_local_exception_translator(translate_unsupported);
  module.def("note_fork", [] { ++forks_so_far; });

  PolicyClass policy(module, "Policy");
  policy.def(py::init(&make_policy));
  policy.def(py::init([](Self other) { return copy_of(other); }));
  bind_views(policy);
  bind_decisions(policy);
  bind_changes(policy);
  bind_policy_calls(policy);
  bind_policy_state(policy);
}

}  // namespace klbandits::bindings
