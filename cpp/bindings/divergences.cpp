#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>

#include "arguments.hpp"
#include "gil.hpp"
#include "klbandits/divergence/arrays.hpp"
#include "klbandits/divergence/family.hpp"
#include "klbandits/divergence/natural.hpp"
#include "klbandits/errors.hpp"
#include "klbandits/kinf/kinf.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

constexpr double largest = std::numeric_limits<double>::max();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The values that an argument may have, besides NaN.
struct Domain {
  const char* name;
  double low = -infinity, high = infinity;

  void check(double value) const {
    if (value < low || value > high) reject(value);
  }

  /// Whether any of the values is NaN. Its first loop vectorises.
  bool check_all(std::span<const double> values) const {
    const bool are_ordinary = detail::run_vectorised([*this, values] {
      std::size_t inside = 0;
      for (const double value : values) inside += (value >= low) & (value <= high);
      return inside == values.size();
    });
    if (are_ordinary) return false;
    for (const double value : values) check(value);
    return true;
  }

  [[noreturn]] void reject(double value) const {
    const bool has_low = low > -largest, has_high = high < largest;
    const std::string finite = high == largest ? "finite" : "";
    if (has_low && has_high) refuse(name, "from " + to_text(low) + " to " + to_text(high), value);
    if (has_high) refuse(name, "at most " + to_text(high), value);
    if (!has_low) refuse(name, finite, value);
    refuse(name, finite + (finite.empty() ? "" : " and ") + "at least " + to_text(low), value);
  }
};

using DomainOf = Domain (*)(const Family&);

Domain means(const Family& family, const char* name) {
  return {name, std::max(family.lowest(), -largest), std::min(family.highest(), largest)};
}
Domain mean(const Family& family) { return means(family, "mean"); }
Domain level(const Family&) { return {"level", 0}; }

/// Whether a call on floats costs far more than giving up the GIL does.
bool is_slow(const Family& family) {
  const auto* tilted = family.as<TiltedFamily>();
  return tilted != nullptr && tilted->weights().size() > 100;
}

/// Runs work(). For a slow family, it releases the GIL and answers Ctrl-C meanwhile.
template <class Work>
auto interruptible_if_slow(const Family& family, Work&& work) {
  if (!is_slow(family)) return work();
  const Interruptible interruptible(true);
  return work();
}

/// Calls `fill(results, inputs...)` on successive pieces of flat arrays of one size.
///
/// A piece stays in the cache from its check to its results. The GIL is released if the arrays are
/// long or one element `is_slow`. Ctrl-C is answered.
template <class Fill, class... Rest>
Floats map_pieces(bool is_slow, Fill fill, const Floats& first, const Rest&... rest) {
  constexpr std::size_t piece = 512;
  if (((rest.size() != first.size()) || ...)) throw std::invalid_argument("sizes must agree");
  Floats results(first.size());
  const std::span<double> all(results.mutable_data(), span_of(first).size());
  {
    const Interruptible interruptible(all.size() > piece || is_slow);
    for (std::size_t i = 0; i < all.size(); i += piece) {
      const std::size_t size = std::min(piece, all.size() - i);
      fill(all.subspan(i, size), span_of(first).subspan(i, size),
           span_of(rest).subspan(i, size)...);
      note_work(size);
    }
  }
  return results;
}

template <class, class Type>
using Each = Type;

/// Defines `name` for floats and `name`_many for flat arrays. NaN gives NaN.
template <class Function, class... Domains>
void define(py::class_<Family>& family_class, const std::string& name, Function function,
            Domains... domains) {
  const auto checked = [=](const Family& family, Each<Domains, double>... arguments) {
    (domains(family).check(arguments), ...);
    return (std::isnan(arguments) || ...) ? not_a_number
                                          : std::invoke(function, family, arguments...);
  };
  family_class.def(name.c_str(), [=](const Family& family, Each<Domains, double>... arguments) {
    return interruptible_if_slow(family, [&] { return checked(family, arguments...); });
  });
  family_class.def((name + "_many").c_str(),
                   [=](const Family& family, const Each<Domains, Floats>&... arrays) {
                     return map_pieces(
                         is_slow(family),
                         [&](std::span<double> results, auto... inputs) {
                           for (std::size_t i = 0; i < results.size(); ++i)
                             results[i] = checked(family, inputs[i]...);
                         },
                         arrays...);
                   });
}

