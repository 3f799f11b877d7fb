// Reads and checks the named lists of a saved state's `history`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "klbandits/statistics/state.hpp"

namespace klbandits::detail {

/// Each column can be taken once, so that unexpected ones are left over.
class ColumnReader {
 public:
  explicit ColumnReader(Columns columns) : columns_(std::move(columns)) {}

  [[nodiscard]] bool has(const std::string& name) const { return columns_.contains(name); }

  std::vector<double> take(const std::string& name) {
    auto column = columns_.extract(name);
    require(!column.empty(), name, "be there");
    return std::move(column.mapped());
  }

  std::vector<double> take(const std::string& name, std::size_t size) {
    std::vector<double> column = take(name);
    require(column.size() == size, name, "have " + std::to_string(size) + " entries");
    return column;
  }

  std::vector<double> take_or_zeros(const std::string& name, std::size_t size) {
    return has(name) ? take(name, size) : std::vector<double>(size);
  }

  std::vector<DoubleDouble> take_sums(const std::string& name, std::size_t size) {
    const std::vector<double> heads = take_or_zeros(name + "_heads", size);
    const std::vector<double> tails = take_or_zeros(name + "_tails", size);
    std::vector<DoubleDouble> sums(size);
    for (std::size_t i = 0; i < size; ++i) sums[i] = {heads[i], tails[i]};
    require(std::ranges::all_of(sums, is_normalised), name + "_tails", "be rounding errors");
    return sums;
  }

  void require_no_more() const {
    if (!columns_.empty()) require(false, columns_.begin()->first, "not be there");
  }

  /// Converts `number` to a position or a size below `end`.
  static std::size_t below(std::size_t end, double number, const char* name) {
    if (!(number >= 0 && number < static_cast<double>(end) && number == std::floor(number))) {
      require(false, name, "hold whole numbers below " + std::to_string(end));
    }
    return static_cast<std::size_t>(number);
  }

  static void require(bool holds, const std::string& name, const std::string& what) {
    if (!holds) require_consistent(false, ("history." + name + " must " + what).c_str());
  }

 private:
  Columns columns_;
};

}  // namespace klbandits::detail
