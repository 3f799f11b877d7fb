// One registration for each deterministic policy.
#include "klbandits/policies/dmed.hpp"
#include "klbandits/policies/empirical_kl_ucb.hpp"
#include "klbandits/policies/imed.hpp"
#include "klbandits/policies/improved_ucb.hpp"
#include "klbandits/policies/kl_ucb.hpp"
#include "klbandits/policies/kl_ucb_switch.hpp"
#include "klbandits/policies/ucb.hpp"
#include "policy_kinds.hpp"

namespace klbandits::bindings {

void register_index_policies() {
  PolicyKinds& kinds = policy_kinds();
  kinds["KLUCB"] = [](const Settings& s) {
    return s.make<KlUcb>(KlUcbRule(s.family(), s.optional_bounds(), s.exploration()));
  };
  kinds["EmpiricalKLUCB"] = [](const Settings& s) {
    return s.make<EmpiricalKlUcb>(EmpiricalKlUcbRule(s.bounds(), s.exploration(), s.bins()));
  };
  kinds["UCB"] = [](const Settings& s) {
    return s.make<Ucb>(UcbRule(s.bounds(), s.exploration()));
  };
  kinds["UCB1"] = [](const Settings& s) { return s.make<Ucb>(UcbRule::ucb1(s.bounds())); };
  kinds["MOSS"] = [](const Settings& s) {
    return s.make<Ucb>(UcbRule::moss(s.bounds(), s.optional_horizon()));
  };
  kinds["UCBV"] = [](const Settings& s) {
    return s.make<UcbVariance>(UcbVarianceRule(s.bounds()));
  };
  kinds["KLUCBSwitch"] = [](const Settings& s) {
    return s.make<KlUcbSwitch>(KlUcbSwitchRule(s.horizon(), s.bounds(), s.bins()));
  };
  kinds["IMED"] = [](const Settings& s) {
    return s.make<Imed>(ImedRule(FamilyDistance(s.family(), s.optional_bounds())));
  };
  kinds["EmpiricalIMED"] = [](const Settings& s) {
    return s.make<EmpiricalImed>(ImedRule(EmpiricalDistance(s.bounds(), s.bins())));
  };
  kinds["DMED"] = [](const Settings& s) {
    return s.make<Dmed>(FamilyDistance(s.family(), s.optional_bounds()));
  };
  kinds["EmpiricalDMED"] = [](const Settings& s) {
    return s.make<EmpiricalDmed>(EmpiricalDistance(s.bounds(), s.bins()));
  };
  kinds["ImprovedUCB"] = [](const Settings& s) {
    return s.make<ImprovedUcb>(s.horizon(), s.bounds());
  };
}

}  // namespace klbandits::bindings
