// Binds a function of doubles so that it also takes arrays of one shape.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>

#include "arguments.hpp"
#include "gil.hpp"

namespace klbandits::bindings {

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

}  // namespace klbandits::bindings
