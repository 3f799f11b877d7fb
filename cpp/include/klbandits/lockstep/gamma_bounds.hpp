// The bounds of GammaStrata in single precision.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "klbandits/lockstep/elementary.hpp"
#include "klbandits/random/gamma_strata.hpp"

namespace klbandits::detail::lockstep {

/// The hazard of each stratum and one of its edges, rounded outwards into a single word, since it
/// is fetching them that takes the time.
class PackedStrata {
 public:
  explicit PackedStrata(bool is_upper) {
    const GammaStrata& strata = GammaStrata::instance();
    for (std::size_t i = 0; i < GammaStrata::count; ++i) {
      const double edge = std::clamp(strata.edge(is_upper ? i + 1 : i), -3.5, 3.5) / unit;
      // A whole unit to spare keeps the bound where 1 + spread edge cancels.
      const auto units = static_cast<std::int16_t>(is_upper ? edge + 2 : edge - 2);
      const std::int32_t hazard = bits_of(static_cast<float>(std::min(strata.hazard(i), 1e30)));
      words_[i] = shifted_up(shifted_down(hazard, 16) + 2, 16) + static_cast<std::uint16_t>(units);
    }
  }

  [[nodiscard]] std::int32_t operator[](GammaPrefix prefix) const {
    return words_[prefix.stratum()];
  }

  static float edge(std::int32_t word) {
    return unit * static_cast<float>(shifted_down(shifted_up(word, 16), 16));
  }
  static float hazard(std::int32_t word) { return std::bit_cast<float>(word); }

 private:
  static constexpr float unit = 0x1p-13F;

  std::array<std::int32_t, GammaStrata::count> words_{};
};

struct GammaBounds {
  /// These allow for the 28 roundings in a ratio of two bounds.
  static constexpr float lowered = 1 - 32 * rounding, raised = 1 + 32 * rounding;
  /// Of any stratum but the two that have no outer edge.
  static constexpr float widest = 0.22F;

  /// `stratum` is packed, with its upper edge or with its lower.
  GammaBounds(std::int32_t stratum, bool is_upper, GammaPrefix prefix, float centre, float spread) {
    const float root = 1 + spread * PackedStrata::edge(stratum);
    const float low = is_upper ? root - spread * widest : root;
    const float high = is_upper ? root : root + spread * widest;
    floor = centre * low * (low * low);
    ceiling = centre * high * (high * high);
    room = static_cast<float>(prefix.slack()) * centre * smaller(low, 1) -
           PackedStrata::hazard(stratum);
  }

  float floor, ceiling;
  float room;  // If positive, the first try is surely accepted, and so the bounds hold.
};

}  // namespace klbandits::detail::lockstep
