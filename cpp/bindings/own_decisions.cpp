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
#include <tuple>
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

/// What has happened since the last seal.
struct RequestCounts {
  std::size_t made = 0;
  std::size_t reported = 0;
  std::size_t rewarded = 0;
  std::size_t ignored = 0;
};

/// The time, the arm's number and the value of a reward that settled a decision of ours.
using OwnReward = std::tuple<double, std::uint32_t, double>;

class OwnDecisions {
 public:
  /// `draw` returns a long text of secret, URL-safe letters. With `is_alone`, an id from no block
  /// of ours is unknown. `most_waiting` limits the rows that the group has yet to get.
  OwnDecisions(double timeout, bool settles_at_once, bool is_alone, std::size_t most_open,
               std::size_t most_waiting, py::function draw)
      : timeout_(timeout),
        settles_at_once_(settles_at_once),
        is_alone_(is_alone),
        most_open_(most_open),
        most_waiting_(most_waiting),
        draw_(std::move(draw)) {}

  /// Returns the decision's id, or the empty text at a limit.
  std::string add(double now, double probability, std::uint16_t segment, std::uint32_t arm) {
    if (open_ >= most_open_ || waiting_ >= most_waiting_) return {};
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
    ++counts_.made;
    ++open_;
    ++waiting_;
    return id;
  }

  /// Keeps the reward if it may count. Returns the place of the decision if that is now settled.
  std::optional<Place> answer(const py::str& text, double now, double value) {
    const std::optional<RewardRow> reward = parse(text, now, value);
    const auto own = reward ? blocks_.find(reward->block) : blocks_.end();
    const bool is_own = own != blocks_.end();
    if (!reward || !(is_own ? awaits(own->second, *reward) : has_room_for_others())) {
      ++counts_.ignored;
      return {};
    }
    rewards_.push_back(*reward);
    ++counts_.reported;
    ++waiting_;
    if (!is_own) return {};
    own->second.progress[reward->row] = settles_at_once_ ? Progress::settled : Progress::answered;
    if (!settles_at_once_) return {};
    const Place place = place_of(own->second.rows[reward->row]);
    own_rewards_[place.first].emplace_back(now, place.second, value);
    ++counts_.rewarded;
    --open_;
    return place;
  }

  [[nodiscard]] RequestCounts counts() const { return counts_; }
  [[nodiscard]] std::size_t open() const { return open_; }

  /// The segment's rewards that `answer` has settled since the last seal.
  [[nodiscard]] std::vector<OwnReward> own_rewards(std::uint16_t segment) const {
    const auto found = own_rewards_.find(segment);
    return found == own_rewards_.end() ? std::vector<OwnReward>() : found->second;
  }

  /// The group has all that has been sealed.
  void note_delivery() { waiting_ = counts_.made + counts_.reported; }

  /// The rows of each new block by its name, those of the new rewards, and the segments that had
  /// `own_rewards`.
  std::tuple<py::dict, py::bytes, py::list> seal() {
    counts_ = {};
    py::list segments;
    for (const auto& [segment, _] : std::exchange(own_rewards_, {})) segments.append(segment);
    py::dict sealed;
    for (const Name& name : std::exchange(unsealed_, {})) {
      std::vector<DecisionRow>& rows = blocks_[name].rows;
      rows.shrink_to_fit();
      sealed[py::str(name.data(), name_size)] = to_bytes(rows);
    }
    return {sealed, to_bytes(std::exchange(rewards_, {})), segments};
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
      --open_;
    }
    if (shared.empty()) blocks_.erase(first_of<Name>(name));
    return settled;
  }

 private:
  struct Block {
    std::vector<DecisionRow> rows;
    std::vector<Progress> progress;
  };

  [[nodiscard]] bool awaits(const Block& block, const RewardRow& reward) const {
    const std::size_t row = reward.row;
    return row < block.rows.size() && block.progress[row] == Progress::open &&
           block.rows[row].token == reward.token && reward.time < block.rows[row].time + timeout_;
  }

  [[nodiscard]] bool has_room_for_others() const { return !is_alone_ && waiting_ < most_waiting_; }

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
  bool is_alone_;
  std::size_t most_open_;
  std::size_t most_waiting_;
  py::function draw_;
  std::string letters_;
  std::size_t used_ = 0;
  std::map<Name, Block> blocks_;
  std::vector<Name> unsealed_;
  std::vector<RewardRow> rewards_;
  std::map<std::uint16_t, std::vector<OwnReward>> own_rewards_;
  RequestCounts counts_;
  std::size_t open_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace

void bind_own_decisions(py::module_& module) {
  py::class_<RequestCounts>(module, "RequestCounts")
      .def(py::init())
      .def_readonly("made", &RequestCounts::made)
      .def_readonly("reported", &RequestCounts::reported)
      .def_readonly("rewarded", &RequestCounts::rewarded)
      .def_readonly("ignored", &RequestCounts::ignored);
  py::class_<OwnDecisions>(module, "OwnDecisions")
      .def(py::init<double, bool, bool, std::size_t, std::size_t, py::function>())
      .def("add", &OwnDecisions::add)
      .def("answer", &OwnDecisions::answer)
      .def("counts", &OwnDecisions::counts)
      .def("open", &OwnDecisions::open)
      .def("own_rewards", &OwnDecisions::own_rewards)
      .def("note_delivery", &OwnDecisions::note_delivery)
      .def("seal", &OwnDecisions::seal)
      .def("has", &OwnDecisions::has)
      .def("settle", &OwnDecisions::settle);
}

}  // namespace klbandits::bindings
