// Runs a loop with the widest vector instructions that the processor has, from one portable build.
//
// The loop is compiled once for each instruction set. It fixes the order of its own operations, so
// all of them give the same bits. Where there is no choice (aarch64, whose baseline has NEON;
// macOS; Windows) only the baseline is compiled.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "klbandits/inlining.hpp"

#if defined(__x86_64__) && defined(__GNUC__) && defined(__linux__)
#define KLBANDITS_X86_VARIANTS
#endif

namespace klbandits::detail {

enum class InstructionSet { baseline, avx2, avx512 };

inline InstructionSet widest_instruction_set() noexcept {
#ifdef KLBANDITS_X86_VARIANTS
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

/// The set in use. Only tests change it, and never to one above the widest.
inline std::atomic<InstructionSet> instruction_set{widest_instruction_set()};

#ifdef KLBANDITS_X86_VARIANTS
inline bool has_avx2() {
  return instruction_set.load(std::memory_order_relaxed) >= InstructionSet::avx2;
}

template <class Loop>
[[gnu::target("avx512f,avx512dq"), gnu::flatten]] auto run_with_avx512(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto run_with_avx2(Loop loop) {
  return loop();
}
#endif

template <class Loop>
KLBANDITS_FLATTEN auto run_with_baseline(Loop loop) {
  return loop();
}

template <class Loop>
auto run_vectorised(Loop loop) {
#ifdef KLBANDITS_X86_VARIANTS
  const InstructionSet set = instruction_set.load(std::memory_order_relaxed);
  if (set == InstructionSet::avx512) return run_with_avx512(loop);
  if (set == InstructionSet::avx2) return run_with_avx2(loop);
#endif
  return run_with_baseline(loop);
}

/// term(0), term(1) and so on, with vector instructions.
template <std::size_t Size, class Term>
std::array<double, Size> tabulate(const Term& term) {
  return run_vectorised([term] {
    std::array<double, Size> terms;
    for (std::size_t i = 0; i < Size; ++i) terms[i] = term(i);
    return terms;
  });
}

}  // namespace klbandits::detail
