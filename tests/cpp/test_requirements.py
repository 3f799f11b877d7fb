"""Options under which the headers would give wrong answers stop the compiler, by name."""

import re
import subprocess
from pathlib import Path

import pytest

import klbandits

HEADERS = Path(klbandits.get_include()) / "klbandits"


def complaints(*flags):
    words = ["c++", "-std=c++20", *flags, "-fsyntax-only", "-x", "c++", "-I", HEADERS.parent, "-"]
    text = "#include <klbandits/double_double.hpp>"
    return subprocess.run(words, input=text, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["-ffast-math"], "-ffast-math"),
        (["-Ofast"], "-Ofast"),
        (["-ffinite-math-only"], "-ffinite-math-only"),
        (["-ffast-math", "-fno-finite-math-only"], "-ffast-math"),
        (["-D_M_FP_FAST"], "/fp:fast"),
        (["-std=c++17"], "C++20"),
    ],
)
def test_an_option_that_cannot_work_is_named(flags, word):
    assert re.search(f"error: .*klbandits .*{re.escape(word)}", complaints(*flags))


def test_harmless_options_and_the_advice_compile():
    assert not complaints("-fno-math-errno", "-fno-trapping-math")
    assert not complaints("-ffast-math", "-fno-fast-math")


def test_every_header_leads_to_the_check():
    """The includes have no circle, so they end at the headers that include none of ours."""
    ends = [h.name for h in HEADERS.rglob("*.hpp") if '#include "klbandits/' not in h.read_text()]
    assert ends == ["requirements.hpp"]
