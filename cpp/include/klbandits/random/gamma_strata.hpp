// Gamma draws that their first 32 bits bound, so that few need to be finished.
//
// A try of Marsaglia and Tsang's method takes a normal variable and a uniform one. Its prefix
// chooses one of 1,024 equally likely strata of the first, and gives the top bits of the second.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "klbandits/random/continuous.hpp"

namespace klbandits::detail {

struct GammaPrefix {
  static constexpr std::uint32_t slacks = 1U << 22;

  std::uint32_t bits;

  [[nodiscard]] std::size_t stratum() const { return bits / slacks; }
  [[nodiscard]] std::int32_t slack() const { return static_cast<std::int32_t>(bits % slacks); }
};

struct DrawBounds {
  double floor;
  double ceiling;
};

class GammaStrata {
 public:
  static constexpr std::size_t count = 1024;

  static const GammaStrata& instance() {
    static const GammaStrata strata;
    return strata;
  }

  /// The lower edge of a stratum of the normal variable.
  [[nodiscard]] double edge(std::size_t stratum) const { return edges_[stratum]; }
  /// Its largest z^4 / 108, in the units of a prefix's slack. A try has a hazard of at most that
  /// over centre min(1, root), and is accepted if the slack is above this.
  [[nodiscard]] double hazard(std::size_t stratum) const { return hazards_[stratum]; }

  /// Whether the first candidate is accepted, wherever it lies in its stratum. The next two then
  /// bound the draw.
  [[nodiscard]] bool is_accepted(const GammaSampler& gamma, GammaPrefix prefix) const {
    const double root = smaller(gamma.root(edges_[prefix.stratum()]), 1);
    return prefix.slack() * gamma.centre() * root > hazards_[prefix.stratum()];
  }
  [[nodiscard]] double floor(const GammaSampler& gamma, GammaPrefix prefix) const {
    return gamma.candidate(edges_[prefix.stratum()]);
  }
  [[nodiscard]] double ceiling(const GammaSampler& gamma, GammaPrefix prefix) const {
    return gamma.candidate(edges_[prefix.stratum() + 1]);
  }

  /// Bounds on `draw`. make_rest() gives its source, and is seldom called.
  template <class MakeRest>
  KLBANDITS_INLINE DrawBounds bounds(const GammaSampler& gamma, GammaPrefix prefix,
                                     MakeRest make_rest) const {
    const DrawBounds first{floor(gamma, prefix), ceiling(gamma, prefix)};
    if (is_accepted(gamma, prefix)) [[likely]]
      return first;
    const GammaPrefix next{static_cast<std::uint32_t>(make_rest().next())};
    if (is_accepted(gamma, next) && first.floor > 0 && first.ceiling < infinity) {
      return {smaller(first.floor, floor(gamma, next)),
              larger(first.ceiling, ceiling(gamma, next))};
    }
    const double value = draw(gamma, prefix, make_rest());
    return {value, value};
  }

  /// The whole draw, which has the sampler's law. Each try starts with the next one's prefix.
  template <class Source>
  KLBANDITS_OUTLINE double draw(const GammaSampler& gamma, GammaPrefix prefix, Source rest) const {
    for (;;) {
      const GammaPrefix next{static_cast<std::uint32_t>(rest.next())};
      const double normal = draw_within(prefix.stratum(), rest);
      const double slack = (prefix.slack() + draw_open_uniform(rest)) / GammaPrefix::slacks;
      if (gamma.accepts(normal, slack)) return gamma.candidate(normal);
      prefix = next;
    }
  }

 private:
  GammaStrata() {
    for (std::size_t i = count / 2 + 1; i < count; ++i) {
      const double above = static_cast<double>(count - i) / count;
      double edge = edges_[i - 1];
      for (double step = 1; std::abs(step) > 1e-9; edge += step) {  // Newton's method
        const double density = std::exp(-edge * edge / 2) / std::sqrt(2 * std::numbers::pi);
        step = (std::erfc(edge / std::numbers::sqrt2) / 2 - above) / density;
      }
      edges_[count - i] = -(edges_[i] = edge);
    }
    edges_.front() = -(edges_.back() = infinity);

    for (std::size_t i = 0; i < count; ++i) {
      const double outer = edges_[i < count / 2 ? i : i + 1];
      hazards_[i] = (outer * outer) * (outer * outer) / 108 * GammaPrefix::slacks;
    }
  }

  /// By rejection, from the edge that is nearer to 0.
  template <class Source>
  double draw_within(std::size_t stratum, Source& source) const {
    const bool is_negative = stratum < count / 2;
    const double inner = edges_[stratum + (is_negative ? 1 : 0)];
    const double outer = edges_[stratum + (is_negative ? 0 : 1)];
    if (std::isinf(outer)) return std::copysign(draw_normal_tail(source, std::abs(inner)), outer);
    for (;;) {
      const double z = inner + draw_uniform(source) * (outer - inner);
      const double fall = (z * z - inner * inner) / 2;
      const double slack = draw_open_uniform(source);
      if (slack > fall || -std::log1p(-slack) > fall) return z;
    }
  }

  std::array<double, count + 1> edges_{};
  std::array<double, count> hazards_{};
};

}  // namespace klbandits::detail
