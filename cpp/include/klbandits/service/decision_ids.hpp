// The ids of a Decider's decisions, and the packed rows in which workers share them.
//
// An id is a block's name, a row of that block in hexadecimal, and the row's token: its deadline in
// seconds, in hexadecimal, and 78 random bits. python/klbandits/service/_blocks.py reads the rows.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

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

inline std::string make_id(const BlockName& block, std::size_t row, std::uint32_t deadline,
                           std::string_view secret) {
  std::string id;
  id.reserve(id_size);
  id.append(block.data(), name_size);
  append_hex(id, row, row_digits);
  append_hex(id, deadline, deadline_digits);
  id += secret;
  return id;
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

}  // namespace klbandits::service
