"""A C++ program written against the first release compiles, and prints what it always did."""

import subprocess

from observations import HERE, RELEASES
from support.tools import compile_cpp


def test_the_program_prints_the_same(tmp_path):
    program = compile_cpp(HERE / "program.cpp", tmp_path / "program")
    lines = subprocess.check_output(program, text=True).splitlines()
    for release in RELEASES:
        assert lines == (HERE / release / "program.txt").read_text().splitlines()
