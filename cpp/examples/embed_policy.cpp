// A service that chooses one of three banners for each visitor, and restarts halfway.
#include <array>
#include <cstddef>
#include <exception>
#include <iostream>
#include <random>

#include "klbandits/policies/kl_ucb.hpp"

namespace {

struct Banner {
  const char* name;
  unsigned clicks_per_hundred;  // unknown to the policy
};

constexpr std::array<Banner, 3> banners{{{"red", 4}, {"green", 10}, {"blue", 6}}};

void serve(klbandits::Policy& policy, std::mt19937& world, int visitors) {
  for (int visitor = 0; visitor < visitors; ++visitor) {
    // The pull stays pending until its reward comes, so other requests can be served meanwhile.
    const std::size_t arm = policy.reserve();
    const bool clicked = world() % 100 < banners[arm].clicks_per_hundred;
    policy.update(arm, clicked ? 1 : 0);
  }
}

}  // namespace

int main() try {
  std::mt19937 world(1);  // NOLINT(bugprone-random-generator-seed): the example repeats

  klbandits::KlUcb policy(banners.size());
  serve(policy, world, 10'000);
  const klbandits::State saved = policy.state();  // plain data, to store in any format

  klbandits::KlUcb restarted(banners.size());
  restarted.restore(saved);
  serve(restarted, world, 10'000);

  for (std::size_t arm = 0; arm < banners.size(); ++arm) {
    std::cout << banners[arm].name << ": " << restarted.statistics()[arm].count << " views\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
