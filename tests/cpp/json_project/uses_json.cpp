// The lightest header of each library: this tests the CMake target, and is compiled twice.
#include <cstdio>
#include <klbandits/errors.hpp>
#include <nlohmann/json_fwd.hpp>

static_assert(__cplusplus >= 202002L);

int main() { std::printf("nlohmann: %d\n", NLOHMANN_JSON_VERSION_MAJOR); }
