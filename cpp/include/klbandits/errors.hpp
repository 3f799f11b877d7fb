// Messages for bad input: each names the argument, what is allowed and the value.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "klbandits/requirements.hpp"

namespace klbandits {

/// The policy does not support the operation.
struct Unsupported : std::logic_error {
  using std::logic_error::logic_error;
};

/// The shortest text that reads back as `value`.
inline std::string to_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// Throws std::invalid_argument: "`name` must be `allowed`, not `value`".
[[noreturn]] inline void refuse(std::string_view name, std::string_view allowed, double value) {
  throw std::invalid_argument(std::string(name) + " must be " + std::string(allowed) + ", not " +
                              to_text(value));
}

[[noreturn]] inline void refuse_arm(std::size_t arm, std::size_t arms) {
  throw std::out_of_range("arm must be below " + std::to_string(arms) + ", not " +
                          std::to_string(arm));
}

}  // namespace klbandits
