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
