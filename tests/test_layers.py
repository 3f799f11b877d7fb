"""scripts/check_layers.py notices each kind of fault. `make lint` runs it on the library."""

import re
import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts/check_layers.py"))


def faults(language, folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return list(SCRIPT[f"{language}_faults"](folder))


@pytest.mark.parametrize(
    ("header", "included", "fault"),
    [
        ("policy/new.hpp", '"klbandits/engine/a.hpp"', "of a later layer"),
        ("policy/new.hpp", "<klbandits/engine/a.hpp>", "of a later layer"),
        ("policy/new.hpp", '"../engine/a.hpp"', "does not start with klbandits/"),
        ("evidence/new.hpp", '"klbandits/policy/a.hpp"', "of a later layer"),
        ("policies/new.hpp", "<nlohmann/json.hpp>", "only io/ may"),
        ("engine/b.hpp", '"klbandits/engine/a.hpp"', "a circle"),
        ("extras/new.hpp", "<vector>", "in no layer"),
    ],
)
def test_a_wrong_include_is_named(tmp_path, header, included, fault):
    headers = {
        "engine/a.hpp": '#include "klbandits/engine/b.hpp"',
        "policy/a.hpp": "",
        header: f"#include {included}",
    }
    (found,) = faults("cpp", tmp_path, headers)
    assert fault in found


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("import package as short", 1),
        ("from package import KLUCB", 1),
        ("def later(): from .. import KLUCB", 1),
        ("from package import _core", 0),
        ("from . import sibling", 0),
    ],
)
def test_only_the_root_may_not_be_imported(tmp_path, line, count):
    modules = {"_core.pyi": "", "part/module.py": line}
    assert len(faults("python", tmp_path / "package", modules)) == count


def test_one_header_uses_the_internals_of_pybind11():
    sources = (Path(__file__).parents[1] / "cpp/bindings").glob("*pp")
    users = [p.name for p in sources if re.search(r"\b(py|pybind11)::detail", p.read_text("utf-8"))]
    assert users == ["held_policy.hpp"]
