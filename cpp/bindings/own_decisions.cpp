// The ids that a Decider's worker issues and is told of. python/klbandits/service/_blocks.py
// describes them, and reads the rows that are packed here. The caller holds a lock.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "topics.hpp"

namespace klbandits::bindings {
namespace {

namespace py = pybind11;

static_assert(std::endian::native == std::endian::little, "workers share these rows as bytes");

constexpr std::size_t name_size = 8;
constexpr std::size_t row_digits = 3;
constexpr std::size_t deadline_digits = 8;
constexpr std::size_t secret_size = 13;
constexpr std::size_t token_size = deadline_digits + secret_size;
constexpr std::size_t id_size = name_size + row_digits + token_size;
constexpr std::size_t block_rows = 512;

using Name = std::array<char, name_size>;
using Token = std::array<char, token_size>;
/// The numbers that the caller gave to a decision's segment and arm.
using Place = std::pair<std::uint16_t, std::uint32_t>;

enum class Progress : std::uint8_t { open, answered, settled };

#pragma pack(push, 1)
struct DecisionRow {
  Token token;
  double time;
  double probability;
  std::uint16_t segment;
  std::uint32_t arm;
};

struct RewardRow {
  Name block;
  std::uint16_t row;
  Token token;
  double time;
  double value;
};
#pragma pack(pop)

template <class Row>
py::bytes to_bytes(const std::vector<Row>& rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

template <class Array>
Array first_of(std::string_view text) {
  Array array{};
  text.copy(array.data(), array.size());
  return array;
}

void append_hex(std::string& text, std::uint64_t number, std::size_t digits) {
  while (digits-- > 0) text += "0123456789abcdef"[(number >> (4 * digits)) & 15U];
}

std::uint32_t from_hex(std::string_view digits) {
  std::uint32_t number = 0;
  for (const char digit : digits) {
    number =
        16 * number + static_cast<std::uint32_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  }
  return number;
}

/// Lower case only, so that a row has one spelling.
bool is_hex(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
}

bool is_url_safe(char letter) {
  return is_hex(letter) || (letter >= 'g' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '-' || letter == '_';
}

/// Whole seconds, modulo 2^32.
std::uint32_t wrapped(double seconds) {
  if (!(std::abs(seconds) < 0x1p62)) throw py::value_error("clock must return a finite time");
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(seconds));
}

class OwnDecisions {
 public:
  /// `draw` returns a long text of secret, URL-safe letters.
  OwnDecisions(double timeout, bool settles_at_once, py::function draw)
      : timeout_(timeout), settles_at_once_(settles_at_once), draw_(std::move(draw)) {}

  /// Returns the decision's id.
  std::string add(double now, double probability, std::uint16_t segment, std::uint32_t arm) {
    const std::uint32_t deadline = wrapped(std::ceil(now + timeout_));
    if (unsealed_.empty() || blocks_[unsealed_.back()].rows.size() == block_rows) {
      unsealed_.push_back(first_of<Name>(secret(name_size)));
    }
    Block& block = blocks_[unsealed_.back()];
    std::string id;
    id.reserve(id_size);
    id.append(unsealed_.back().data(), name_size);
    append_hex(id, block.rows.size(), row_digits);
    append_hex(id, deadline, deadline_digits);
    id += secret(secret_size);
    const auto token = first_of<Token>(std::string_view(id).substr(name_size + row_digits));
    block.rows.push_back({token, now, probability, segment, arm});
    block.progress.push_back(Progress::open);
    return id;
  }

  /// Keeps the reward if it may count. Returns False if it cannot, the decision's place if that is
  /// now settled, and else True. An id from no block of ours is kept only if `keeps_others`.
  py::object answer(const py::str& text, double now, double value, bool keeps_others) {
    const std::optional<RewardRow> reward = parse(text, now, value);
    if (!reward) return py::bool_(false);
    const auto own = blocks_.find(reward->block);
    if (own == blocks_.end()) {
      if (keeps_others) rewards_.push_back(*reward);
      return py::bool_(keeps_others);
    }
    auto& [rows, progress] = own->second;
    const std::size_t row = reward->row;
    if (row >= rows.size() || progress[row] != Progress::open || rows[row].token != reward->token ||
        now >= rows[row].time + timeout_) {
      return py::bool_(false);
    }
    rewards_.push_back(*reward);
    progress[row] = settles_at_once_ ? Progress::settled : Progress::answered;
    if (!settles_at_once_) return py::bool_(true);
    return py::cast(place_of(rows[row]));
  }

  /// The rows of each new block by its name, and the rows of the new rewards.
  std::pair<py::dict, py::bytes> seal() {
    py::dict sealed;
    for (const Name& name : std::exchange(unsealed_, {})) {
      std::vector<DecisionRow>& rows = blocks_[name].rows;
      rows.shrink_to_fit();
      sealed[py::str(name.data(), name_size)] = to_bytes(rows);
    }
    return {sealed, to_bytes(std::exchange(rewards_, {}))};
  }

  [[nodiscard]] bool has(std::string_view name) const {
    return blocks_.contains(first_of<Name>(name));
  }

  /// Takes the group's progress for each row of a block, or nothing once all are settled. Returns
  /// how many decisions of each place that settles for the first time.
  std::map<Place, std::size_t> settle(std::string_view name, std::string_view shared) {
    auto& [rows, progress] = blocks_.at(first_of<Name>(name));
    std::map<Place, std::size_t> settled;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (progress[row] == Progress::settled) continue;
      if (!shared.empty() && static_cast<Progress>(shared.at(row)) != Progress::settled) continue;
      progress[row] = Progress::settled;
      ++settled[place_of(rows[row])];
    }
    if (shared.empty()) blocks_.erase(first_of<Name>(name));
    return settled;
  }

 private:
  struct Block {
    std::vector<DecisionRow> rows;
    std::vector<Progress> progress;
  };

  /// By value, since a packed field has no aligned address to refer to.
  static Place place_of(const DecisionRow& row) {
    return {std::uint16_t{row.segment}, std::uint32_t{row.arm}};
  }

  /// Nothing if the text is no id, or if the deadline in it has passed.
  static std::optional<RewardRow> parse(const py::str& text, double now, double value) {
    if (PyUnicode_GET_LENGTH(text.ptr()) != id_size || !PyUnicode_IS_ASCII(text.ptr())) return {};
    const std::string_view id(static_cast<const char*>(PyUnicode_DATA(text.ptr())), id_size);
    const std::string_view digits = id.substr(name_size, row_digits + deadline_digits);
    if (!std::ranges::all_of(id, is_url_safe) || !std::ranges::all_of(digits, is_hex)) return {};
    const std::uint32_t overdue = wrapped(std::floor(now)) - from_hex(digits.substr(row_digits));
    if (overdue < 1U << 31U) return {};
    const auto row = static_cast<std::uint16_t>(from_hex(digits.substr(0, row_digits)));
    const auto token = first_of<Token>(id.substr(name_size + row_digits));
    return RewardRow{first_of<Name>(id), row, token, now, value};
  }

  /// Drawn in bulk, since a call to the system lets other threads take the interpreter.
  std::string_view secret(std::size_t size) {
    if (used_ + size > letters_.size()) {
      letters_ = draw_().cast<std::string>();
      used_ = 0;
    }
    return std::string_view(letters_).substr(std::exchange(used_, used_ + size), size);
  }

  double timeout_;
  bool settles_at_once_;
  py::function draw_;
  std::string letters_;
  std::size_t used_ = 0;
  std::map<Name, Block> blocks_;
  std::vector<Name> unsealed_;
  std::vector<RewardRow> rewards_;
};

}  // namespace

void bind_own_decisions(py::module_& module) {
  py::class_<OwnDecisions>(module, "OwnDecisions")
      .def(py::init<double, bool, py::function>())
      .def("add", &OwnDecisions::add)
      .def("answer", &OwnDecisions::answer)
      .def("seal", &OwnDecisions::seal)
      .def("has", &OwnDecisions::has)
      .def("settle", &OwnDecisions::settle);
}

}  // namespace klbandits::bindings
