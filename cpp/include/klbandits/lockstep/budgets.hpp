// The exploration function in tables. In round t, an arm with N pulls has
// f = max(0, the drive at t + the shift for N).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "klbandits/interruption.hpp"
#include "klbandits/lockstep/elementary.hpp"
#include "klbandits/policy/exploration.hpp"

namespace klbandits::detail::lockstep {

class Budgets {
 public:
  /// A drive times these is a bound on it, even after it is added to a rounded shift.
  static constexpr float below = 1 - 6 * rounding, above = 1 + 6 * rounding;

  Budgets(Exploration exploration, std::size_t arms)
      : exploration_(std::move(exploration)), arms_(arms) {}

  /// Extends the tables to so many rounds. Returns how many they cover, which is fewer where a
  /// user's function leaves the range that suits floats.
  std::int32_t cover(std::int32_t rounds) {
    while (std::ssize(exact_drives_) < rounds) {
      note_work(16);
      const auto t = static_cast<double>(exact_drives_.size());
      const double drive = exploration_.drive(t);
      if (drive != 0 && !(drive > 0x1p-20 && drive < 0x1p20)) return static_cast<std::int32_t>(t);
      exact_drives_.push_back(drive);
      drives_.push_back(static_cast<float>(drive));
      if (!has_shifts()) continue;
      const Budget f = exploration_.budget({1, 0}, t + 1, arms_);
      shifts_.push_back(static_cast<float>(f.value - f.dormant));
    }
    return rounds;
  }

  [[nodiscard]] bool has_shifts() const { return !exploration_.is_of_time_alone(); }

  // Past the end, where no run goes, each gives its last entry.
  [[nodiscard]] float drive(std::int32_t t) const { return at(drives_, t); }
  [[nodiscard]] float shift(std::int32_t pulls) const { return at(shifts_, pulls - 1); }

  /// The rule's own f.
  [[nodiscard]] double exact(std::int32_t t, double pulls) const {
    const Moment now{static_cast<double>(t), exact_drives_[static_cast<std::size_t>(t)]};
    return exploration_.budget(now, pulls, arms_).value;
  }

 private:
  static float at(const std::vector<float>& table, std::int32_t place) {
    return table[std::min(static_cast<std::size_t>(place), table.size() - 1)];
  }

  Exploration exploration_;
  std::size_t arms_;
  std::vector<double> exact_drives_;
  std::vector<float> drives_, shifts_;
};

}  // namespace klbandits::detail::lockstep
