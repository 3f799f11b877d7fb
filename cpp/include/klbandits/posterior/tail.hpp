// The part of a posterior that lies far above its mode, under an envelope for rejection sampling.
#pragma once

#include <algorithm>
#include <cmath>

#include "klbandits/random/continuous.hpp"

namespace klbandits {

/// Beyond `start`, a log-concave density is below the exponential that continues a chord which ends
/// there. The posterior is one of posterior.hpp, and all lengths are on its axis.
class TailEnvelope {
 public:
  template <class Posterior>
  TailEnvelope(const Posterior& posterior, double start) : offset_(start - posterior.mode()) {
    if (!(offset_ > 0 && offset_ < detail::infinity)) return;
    const double chord = std::min(offset_, posterior.spread()) / 4;
    log_fall_ = posterior.log_fall(offset_);
    rate_ = (posterior.log_fall(offset_ - chord) - log_fall_) / chord * (1 - 1e-6);
    if (rate_ > 0) mass_ = std::min(1.0, std::exp(posterior.log_peak() + log_fall_) / rate_);
  }

  /// At least the posterior's mass beyond `start`. It is 1 where there is no envelope.
  [[nodiscard]] double mass() const { return mass_; }

  /// Conditional on an event of chance mass(): a point of the tail, or -infinity for a draw below
  /// it. Unconditionally, each point of the tail then has exactly its density.
  template <class Posterior, class Source>
  double draw(const Posterior& posterior, Source& source) const {
    const double excess = draw_exponential(source);
    const double offset = offset_ + excess / rate_;
    const double shortfall = (log_fall_ - excess) - posterior.log_fall(offset);
    return draw_exponential(source) > shortfall ? posterior.mode() + offset : -detail::infinity;
  }

 private:
  double offset_;
  double log_fall_ = 0;
  double rate_ = 0;
  double mass_ = 1;
};

}  // namespace klbandits
