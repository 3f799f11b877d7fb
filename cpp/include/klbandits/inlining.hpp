// Tells the compiler what to inline or unroll, where that decides the speed.
#pragma once

#include "klbandits/requirements.hpp"

// A call inside a loop blocks vectorisation, and an inlined rare path wastes registers.
#if defined(__GNUC__)
#define KLBANDITS_INLINE [[gnu::always_inline]] inline
#define KLBANDITS_OUTLINE [[gnu::noinline]]
#define KLBANDITS_FLATTEN [[gnu::flatten]]
#define KLBANDITS_UNROLL _Pragma("GCC unroll 16")
#else
#define KLBANDITS_INLINE inline
#define KLBANDITS_OUTLINE
#define KLBANDITS_FLATTEN
#define KLBANDITS_UNROLL
#endif

// Before a loop whose iterations share no memory, and which must stay a loop to be vectorised.
// Clang needs no hint, and would warn of each one that it cannot follow.
#if defined(__GNUC__) && !defined(__clang__)
#define KLBANDITS_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#else
#define KLBANDITS_INDEPENDENT
#endif