template <Side side>
double invert_one(const Family& family, double centre, double radius) {
  mean(family).check(centre);
  level(family).check(radius);
  if (std::isnan(centre) || std::isnan(radius)) return not_a_number;
  return side == Side::upper ? family.upper(centre, radius) : family.lower(centre, radius);
}

template <Side side>
double invert_floats(const Family& family, double centre, double radius) {
  return interruptible_if_slow(family, [&] { return invert_one<side>(family, centre, radius); });
}

template <Side side>
Floats invert_arrays(const Family& family, const Floats& all_centres, const Floats& all_radii) {
  const auto fill = [&](std::span<double> ends, auto centres, auto radii) {
    if (mean(family).check_all(centres) || level(family).check_all(radii)) {
      for (std::size_t i = 0; i < ends.size(); ++i) {
        ends[i] = invert_one<side>(family, centres[i], radii[i]);
      }
    } else {
      invert_many<side>(family, centres, radii, ends);
    }
  };
  return map_pieces(is_slow(family), fill, all_centres, all_radii);
}

void bind_makers(py::class_<Family>& family) {
  family.def_static("bernoulli", [] { return Family(Bernoulli{}); })
      .def_static("binomial", [](double trials) { return Family(Binomial{trials}); })
      .def_static("poisson", [] { return Family(Poisson{}); })
      .def_static("exponential", [] { return Family(Exponential{}); })
      .def_static("gamma", [](double shape) { return Family(Gamma{shape}); })
      .def_static("gaussian", [](double variance) { return Family(Gaussian{variance}); })
      .def_static("negative_binomial",
                  [](double successes) { return Family(NegativeBinomial{successes}); })
      .def_static("tilted", [](const Floats& values, const Floats& weights) {
        return Family(TiltedFamily(vector_of(values), vector_of(weights)));
      });
}

void bind_natural_side(py::class_<Family>& family) {
  const DomainOf natural = [](const Family& f) {
    return Domain{"natural", -infinity, highest_natural(f)};
  };
  const DomainOf anything = [](const Family&) { return Domain{"x"}; };
  const DomainOf tilt = [](const Family&) { return Domain{"tilt", -largest, largest}; };
  const DomainOf samples = [](const Family&) { return Domain{"samples", 0, largest}; };
  define(family, "natural_parameter", natural_parameter, mean);
  define(family, "mean", mean_at, natural);
  define(family, "log_partition", log_partition, anything);
  define(family, "cumulant", cumulant, mean, tilt);
  define(family, "cramer", cramer, mean, anything);
  define(family, "chernoff", chernoff, mean, anything, samples);
}

void bind_tilted_only(py::class_<Family>& family) {
  static constexpr auto tilted = [](const Family& self) -> const TiltedFamily& {
    if (!self.as<TiltedFamily>()) throw py::type_error("only a tilted family has a measure");
    return *self.as<TiltedFamily>();
  };
  family.def("divergence_to_measure", [](const Family& self, double centre) {
    return interruptible_if_slow(self, [&] { return tilted(self).divergence_to_measure(centre); });
  });
  family.def("probabilities", [](const Family& self, double natural) {
    return to_array(tilted(self).probabilities(natural));
  });
}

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

/// For tests: every variant of the vector loops that this processor can run.
void bind_instruction_sets(py::module_& module) {
  module.def("instruction_sets",
             [] { return static_cast<int>(detail::widest_instruction_set()) + 1; });
  module.def("use_instruction_set", [](int index) {
    const auto set = static_cast<detail::InstructionSet>(index);
    if (index < 0 || set > detail::widest_instruction_set()) {
      refuse("index", "below instruction_sets()", index);
    }
    detail::instruction_set = set;
  });
}

}  // namespace

void bind_divergences(py::module_& module) {
  py::class_<Family> family(module, "Family");
  bind_makers(family);
  family.def_property_readonly("lowest", &Family::lowest)
      .def_property_readonly("highest", &Family::highest)
      .def("upper", invert_floats<Side::upper>)
      .def("lower", invert_floats<Side::lower>)
      .def("upper_many", invert_arrays<Side::upper>)
      .def("lower_many", invert_arrays<Side::lower>);
  const DomainOf p = [](const Family& f) { return means(f, "p"); };
  const DomainOf q = [](const Family& f) { return means(f, "q"); };
  define(family, "divergence", &Family::divergence, p, q);
  define(family, "variance_at", &Family::variance_at, mean);
  bind_natural_side(family);
  bind_tilted_only(family);
  bind_kinf(module);
  bind_instruction_sets(module);
}

}  // namespace klbandits::bindings
