// An index rule as it acts on rewards of 0 and 1, for the simulator's runs in lock step.
#pragma once

#include <variant>

#include "klbandits/requirements.hpp"

namespace klbandits {

class Exploration;

/// The largest q with N d(mean, q) <= f, for the Bernoulli divergence.
struct KlFormula {};

/// mean + sqrt((weight + of_variance mean (1 - mean)) f / N) + of_range f / N.
struct RootFormula {
  double weight = 0;
  double of_variance = 0;
  double of_range = 0;
  /// Up to this N the index is the KlFormula instead. Unless it is 0, f must not depend on time.
  double last_kl_pulls = 0;
};

struct OptimisticFormula {
  std::variant<KlFormula, RootFormula> index;
  /// Gives f. The rule owns it.
  const Exploration* exploration;
};

/// -(N d(mean, best mean) + log N), for the Bernoulli divergence.
struct ImedFormula {};

/// Within the solvers' error the rule's index is this, up to a constant that all arms share.
using CoinFormula = std::variant<OptimisticFormula, ImedFormula>;

}  // namespace klbandits
