// Rejects compiler options that give wrong answers. Every header includes this, because the linker
// keeps one copy of an inline function, so one bad file could spoil the whole program.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "klbandits needs C++20: compile with -std=c++20, or /std:c++20"
#endif

// Infinite bounds, NaN checks and exact sums all rest on IEEE arithmetic.
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST)
#error \
    "klbandits cannot work with -ffast-math, -Ofast, -ffinite-math-only, -funsafe-math-optimizations or /fp:fast: compile the files that include it with -fno-fast-math, or /fp:precise"
#endif
