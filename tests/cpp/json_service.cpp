// A C++ service for test_json.py. For each line of saved state it prints one line: the state after
// some rounds, or why it was refused. With the argument "load" it plays no round, with "new"
// it prints policies of its own, and with "labels" what becomes of the labels when arms come and
// go.
#include <cstddef>
#include <iostream>
#include <klbandits/io/json.hpp>
#include <stdexcept>
#include <string>

namespace kb = klbandits;

namespace {

void serve(kb::Policy& policy) {
  for (int round = 0; round < 30; ++round) {
    const std::size_t arm = policy.reserve();
    if (round % 7 != 0) policy.update(arm, (round % 5 + static_cast<int>(arm % 4)) / 7.0);
  }
}

void print_own_policies() {
  kb::KlUcb direct(3, kb::KlUcbRule(kb::Poisson{}, {}, kb::Exploration::plusplus(500)),
                   {.seed = 0});
  const auto made = kb::make_policy({"EmpiricalIMED", {{"bins", 4}, {"ties", "random"}}}, 3, 7);
  serve(direct);
  serve(*made);
  std::cout << kb::to_json(direct) << '\n' << kb::to_json(*made, {"grün", 7, "7"}) << '\n';
}

void print_changes_of_arms(const std::string& text) {
  auto [policy, arms] = kb::from_json(text);
  policy->remove_arm(0);
  std::cout << kb::to_json(*policy, arms) << '\n';
  policy->add_arm();
  std::cout << kb::to_json(*policy, arms) << '\n';
  arms.erase(arms.begin());
  arms.emplace_back("by hand");
  std::cout << kb::to_json(*policy, arms) << '\n';
  policy->add_arm("pink");
  std::cout << kb::to_json(*policy) << '\n';
  policy->add_arm("pink");
}

}  // namespace

int main(int arguments, char** words) {
  const std::string task = arguments > 1 ? words[1] : "";
  if (task == "new") print_own_policies();
  for (std::string line; std::getline(std::cin, line);) {
    try {
      if (task == "labels") print_changes_of_arms(line);
      const auto [policy, arms] = kb::from_json(line);
      if (task != "load") serve(*policy);
      std::cout << kb::to_json(*policy, arms) << '\n';
    } catch (const std::invalid_argument& error) {
      std::cout << "refused: " << error.what() << '\n';
    }
  }
}
