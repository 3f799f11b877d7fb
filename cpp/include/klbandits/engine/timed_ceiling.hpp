// Sets a waiting arm's ceiling and its expiry. A higher ceiling lasts longer, but needs a new look
// sooner when the leader falls.
#pragma once

#include <algorithm>
#include <cmath>

#include "klbandits/engine/ceiling_tree.hpp"
#include "klbandits/policy/certificates.hpp"

namespace klbandits {

struct TimedCeiling {
  CeilingTree::Entry entry;
  /// Under a discount, the ceiling also expires once ArmStatistics::growth passes this.
  double last_growth = infinity;
};

/// A ceiling that is at most `headroom` above the present one.
inline TimedCeiling timed_ceiling(const IndexBounds& bounds, double headroom, double drive) {
  if (bounds.slope == 0) return {{bounds.ceiling, drive + bounds.reach}};
  const double rise = headroom / bounds.slope;
  if (!(rise > 0 && rise < infinity)) return {{bounds.ceiling, drive}};
  const double expiry = drive + std::min(rise, bounds.reach);
  return {{bounds.ceiling + bounds.slope * (expiry - drive), expiry}};
}

/// The same for a rule that fades as its drive rises. The expiry is of drive x growth.
inline TimedCeiling timed_ceiling_in_scaled_drive(IndexBounds bounds, double headroom, double drive,
                                                  double growth) {
  bounds.slope /= growth;
  bounds.reach *= growth;
  return timed_ceiling(bounds, headroom, drive * growth);
}

/// The same for any other rule that FollowsFading. The discount gets 3/4 of the headroom.
inline TimedCeiling timed_ceiling_under_discount(const IndexBounds& bounds, double headroom,
                                                 double drive, double fading_slope, double growth) {
  if (bounds.reach < infinity) headroom = std::min(headroom, bounds.slope * bounds.reach);
  if (!(headroom > 0 && headroom < infinity && fading_slope < infinity)) {
    return {{bounds.ceiling, drive}, growth};
  }
  const double fading = std::min(1.0, 0.75 * headroom / fading_slope);
  const double rise = 0.25 * headroom / (bounds.slope * (1 + fading));
  // On a steep line, an expiry that is rounded up would pass the ceiling.
  return {{bounds.ceiling + headroom, std::nextafter(drive + rise, drive)}, growth * (1 + fading)};
}

}  // namespace klbandits
