// One registration for each randomised policy.
#include "klbandits/policies/divergence_sampling.hpp"
#include "klbandits/policies/npts.hpp"
#include "klbandits/policies/thompson.hpp"
#include "policy_kinds.hpp"

namespace klbandits::bindings {

void register_randomised_policies() {
  PolicyKinds& kinds = policy_kinds();
  kinds["Thompson"] = [](const Settings& s) {
    return s.make<Thompson>(s.family(), s.optional_bounds());
  };
  kinds["NPTS"] = [](const Settings& s) { return s.make<Npts>(s.bounds(), s.bins()); };
  kinds["KLMS"] = [](const Settings& s) { return s.make<KlMs>(s.family(), s.optional_bounds()); };
  kinds["MED"] = [](const Settings& s) { return s.make<Med>(s.bounds(), s.bins()); };
}

}  // namespace klbandits::bindings
