// A policy knows what it is, can be made from that, and merges with its own kind alone.
#include <array>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include "catalogue.hpp"
#include "check.hpp"

namespace testing::specs {
namespace {

using namespace klbandits;
using testing::make_from;
using testing::throws;

void is_remade_from_its_spec(const testing::Entry& entry) {
  const auto policy = entry.make(3);
  const auto remade = make_from(policy->spec(), 3, 0);
  remade->rekey(policy->state().key);
  CHECK(remade->spec() == policy->spec());
  for (int round = 0; round < 100; ++round) {
    const std::size_t arm = policy->select();
    CHECK(remade->select() == arm);
    for (Policy* each : {policy.get(), remade.get()})
      each->update(arm, (1 + round * 7 % 10) / 10.0);
  }
  for (std::size_t arm = 0; arm < 3; ++arm) {
    const Interval interval = policy->intervals(0.9)[arm];
    const double mean = policy->statistics().mean(arm);
    CHECK(interval.lower <= mean && mean <= interval.upper && interval.lower < interval.upper);
  }
}

void merge_refuses_other_settings() {
  const std::vector<testing::Entry> entries = testing::catalogue();
  const std::array<std::size_t, 2> places{0, 1};
  for (const testing::Entry& into : entries) {
    for (const testing::Entry& from : entries) {
      if (&into == &from || into.name == "improved UCB") continue;
      CHECK(throws<std::invalid_argument>([&] { into.make(2)->merge(*from.make(2), places); }));
    }
  }
}

void bad_specs_are_refused() {
  const std::vector<PolicySpec> specs{{"KLUBC"},
                                      {"KLUCB", {{"exploration", "lgo"}}},
                                      {"KLUCB", {{"exploration", ""}}},
                                      {"KLUCB", {{"exploration", "plusplus"}}},
                                      {"KLUCB", {{"horizon", 100}}},
                                      {"KLUCB", {{"ties", "last"}}},
                                      {"KLUCB", {{"bounds", 1}}},
                                      {"UCB1", {{"exploration", "log"}}},
                                      {"ImprovedUCB"},
                                      {"NPTS", {{"bins", 0}}}};
  for (const PolicySpec& spec : specs) {
    CHECK(throws<std::invalid_argument>([&] { make_from(spec, 2, 0); }));
  }
}

}  // namespace

void run_all() {
  for (const testing::Entry& entry : testing::catalogue()) {
    testing::run(entry.name, [&] { is_remade_from_its_spec(entry); });
  }
  testing::run("merge", merge_refuses_other_settings);
  testing::run("make_policy", bad_specs_are_refused);
}

}  // namespace testing::specs
