// Codes for a table's cells and keys: 0, 1, 2, ... in order of first appearance.
//
// NumPy can only do this by sorting, and a loop in Python costs more than splitting the file.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "topics.hpp"

namespace klbandits::bindings {
namespace {

using Codes = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;

/// Of a list or a tuple that no other thread sees.
std::span<PyObject*> items_of(py::handle items) {
  PyObject* own = items.ptr();
  if (!PyList_Check(own) && !PyTuple_Check(own)) throw py::type_error("rows must be lists");
  return {PySequence_Fast_ITEMS(own), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(own))};
}

bool are_full(py::handle rows, std::size_t width) {
  const auto is_filled = [](PyObject* cell) {
    return !PyUnicode_Check(cell) || PyUnicode_GET_LENGTH(cell) > 0;
  };
  return std::ranges::all_of(items_of(rows), [&](PyObject* row) {
    return items_of(row).size() == width && std::ranges::any_of(items_of(row), is_filled);
  });
}

/// For each distinct row of codes, in order: where it first stands, and how often.
py::tuple distinct_rows(const std::vector<Codes>& columns,
                        const std::vector<std::uint32_t>& sizes) {
  const auto rows = static_cast<std::size_t>(columns.at(0).size());
  std::vector<std::uint32_t> kinds(rows);
  std::size_t most = 1;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (columns[at].size() != columns[0].size()) throw py::value_error("columns differ in length");
    std::ranges::transform(kinds, std::span(columns[at].data(), rows), kinds.begin(),
                           [size = sizes.at(at)](std::uint32_t kind, std::int32_t code) {
                             return kind * size + static_cast<std::uint32_t>(code);
                           });
    most *= sizes[at];
  }
  std::vector<std::int64_t> counts(most), firsts, repeats;
  for (std::size_t row = 0; row < rows; ++row) {
    if (counts.at(kinds[row])++ == 0) {
      firsts.push_back(static_cast<std::int64_t>(row));
      repeats.push_back(kinds[row]);
    }
  }
  for (std::int64_t& kind : repeats) kind = counts[static_cast<std::size_t>(kind)];
  return py::make_tuple(to_array<std::int64_t>(firsts), to_array<std::int64_t>(repeats));
}

class CellCodes {
 public:
  void add(py::handle cells) {
    for (PyObject* cell : items_of(cells)) codes_.push_back(code_of(cell));
  }

  void add_column(py::handle rows, std::size_t column) {
    for (PyObject* row : items_of(rows)) {
      if (column >= items_of(row).size()) throw py::index_error("a row lacks the column");
      codes_.push_back(code_of(items_of(row)[column]));
    }
  }

  [[nodiscard]] py::tuple column() const {
    return py::make_tuple(cells_, to_array<std::int32_t>(codes_));
  }

 private:
  static constexpr std::size_t rows_tried = 8192;

  /// Python keeps one object for each text of one letter, so its address tells a 0 from a 1.
  std::int32_t code_of(PyObject* cell) {
    auto& [object, code] = by_address_[reinterpret_cast<std::uintptr_t>(cell) / 8 % 64];
    if (object == cell) return code;
    const std::int32_t found = looked_up(cell);
    if (PyList_GET_ITEM(cells_.ptr(), found) == cell) {  // So it stays at that address.
      object = cell;
      code = found;
    }
    return found;
  }

  std::int32_t looked_up(PyObject* cell) {
    if (are_looked_up_) {
      PyObject* code = PyDict_GetItemWithError(known_.ptr(), cell);
      if (code != nullptr) return static_cast<std::int32_t>(PyLong_AsLong(code));
      if (PyErr_Occurred() != nullptr) throw py::error_already_set();
      known_[py::handle(cell)] = cells_.size();
      // Ids and timestamps seldom repeat, so looking them up would save no work.
      are_looked_up_ = codes_.size() < rows_tried || 4 * cells_.size() < 3 * codes_.size();
    }
    cells_.append(py::handle(cell));
    return static_cast<std::int32_t>(cells_.size() - 1);
  }

  std::array<std::pair<PyObject*, std::int32_t>, 64> by_address_{};
  py::dict known_;
  py::list cells_;
  std::vector<std::int32_t> codes_;
  bool are_looked_up_ = true;
};

/// A hash table with linear probing, at most half full. Its callers' limits keep codes in 31 bits.
class KeyCodes {
 public:
  Codes add(const Integers& keys) {
    Codes codes(keys.size());
    std::transform(keys.data(), keys.data() + keys.size(), codes.mutable_data(),
                   [this](std::int64_t key) { return code_of(key); });
    return codes;
  }

  [[nodiscard]] Integers keys() const { return to_array<std::int64_t>(keys_); }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

 private:
  static constexpr std::int32_t vacant = -1;

  std::int32_t code_of(std::int64_t key) {
    if (2 * keys_.size() >= slots_.size()) [[unlikely]]
      grow();
    std::int32_t& code = slot_of(key);
    if (code == vacant) {
      keys_.push_back(key);
      code = static_cast<std::int32_t>(keys_.size() - 1);
    }
    return code;
  }

  std::int32_t& slot_of(std::int64_t key) {
    // Fibonacci hashing. The fold lets keys that differ only in their high bits spread too.
    const auto bits = static_cast<std::uint64_t>(key);
    std::size_t at = ((bits ^ (bits >> 29)) * 0x9e3779b97f4a7c15) >> shift_;
    while (slots_[at] != vacant && keys_[static_cast<std::size_t>(slots_[at])] != key) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return slots_[at];
  }

  void grow() {
    slots_.assign(std::max<std::size_t>(2 * slots_.size(), 4096), vacant);
    shift_ = static_cast<unsigned>(64 - std::countr_zero(slots_.size()));
    for (std::int32_t code = 0; const std::int64_t key : keys_) slot_of(key) = code++;
  }

  std::vector<std::int64_t> keys_;
  std::vector<std::int32_t> slots_;
  unsigned shift_ = 0;
};

}  // namespace

void bind_codes(py::module_& module) {
  module.def("are_full", &are_full);
  module.def("distinct_rows", &distinct_rows);
  py::class_<CellCodes>(module, "CellCodes")
      .def(py::init())
      .def("add", &CellCodes::add)
      .def("add_column", &CellCodes::add_column)
      .def("column", &CellCodes::column);
  py::class_<KeyCodes>(module, "KeyCodes")
      .def(py::init())
      .def("add", &KeyCodes::add)
      .def("keys", &KeyCodes::keys)
      .def("__len__", &KeyCodes::size);
}

}  // namespace klbandits::bindings
