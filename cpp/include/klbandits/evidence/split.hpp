// Did the arms get the shares of traffic that were planned? See docs/verdict-proof.md.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <stdexcept>

#include "klbandits/errors.hpp"
#include "klbandits/interruption.hpp"
#include "klbandits/statistics/reward_model.hpp"

namespace klbandits {

/// The log evidence that visitors were not sent to the arms at random, in proportion to `shares`.
/// If they were, it ever reaches log(1 / risk) with chance at most `risk`.
inline double split_evidence(std::span<const double> counts, std::span<const double> shares) {
  if (counts.size() != shares.size()) {
    throw std::invalid_argument("counts and shares must have an entry for each arm");
  }
  for (std::size_t arm = 0; arm < counts.size(); ++arm) {
    if (!(counts[arm] >= 0 && counts[arm] <= most_rounds)) {
      refuse("counts", "from 0 to 2^53", counts[arm]);
    }
    if (!(shares[arm] >= 0)) refuse("shares", "0 or more", shares[arm]);
  }
  const double visitors = std::accumulate(counts.begin(), counts.end(), 0.0);
  const double whole = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (!(whole > 0 && whole < infinity)) refuse("the sum of shares", "finite and above 0", whole);

  // The sum of the likelihood ratios is `total` x exp(peak).
  double peak = -infinity, total = 0, ratios = 0;
  for (int power = -9; power <= 2; ++power) {
    for (const double tilt : {std::ldexp(1.0, power), -std::ldexp(1.0, power)}) {
      const double rise = std::expm1(tilt);
      for (std::size_t arm = 0; arm < counts.size(); ++arm) {
        note_work(2);
        const double log = tilt * counts[arm] - visitors * std::log1p(shares[arm] / whole * rise);
        const double lesser = std::exp(-std::abs(log - peak));
        total = log > peak ? total * lesser + 1 : total + lesser;
        peak = std::max(peak, log);
        ++ratios;
      }
    }
  }
  return peak + std::log(total / ratios);
}

}  // namespace klbandits
