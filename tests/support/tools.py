"""What the tests need besides Python packages: that in build/tools, or else the system's."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import klbandits

TOOLS = Path(__file__).parents[2] / "build/tools"
HOW = "`make build/tools` installs it, without root"


def redis_server():
    path = os.pathsep.join([str(TOOLS / "bin"), *os.get_exec_path()])
    program = shutil.which("redis-server", path=path) or shutil.which("valkey-server")
    return program or pytest.fail(f"redis-server is missing: {HOW}", pytrace=False)


def nlohmann_include():
    """The directory that holds nlohmann/json.hpp. Its parent is a CMake prefix."""
    for prefix in [TOOLS, *map(Path, ["/usr/local", "/opt/homebrew", "/usr"])]:
        if (prefix / "include/nlohmann/json.hpp").is_file():
            return prefix / "include"
    pytest.fail(f"nlohmann/json is missing: {HOW}", pytrace=False)


def compile_cpp(source, program, *flags):
    """Compile against the package's headers as docs/cpp.md says, unoptimised, which is quickest."""
    required = ["-std=c++20", "-ffp-contract=off", "-pthread", "-I", klbandits.get_include()]
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, *required, source, *flags, "-o", program], check=True)
    return program
