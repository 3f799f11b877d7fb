#include "catalogue.hpp"

#include "klbandits/klbandits.hpp"

namespace testing {
namespace {

using namespace klbandits;

template <class Kind, class... Settings>
Entry entry(const char* name, bool follows_indices, Settings... settings) {
  return {name, follows_indices,
          [=](std::size_t arms) { return std::make_unique<Kind>(arms, settings...); }};
}

}  // namespace

std::unique_ptr<Policy> make_from(const PolicySpec& spec, std::size_t arms, std::uint64_t seed) {
  return make_policy(spec, arms, seed);
}

std::vector<Entry> catalogue() {
  constexpr double horizon = 2000;
  constexpr std::size_t bins = 8;
  const Bounds unit;
  const PolicyOptions shuffled{.ties = Ties::random, .seed = 5};
  return {
      entry<KlUcb>("kl-UCB", true),
      entry<KlUcb>("kl-UCB, shuffled ties", true, KlUcbRule(), shuffled),
      entry<KlUcb>("kl-UCB+", true, KlUcbRule({}, unit, Exploration::plus())),
      entry<KlUcb>("kl-UCB++", true, KlUcbRule({}, unit, Exploration::plusplus(horizon))),
      entry<KlUcb>("Poisson kl-UCB", true, KlUcbRule(Poisson{}, {}, Exploration::loglog())),
      entry<KlUcb>("Gaussian kl-UCB", true, KlUcbRule(Gaussian{0.25})),
      entry<KlUcb>("exponential kl-UCB", true, KlUcbRule(Exponential{})),
      entry<EmpiricalKlUcb>("empirical KL-UCB", true),
      entry<EmpiricalKlUcb>("binned KL-UCB", true,
                            EmpiricalKlUcbRule(unit, Exploration::log(), bins)),
      entry<Ucb>("UCB", true),
      entry<Ucb>("UCB1, shuffled ties", true, UcbRule::ucb1(), shuffled),
      entry<Ucb>("timid UCB", true,
                 UcbRule(unit, Exploration::custom([](double /*t*/) { return 0.01; }))),
      entry<Ucb>("MOSS", true, UcbRule::moss()),
      entry<UcbVariance>("UCB-V", true),
      entry<KlUcbSwitch>("KL-UCB-switch", true, KlUcbSwitchRule(horizon)),
      entry<Imed>("IMED", true),
      entry<EmpiricalImed>("empirical IMED", true),
      entry<Dmed>("DMED", false),
      entry<EmpiricalDmed>("empirical DMED", false),
      entry<ImprovedUcb>("improved UCB", false, horizon),
      entry<Thompson>("Thompson", false),
      entry<Thompson>("Gaussian Thompson", false, Family(Gaussian{})),
      entry<Npts>("NPTS", false),
      entry<KlMs>("KLMS", false),
      entry<Med>("MED", false),
      entry<TopTwo>("top two", false),
      entry<EmpiricalTopTwo>("empirical top two", false),
      entry<RoundRobin>("round robin", false),
      entry<KlUcb>("minimising kl-UCB", false, KlUcbRule(Exponential{}),
                   PolicyOptions{.direction = Direction::minimize}),
  };
}

}  // namespace testing
