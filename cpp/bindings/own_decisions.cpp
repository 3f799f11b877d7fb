// OwnDecisions, for klbandits.service. The caller holds a lock.
#include "klbandits/service/own_decisions.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "topics.hpp"

namespace klbandits::bindings {
namespace {

namespace py = pybind11;
using service::OwnDecisions;
using service::RequestCounts;

template <class Row>
py::bytes to_bytes(std::span<const Row> rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size_bytes()};
}

/// Empty unless the text is ASCII, as every id is. A lone surrogate would have no UTF-8.
std::string_view ascii_view(const py::str& text) {
  if (!PyUnicode_IS_ASCII(text.ptr())) return {};
  return {static_cast<const char*>(PyUnicode_DATA(text.ptr())),
          static_cast<std::size_t>(PyUnicode_GET_LENGTH(text.ptr()))};
}

py::tuple take_batch(OwnDecisions& own) {
  const service::NewEvents events = own.take_batch();
  py::dict blocks;
  for (const auto& [name, rows] : events.blocks) {
    blocks[py::str(name.data(), name.size())] = to_bytes(rows);
  }
  return py::make_tuple(blocks, to_bytes(std::span(events.rewards)), events.segments);
}

}  // namespace

void bind_own_decisions(py::module_& module) {
  py::class_<RequestCounts>(module, "RequestCounts")
      .def(py::init())
      .def_readonly("made", &RequestCounts::made)
      .def_readonly("reported", &RequestCounts::reported)
      .def_readonly("rewarded", &RequestCounts::rewarded)
      .def_readonly("ignored", &RequestCounts::ignored);
  py::class_<OwnDecisions>(module, "OwnDecisions")
      .def(py::init([](double timeout, bool settles_at_once, bool is_alone, std::size_t most_open,
                       std::size_t most_waiting, py::function draw) {
        return OwnDecisions(timeout, settles_at_once, is_alone, most_open, most_waiting,
                            [draw = std::move(draw)] { return draw().cast<std::string>(); });
      }))
      .def("add", &OwnDecisions::add)
      .def("answer", [](OwnDecisions& own, const py::str& id, double now,
                        double value) { return own.answer(ascii_view(id), now, value); })
      .def("counts", &OwnDecisions::counts)
      .def("open", &OwnDecisions::open)
      .def("own_rewards", &OwnDecisions::own_rewards)
      .def("note_delivery", &OwnDecisions::note_delivery)
      .def("take_batch", &take_batch)
      .def("has", &OwnDecisions::has)
      .def("settle", &OwnDecisions::settle);
}

}  // namespace klbandits::bindings
