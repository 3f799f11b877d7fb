// Samplers of continuous laws. A source is anything whose next() gives a random 64-bit word.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "klbandits/divergence/elementary.hpp"

namespace klbandits {

/// The top 53 bits of a word, as a number in [0, 1).
inline double to_uniform(std::uint64_t word) {
  return static_cast<double>(static_cast<std::int64_t>(word >> 11)) * 0x1p-53;
}

/// The same in (0, 1).
inline double to_open_uniform(std::uint64_t word) {
  return to_uniform(word | (std::uint64_t{1} << 11));
}

/// Uniform on [0, 1).
template <class Source>
double draw_uniform(Source& source) {
  return to_uniform(source.next());
}

/// Uniform on (0, 1), and symmetric about 1/2.
template <class Source>
KLBANDITS_INLINE double draw_open_uniform(Source& source) {
  return to_open_uniform(source.next());
}

/// Exponential with mean 1; never 0.
template <class Source>
double draw_exponential(Source& source) {
  return -std::log(draw_open_uniform(source));
}

namespace detail {

/// Layers of equal area that cover exp(-x^2 / 2) on x >= 0. Layer i is widths[i] wide, from
/// heights[i] to heights[i + 1]. The part of layer 0 beyond tail_start stands for the tail.
struct Ziggurat {
  static constexpr std::size_t layers = 256;
  static constexpr double tail_start = 3.654152885361009;
  static constexpr double tail_height = 0.0012602859304985975;
  static constexpr double area = 0.004928673233974655;

  std::array<double, layers + 1> widths{area / tail_height, tail_start};
  std::array<double, layers + 1> heights{0, tail_height};

  Ziggurat() noexcept {
    for (std::size_t layer = 2; layer < layers; ++layer) {
      heights[layer] = heights[layer - 1] + area / widths[layer - 1];
      widths[layer] = std::sqrt(-2 * std::log(heights[layer]));
    }
    heights[layers] = 1;
  }
};

inline const Ziggurat ziggurat;

/// A normal variable, given that it is above `start`.
template <class Source>
double draw_normal_tail(Source& source, double start) {
  for (;;) {
    const double excess = draw_exponential(source) / start;
    if (2 * draw_exponential(source) > excess * excess) return start + excess;
  }
}

/// The layer that a word's low 8 bits choose, and the signed point in it that its top 53 do.
struct ZigguratPoint {
  explicit ZigguratPoint(std::uint64_t word)
      : layer(static_cast<std::size_t>(word % Ziggurat::layers)),
        x((2 * to_uniform(word) - 1) * ziggurat.widths[layer]) {}

  bool is_covered() const { return std::abs(x) < ziggurat.widths[layer + 1]; }

  std::size_t layer;
  double x;
};

template <class Source>
double finish_normal(Source& source, ZigguratPoint point) {
  for (; !point.is_covered(); point = ZigguratPoint(source.next())) {
    if (point.layer == 0)
      return std::copysign(draw_normal_tail(source, Ziggurat::tail_start), point.x);
    const double bottom = ziggurat.heights[point.layer];
    const double top = ziggurat.heights[point.layer + 1];
    if (bottom + draw_uniform(source) * (top - bottom) < std::exp(-0.5 * point.x * point.x)) break;
  }
  return point.x;
}

}  // namespace detail

/// Standard normal, by the ziggurat of Marsaglia and Tsang (2000). One word in 98.5% of draws.
template <class Source>
KLBANDITS_INLINE double draw_normal(Source& source) {
  const detail::ZigguratPoint point(source.next());
  if (point.is_covered()) [[likely]] {
    return point.x;
  }
  return detail::finish_normal(source, point);
}

/// Gamma with scale 1 and a shape of at least 1, by Marsaglia and Tsang (2000).
class GammaSampler {
 public:
  explicit GammaSampler(double shape)
      : centre_(shape - 1.0 / 3), spread_(1 / std::sqrt(9 * centre_)) {}

  /// centre (1 + y)^3 for a normal y, kept with probability exp(-hazard(y)).
  template <class Source>
  KLBANDITS_INLINE double operator()(Source& source) const {
    for (;;) {
      const double y = spread_ * draw_normal(source);
      if (y <= -1) continue;
      if (keeps(y, draw_open_uniform(source))) return value(y);
    }
  }

  /// The same law from about one word, for a series of draws. They share `budget`, an exponential
  /// variable: what is left of it after a candidate has passed is exponential again.
  template <class Source>
  KLBANDITS_INLINE double operator()(Source& source, double& budget) const {
    for (;;) {
      const double y = spread_ * draw_normal(source);
      if (y <= -1) continue;
      const double ceiling = hazard_ceiling(y);
      if (budget > ceiling) [[likely]] {
        budget -= ceiling;
        return value(y);
      }
      if (std::exchange(budget, draw_exponential(source)) > hazard(y)) return value(y);
    }
  }

  // One try in steps: what a normal variable proposes, and whether a uniform one accepts that.
  double centre() const { return centre_; }
  double root(double normal) const { return 1 + spread_ * normal; }
  double candidate(double normal) const { return value(spread_ * normal); }
  bool accepts(double normal, double slack) const {
    return spread_ * normal > -1 && keeps(spread_ * normal, slack);
  }

  friend auto operator<=>(const GammaSampler&, const GammaSampler&) = default;

 private:
  double value(double y) const { return centre_ * ((1 + y) * (1 + y) * (1 + y)); }

  KLBANDITS_INLINE bool keeps(double y, double slack) const {
    return slack > hazard_ceiling(y) || -std::log1p(-slack) > hazard(y);
  }

  /// 3 centre times the integral of t^3 / (1 + t) from 0 to y.
  double hazard(double y) const {
    return -3 * centre_ * (std::log1p(y) - y + y * y * (0.5 - y / 3));
  }

  /// In that integral 1 + t >= min(1, 1 + y). This bound decides all but about 1 / (36 shape) of
  /// the candidates, so the cancellation in `hazard` does no harm at huge shapes.
  double hazard_ceiling(double y) const {
    // 1 + min(0, y), with no branch to mispredict.
    return 0.75 * centre_ * ((y * y) * (y * y)) / (1 + 0.5 * (y - std::abs(y)));
  }

  double centre_;
  double spread_;
};

/// Gamma with scale 1 and any positive shape: below 1 it is Gamma(shape + 1) U^(1 / shape).
template <class Source>
double draw_gamma(Source& source, double shape) {
  if (shape >= 1) return GammaSampler(shape)(source);
  const double larger = GammaSampler(shape + 1)(source);
  return larger * std::exp(-draw_exponential(source) / shape);
}

/// Beta(a, b), as X / (X + Y) for gamma variables X and Y.
template <class Source>
double draw_beta(Source& source, double a, double b) {
  const double x = GammaSampler(a < 1 ? a + 1 : a)(source);
  const double y = GammaSampler(b < 1 ? b + 1 : b)(source);
  const double least = std::min(a, b);
  if (least >= 1) return x / (x + y);
  // The factors U^(1 / shape) may both underflow, so only the logarithm of their ratio is formed.
  const double x_decay = a < 1 ? draw_exponential(source) * (least / a) : 0;
  const double y_decay = b < 1 ? draw_exponential(source) * (least / b) : 0;
  const double log_ratio = (y_decay - x_decay) / least;
  const double shrink = std::exp(-std::abs(log_ratio));
  return log_ratio < 0 ? x * shrink / (x * shrink + y) : x / (x + y * shrink);
}

}  // namespace klbandits
