"""A C++ program from the first release, once upgraded, prints what it always did."""

import subprocess

from observations import HERE, RELEASES
from support.tools import compile_cpp


def repeatable(text):
    """Only the name and t, of a policy that has no seed or has changed its sampler."""
    drawing = ("KlMs:", "Npts:", "Med:", "Thompson:")
    return [line.split()[: 2 if line.startswith(drawing) else None] for line in text.splitlines()]


def test_the_program_prints_the_same(tmp_path):
    program = compile_cpp(HERE / "program.cpp", tmp_path / "program")
    lines = repeatable(subprocess.check_output(program, text=True))
    for release in RELEASES:
        assert lines == repeatable((HERE / release / "program.txt").read_text())
