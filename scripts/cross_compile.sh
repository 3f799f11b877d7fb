#!/usr/bin/env bash
# cross_compile.sh TARGET...: compiles the C++ core with Zig's Clang, and links and runs nothing.
# Run it through `make cross-compile`.
set -euo pipefail

flags=(-std=c++20 -Wall -Wextra -Wconversion -Werror -Icpp/include -isystem build/tools/include)
status=0
for target in "$@"; do
  echo "== $target"
  mkdir -p "build/cross/$target"
  for source in build/all_headers.cpp tests/cpp/catalogue.cpp cpp/examples/*.cpp; do
    object=build/cross/$target/$(basename "$source" .cpp).o
    python -m ziglang c++ -target "$target" "${flags[@]}" -g0 -c "$source" -o "$object" || status=1
  done
done
exit $status
