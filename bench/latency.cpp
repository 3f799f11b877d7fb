// Times each select and update of Bernoulli kl-UCB, with no Python, and counts the policy's heap.
//
// Usage: latency ARMS HEAD_START ROUNDS. The means run from 0.01 to 0.1, and each arm has
// HEAD_START rewards before the clock starts. Prints the median, 99th and 99.9th percentile and
// worst round in seconds (one reading of the clock included), then the peak bytes per arm.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <klbandits/policies/kl_ucb.hpp>
#include <new>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr std::size_t header_bytes = alignof(std::max_align_t);  // Holds the size of a block.
std::size_t live_bytes = 0;
std::size_t peak_bytes = 0;

}  // namespace

void* operator new(std::size_t size) {
  auto* block = static_cast<char*>(std::malloc(header_bytes + size));
  if (block == nullptr) throw std::bad_alloc();
  std::memcpy(block, &size, sizeof size);
  live_bytes += size;
  peak_bytes = std::max(peak_bytes, live_bytes);
  return block + header_bytes;
}

// Inlined, GCC would take the header for an access outside the caller's array.
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  char* block = static_cast<char*>(memory) - header_bytes;
  std::size_t size = 0;
  std::memcpy(&size, block, sizeof size);
  live_bytes -= size;
  std::free(block);
}

void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

int main(int count, char** words) {
  if (count != 4) {
    std::fputs("usage: latency ARMS HEAD_START ROUNDS\n", stderr);
    return 2;
  }
  const std::size_t arms = std::max(std::stoull(words[1]), 2ULL);
  const int head_start = std::stoi(words[2]);
  std::vector<double> seconds(std::max(std::stoull(words[3]), 1ULL));
  const auto mean = [arms](std::size_t arm) {
    return 0.01 + 0.09 * static_cast<double>(arm) / static_cast<double>(arms - 1);
  };
  std::mt19937_64 generator(0);
  std::uniform_real_distribution<double> uniform;

  const std::size_t bytes_before = peak_bytes = live_bytes;
  klbandits::KlUcb policy(arms);
  for (std::size_t arm = 0; arm < arms; ++arm) {
    const int wins = std::binomial_distribution(head_start, mean(arm))(generator);
    policy.update(arm, 1.0, wins);
    policy.update(arm, 0.0, head_start - wins);
  }
  policy.select();  // The first decision solves every arm.
  for (double& elapsed : seconds) {
    const double draw = uniform(generator);
    const auto start = std::chrono::steady_clock::now();
    const std::size_t arm = policy.select();
    policy.update(arm, draw < mean(arm) ? 1.0 : 0.0);
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::ranges::sort(seconds);
  const auto last = static_cast<double>(seconds.size() - 1);
  for (const double level : {0.5, 0.99, 0.999, 1.0}) {
    std::printf("%g ", seconds[static_cast<std::size_t>(level * last)]);
  }
  std::printf("%g\n", static_cast<double>(peak_bytes - bytes_before) / static_cast<double>(arms));
}
