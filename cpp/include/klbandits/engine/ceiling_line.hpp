// An arm's IndexBounds at some drive, and so its ceiling at others.
#pragma once

#include "klbandits/divergence/elementary.hpp"

namespace klbandits::detail {

struct CeilingLine {
  double floor = 0;
  double ceiling = 0;
  double slope = 0;
  double drive = 0;
  double expiry = -infinity;

  [[nodiscard]] bool is_valid(double now) const { return now <= expiry; }
  [[nodiscard]] double at(double now) const {
    return larger(ceiling + slope * (now - drive), ceiling);
  }
};

}  // namespace klbandits::detail
