find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3.0...<3.2 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core MODULE NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE klbandits::klbandits klbandits_warnings)
# Neither changes a result. They let square roots and comparisons be vectorised.
target_compile_options(_core PRIVATE
  $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-math-errno -fno-trapping-math>)
target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/numpy.h>)
# In files this large GCC uses up its inlining budget before it reaches the engine's inner loop.
# A precompiled header would bring its own optimisation settings with it.
set_source_files_properties(make_policy.cpp simulation.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200;--param=max-inline-insns-single=200>")
install(TARGETS _core LIBRARY DESTINATION .)
