// NumPy's scalars as doubles. Its own conversions cost several times what a decision does.
#pragma once

#include <pybind11/numpy.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace klbandits::bindings {

template <class... Values>
class ScalarsOf {
 public:
  /// Once, as the module is loaded.
  void find_types() { types_ = {pybind11::dtype::of<Values>().attr("type").ptr()...}; }

  /// Nothing unless its type is exactly one of these.
  [[nodiscard]] std::optional<double> value_of(PyObject* object) const {
    std::optional<double> found;
    std::size_t i = 0;
    const auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
    static_cast<void>(((type == types_[i++] && (found = read<Values>(object), true)) || ...));
    return found;
  }

 private:
  /// The layout of a scalar is part of NumPy's binary interface: see its arrayscalars.h.
  template <class Value>
  static double read(PyObject* object) {
    struct Scalar {
      PyObject head;
      Value value;
    };
    return static_cast<double>(reinterpret_cast<Scalar*>(object)->value);
  }

  std::array<PyObject*, sizeof...(Values)> types_{};  // NumPy's static types
};

inline ScalarsOf<bool, double, std::int64_t, float, std::int32_t, std::uint8_t, std::int8_t,
                 std::int16_t, std::uint16_t, std::uint32_t, std::uint64_t>
    numpy_scalars;

}  // namespace klbandits::bindings
