// Keys for unseeded policies: different for each, and changed in the child of a fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "klbandits/random/philox.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace klbandits::detail {

/// 0 until it is drawn, and again in the child of a fork.
inline std::atomic<std::uint64_t> known_process_word = 0;

/// A random word that stands for this process. It is never 0.
inline std::uint64_t process_word() {
  std::uint64_t word = known_process_word;
  if (word != 0) return word;
#ifndef _WIN32
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { known_process_word = 0; });
#endif
  std::random_device device;
  const std::uint64_t drawn = std::uniform_int_distribution<std::uint64_t>(1)(device);
  return known_process_word.compare_exchange_strong(word, drawn) ? drawn : word;
}

/// Derives this process's key from an inherited one.
inline Key in_this_process(Key key) {
  const Block words = philox({key[0], key[1], 0, purpose::process_keys}, {process_word(), 0});
  return {words[0], words[1]};
}

inline Key fresh_key() {
  static std::atomic<std::uint64_t> keys_so_far = 0;
  return in_this_process({keys_so_far++, 0});
}

}  // namespace klbandits::detail
