"""Every C++ block is a whole program, which compiles against the package's headers and runs."""

import subprocess

import pytest

from support.pages import PAGES, code_blocks
from support.tools import compile_cpp, nlohmann_include

BLOCKS = [
    pytest.param(block.text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(code_blocks(page, "cpp"), start=1)
]


def compile_and_run(text, folder):
    source = folder / "example.cpp"
    source.write_text(text, encoding="utf-8")
    program = compile_cpp(source, folder / "example", "-O0", "-idirafter", nlohmann_include())
    return subprocess.run([program], cwd=folder, timeout=120).returncode


@pytest.mark.parametrize("text", BLOCKS)
def test_program_runs(text, tmp_path):
    assert compile_and_run(text, tmp_path) == 0


def test_broken_programs_are_found(tmp_path):
    assert compile_and_run("int main() { return 3; }", tmp_path) == 3
    with pytest.raises(subprocess.CalledProcessError):
        compile_and_run("int fragment = 0;", tmp_path)
