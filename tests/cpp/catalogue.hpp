// Every policy, behind the common interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "klbandits/policy/policy.hpp"

namespace testing {

struct Entry {
  std::string name;
  /// Whether the largest of indices() is what select chooses.
  bool follows_indices;
  /// All of them accept rewards in [0, 1].
  std::function<std::unique_ptr<klbandits::Policy>(std::size_t arms)> make;
};

std::vector<Entry> catalogue();

/// make_policy, which only catalogue.cpp has to compile.
std::unique_ptr<klbandits::Policy> make_from(const klbandits::PolicySpec& spec, std::size_t arms,
                                             std::uint64_t seed);

}  // namespace testing
