// Earlier names of what a rule's optional members use. Rules written with them keep working.
#pragma once

#include "klbandits/policy/certificates.hpp"
#include "klbandits/statistics/arm_statistics.hpp"

namespace klbandits {

struct Moment;
struct Standing;

using Bracket = IndexBounds;

/// What a rule's `lease` returns, which is the earlier name of `certify_lead`.
struct Lease {
  double credit = 0;
  double toll = 0;
  double pulls = 0;
  bool ends_with_expiry = false;

  // NOLINTNEXTLINE(misc-explicit-constructor)
  operator LeadCertificate() const { return {credit, toll, pulls, ends_with_expiry}; }
};

/// The engine then calls `lease` in place of `certify_lead`.
template <class Rule>
concept GivesLeases = requires(Rule rule, const ArmStatistics& statistics, const Standing& standing,
                               const Moment& now) {
  rule.lease(statistics, standing, now, IndexBounds{}, Rivals{}, 1.0);
};

inline double slack_of_lease(const RewardModel& model, double scale) {
  return rounding_of_certificate(model, scale);
}

inline Lease make_lease(const RewardModel& model, double credit, double toll, double pulls) {
  const LeadCertificate certificate = make_certificate(model, credit, toll, pulls);
  return {certificate.slack, certificate.threshold, certificate.pulls};
}

}  // namespace klbandits
