// One worker of a Decider: the decisions that it has made, and the rewards reported to it.
// python/klbandits/service/_blocks.py describes the ids, and reads the rows that are packed here.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "klbandits/requirements.hpp"

namespace klbandits::service {

static_assert(std::endian::native == std::endian::little, "workers share these rows as bytes");

inline constexpr std::size_t name_size = 8;
inline constexpr std::size_t row_digits = 3;
inline constexpr std::size_t deadline_digits = 8;
inline constexpr std::size_t secret_size = 13;
inline constexpr std::size_t token_size = deadline_digits + secret_size;
inline constexpr std::size_t id_size = name_size + row_digits + token_size;

using BlockName = std::array<char, name_size>;
using Token = std::array<char, token_size>;

#pragma pack(push, 1)
struct DecisionRow {
  Token token;
  double time;
  double probability;
  std::uint16_t segment;
  std::uint32_t arm;
};

struct RewardRow {
  BlockName block;
  std::uint16_t row;
  Token token;
  double time;
  double value;
};
#pragma pack(pop)

inline BlockName block_name(std::string_view text) {
  BlockName name{};
  text.copy(name.data(), name_size);
  return name;
}

inline Token token_of(std::string_view id) {
  Token token{};
  id.copy(token.data(), token_size, name_size + row_digits);
  return token;
}

inline void append_hex(std::string& text, std::uint64_t number, std::size_t digits) {
  while (digits-- > 0) text += "0123456789abcdef"[(number >> (4 * digits)) & 15U];
}

inline std::uint32_t from_hex(std::string_view digits) {
  std::uint32_t number = 0;
  for (const char digit : digits) {
    number =
        16 * number + static_cast<std::uint32_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  }
  return number;
}

/// Lower case only, so that a row has one spelling.
inline bool is_hex(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
}

inline bool is_url_safe(char letter) {
  return is_hex(letter) || (letter >= 'g' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '-' || letter == '_';
}

/// Whole seconds, modulo 2^32.
inline std::uint32_t wrapped(double seconds) {
  if (std::abs(seconds) < 0x1p62) {
    return static_cast<std::uint32_t>(static_cast<std::int64_t>(seconds));
  }
  throw std::invalid_argument("clock must return a finite time");
}

/// Nothing if the text is not an id, or if the deadline in it has passed.
inline std::optional<RewardRow> parse_reward(std::string_view id, double now, double value) {
  if (id.size() != id_size) return {};
  const std::string_view digits = id.substr(name_size, row_digits + deadline_digits);
  if (!std::ranges::all_of(id, is_url_safe) || !std::ranges::all_of(digits, is_hex)) return {};
  const std::uint32_t overdue = wrapped(std::floor(now)) - from_hex(digits.substr(row_digits));
  if (overdue < 1U << 31U) return {};
  const auto row = static_cast<std::uint16_t>(from_hex(digits.substr(0, row_digits)));
  return RewardRow{block_name(id), row, token_of(id), now, value};
}

/// The numbers that the caller gave to a decision's segment and arm.
using SegmentAndArm = std::pair<std::uint16_t, std::uint32_t>;

/// What has happened since the last batch.
struct RequestCounts {
  std::size_t made = 0;
  std::size_t reported = 0;
  std::size_t rewarded = 0;
  std::size_t ignored = 0;
};

/// The time, the arm's number and the value of a reward that settled a decision of ours.
using OwnReward = std::tuple<double, std::uint32_t, double>;

/// What goes into the next batch. The spans last until their blocks are settled.
struct NewEvents {
  std::vector<std::pair<BlockName, std::span<const DecisionRow>>> blocks;
  std::vector<RewardRow> rewards;
  /// Those that had `own_rewards`.
  std::vector<std::uint16_t> segments;
};

/// For one thread at a time.
class OwnDecisions {
 public:
  /// `draw` returns a long text of secret, URL-safe letters. With `is_alone`, there is no other
  /// worker to pass rewards to. `most_waiting` limits the rows that the group has yet to receive.
  OwnDecisions(double timeout, bool settles_at_once, bool is_alone, std::size_t most_open,
               std::size_t most_waiting, std::function<std::string()> draw)
      : timeout_(timeout),
        settles_at_once_(settles_at_once),
        is_alone_(is_alone),
        most_open_(most_open),
        most_waiting_(most_waiting),
        draw_(std::move(draw)) {}

  /// Returns the decision's id, or an empty string at a limit.
  std::string add(double now, double probability, std::uint16_t segment, std::uint32_t arm) {
    if (open_ >= most_open_ || waiting_ >= most_waiting_) return {};
    const std::uint32_t deadline = wrapped(std::ceil(now + timeout_));
    if (unsent_.empty() || blocks_[unsent_.back()].rows.size() == block_rows) {
      unsent_.push_back(block_name(secret(name_size)));
    }
    Block& block = blocks_[unsent_.back()];
    std::string id;
    id.reserve(id_size);
    id.append(unsent_.back().data(), name_size);
    append_hex(id, block.rows.size(), row_digits);
    append_hex(id, deadline, deadline_digits);
    id += secret(secret_size);
    block.rows.push_back({token_of(id), now, probability, segment, arm});
    block.progress.push_back(Progress::open);
    ++counts_.made;
    ++open_;
    ++waiting_;
    return id;
  }

  /// Keeps the reward if it may count. Returns its segment and arm if it settles a decision.
  std::optional<SegmentAndArm> answer(std::string_view id, double now, double value) {
    const std::optional<RewardRow> reward = parse_reward(id, now, value);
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
    const SegmentAndArm choice = segment_and_arm(own->second.rows[reward->row]);
    own_rewards_[choice.first].emplace_back(now, choice.second, value);
    ++counts_.rewarded;
    --open_;
    return choice;
  }

  [[nodiscard]] RequestCounts counts() const { return counts_; }
  [[nodiscard]] std::size_t open() const { return open_; }

  /// The segment's rewards that `answer` has settled since the last batch.
  [[nodiscard]] std::vector<OwnReward> own_rewards(std::uint16_t segment) const {
    const auto found = own_rewards_.find(segment);
    return found == own_rewards_.end() ? std::vector<OwnReward>() : found->second;
  }

  /// Call it when the group has received every batch.
  void note_delivery() { waiting_ = counts_.made + counts_.reported; }

  NewEvents take_batch() {
    counts_ = {};
    NewEvents events;
    for (const BlockName& name : std::exchange(unsent_, {})) {
      std::vector<DecisionRow>& rows = blocks_[name].rows;
      rows.shrink_to_fit();
      events.blocks.emplace_back(name, rows);
    }
    events.rewards = std::exchange(rewards_, {});
    for (const auto& own : std::exchange(own_rewards_, {})) events.segments.push_back(own.first);
    return events;
  }

  [[nodiscard]] bool has(std::string_view name) const { return blocks_.contains(block_name(name)); }

  /// Takes the group's progress for each row of a block, or nothing once all are settled. Returns
  /// how many decisions that newly settles, by segment and arm.
  std::map<SegmentAndArm, std::size_t> settle(std::string_view name, std::string_view shared) {
    auto& [rows, progress] = blocks_.at(block_name(name));
    std::map<SegmentAndArm, std::size_t> settled;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (progress[row] == Progress::settled) continue;
      if (!shared.empty() && static_cast<Progress>(shared.at(row)) != Progress::settled) continue;
      progress[row] = Progress::settled;
      ++settled[segment_and_arm(rows[row])];
      --open_;
    }
    if (shared.empty()) blocks_.erase(block_name(name));
    return settled;
  }

 private:
  static constexpr std::size_t block_rows = 512;

  enum class Progress : std::uint8_t { open, answered, settled };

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
  static SegmentAndArm segment_and_arm(const DecisionRow& row) {
    return {std::uint16_t{row.segment}, std::uint32_t{row.arm}};
  }

  /// Drawn in bulk, since each draw is a system call, which also releases Python's GIL.
  std::string_view secret(std::size_t size) {
    if (used_ + size > letters_.size()) {
      letters_ = draw_();
      used_ = 0;
    }
    return std::string_view(letters_).substr(std::exchange(used_, used_ + size), size);
  }

  double timeout_;
  bool settles_at_once_;
  bool is_alone_;
  std::size_t most_open_;
  std::size_t most_waiting_;
  std::function<std::string()> draw_;
  std::string letters_;
  std::size_t used_ = 0;
  std::map<BlockName, Block> blocks_;
  std::vector<BlockName> unsent_;
  std::vector<RewardRow> rewards_;
  std::map<std::uint16_t, std::vector<OwnReward>> own_rewards_;
  RequestCounts counts_;
  std::size_t open_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace klbandits::service
