// Many divergences or inversions at once, with vector instructions. Results equal those of single
// calls.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

#include "klbandits/divergence/family.hpp"
#include "klbandits/divergence/instruction_set.hpp"

namespace klbandits {

enum class Side { lower, upper };

namespace detail {

template <Side side, class Kind, class... Solve>
KLBANDITS_INLINE double invert(const Kind& kind, double mean, double level, Solve... solve) {
  return side == Side::upper ? kind.upper(mean, level, solve...)
                             : kind.lower(mean, level, solve...);
}

inline constexpr std::size_t stage_size = 128;

/// One inversion is a long chain of dependent operations. Taking each link for many elements before
/// the next lets the processor overlap them, which about doubles the speed.
template <Side side, class Kind>
KLBANDITS_INLINE void invert_in_stages(const Kind& kind, const double* means, const double* levels,
                                       double* ends, std::size_t size) {
  std::array<double, stage_size> level, odds, time, lost;
  for (std::size_t i = 0; i < size; ++i) {
    // Capture the family's equation here; it is solved below.
    invert<side>(kind, means[i], levels[i], [&](auto... problem) {
      const TransferEquation equation = ScaledTransfer(problem...).equation;
      level[i] = equation.level;
      odds[i] = equation.odds;
      time[i] = equation.first_guess();
      return Transfer{};
    });
  }
  for (std::size_t i = 0; i < size; ++i) {
    time[i] = TransferEquation{level[i], odds[i]}.improve(time[i]);
  }
  for (std::size_t i = 0; i < size; ++i) {
    const Transfer transfer = TransferEquation{level[i], odds[i]}.finish(time[i]);
    lost[i] = transfer.moved;
    time[i] = transfer.time;
  }
  for (std::size_t i = 0; i < size; ++i) {
    ends[i] = invert<side>(kind, means[i], levels[i], [&](auto... problem) {
      return ScaledTransfer(problem...).unscale({lost[i], time[i]});
    });
  }
}

}  // namespace detail

/// ends[i] = kind.upper(means[i], levels[i]), or lower. The others are at least as long as `ends`.
template <Side side, class Kind>
void invert_many(const Kind& kind, std::span<const double> means, std::span<const double> levels,
                 std::span<double> ends) {
  if constexpr (requires { kind.upper(0, 0, detail::SolveTransfer{}); }) {
    for (std::size_t i = 0; i < ends.size(); i += detail::stage_size) {
      const std::size_t size = std::min(detail::stage_size, ends.size() - i);
      detail::run_vectorised(
          [=] { detail::invert_in_stages<side>(kind, &means[i], &levels[i], &ends[i], size); });
    }
  } else {
    for (std::size_t i = 0; i < ends.size(); ++i) {
      ends[i] = detail::invert<side>(kind, means[i], levels[i]);
    }
  }
}

template <Side side>
void invert_many(const Family& family, std::span<const double> means,
                 std::span<const double> levels, std::span<double> ends) {
  family.visit([&](const auto& kind) { invert_many<side>(kind, means, levels, ends); });
}

/// results[i] = family.divergence(ps[i], qs[i]). The others are at least as long as `results`.
inline void divergence_many(const Family& family, std::span<const double> ps,
                            std::span<const double> qs, std::span<double> results) {
  family.visit([=]<class Kind>(const Kind& kind) {
    constexpr auto left_out = detail::Extremes::left_out;
    constexpr bool vectorises = requires { kind.template divergence<left_out>(0, 0); };
    if constexpr (vectorises) {
      detail::run_vectorised([=] {
        for (std::size_t i = 0; i < results.size(); ++i) {
          results[i] = kind.template divergence<left_out>(ps[i], qs[i]);
        }
      });
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!vectorises || std::isnan(results[i])) results[i] = kind.divergence(ps[i], qs[i]);
    }
  });
}

}  // namespace klbandits
