"""A C++ program from the first release, once upgraded, prints what it always did."""

import subprocess

from observations import HERE, RELEASES
from support.tools import compile_cpp


def repeatable(text):
    """Of a policy that draws and has no seed, only the name and t."""
    unseeded = ("KlMs:", "Npts:", "Med:")
    return [line.split()[: 2 if line.startswith(unseeded) else None] for line in text.splitlines()]


def test_the_program_prints_the_same(tmp_path):
    program = compile_cpp(HERE / "program.cpp", tmp_path / "program")
    lines = repeatable(subprocess.check_output(program, text=True))
    for release in RELEASES:
        assert lines == repeatable((HERE / release / "program.txt").read_text())
