"""What importing the package loads, and the paths by which its names go."""

import inspect
import pickle
import pickletools
import subprocess
import sys
import typing

import pytest

import klbandits as kb
from klbandits import cli
from support.discovery import POLICIES

MODULES = [kb, kb.analysis, kb.theory, kb.reference, kb.replicas, kb.service, cli]
EXPORTED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("module", ["klbandits", "klbandits.service", "klbandits.replicas"])
def test_a_program_that_decides_loads_no_tables_and_no_experiments(module):
    loaded = run(f"import sys, {module}; print(*(m.__name__ for m in sys.modules.values()))")
    unwanted = ["_tables", "_bandit", "_experiments", "analysis", "theory", "reference", "cli"]
    assert not {f"klbandits.{name}" for name in unwanted}.intersection(loaded)
    assert not {"pandas", "pyarrow", "matplotlib", "csv"}.intersection(loaded)


def test_names_that_load_late_are_listed_and_imported_by_a_star():
    listed = run("import klbandits; print(*dir(klbandits))")
    assert set(listed) >= {*kb.__all__, "service", "reference"}
    assert set(run("from klbandits import *; print(*dir())")) >= set(kb.__all__)
    with pytest.raises(AttributeError, match="has no attribute 'publish'"):
        _ = kb.publish


@pytest.mark.parametrize("path", EXPORTED)
def test_an_exported_name_pickles_by_its_public_path(path):
    thing = EXPORTED[path]
    assert thing.__module__ in (path.rpartition(".")[0], "klbandits")
    assert pickle.loads(pickle.dumps(thing)) is thing


def test_objects_pickle_by_public_paths():
    bandit = kb.Bandit.from_samples([[0, 1], [0.5, 1]])
    results = kb.compare({"a": kb.KLUCB(2, drift=kb.Window(5))}, bandit, 10, runs=2)
    things = [bandit, results, results["a"].summary(), kb.IMED(2, family=kb.Gamma(2))]
    things += [kb.TopTwo(2).verdict(), kb.TopTwo(2).difference(0, 1), kb.kinf_solution([0.1], 0.5)]
    things += [kb.identify(kb.TopTwo(2), bandit, 10), kb.theory.lower_bound_terms(bandit)]
    things += [kb.crosscheck(kb.KLUCB(1), [[1]], 1), kb.theory.characteristic_time(bandit)]
    things += [kb.i_projection([0, 1], 0.2), kb.Disagreement(1, 0, 0, 1)]
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(things)) if type(word) is str}
    assert {word for word in words if word.startswith("klbandits.")} == {
        *("klbandits.theory", "klbandits.KLUCB", "klbandits.IMED", "klbandits.TopTwo")
    }


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("_result", "Result", "Result"),
        ("_experiments.replay", "Replay", "Replay"),
        ("_crosscheck", "Difference", "Disagreement"),
    ],
)
def test_an_old_name_opens_before_the_package_is_imported(module, old, new):
    pickled = f"cklbandits.{module}\n{old}\n.".encode()
    assert run(f"import pickle; print(pickle.loads({pickled!r}).__name__)") == [new]


@pytest.mark.parametrize("path", [path for path in EXPORTED if inspect.isclass(EXPORTED[path])])
def test_the_types_of_a_record_can_be_read(path):
    """Web frameworks read them in the module that the class names."""
    kind = EXPORTED[path]
    fields = getattr(kind, "_fields", None) or getattr(kind, "__dataclass_fields__", ())
    assert not fields or set(fields) <= typing.get_type_hints(kind).keys()


def test_a_policy_adds_no_public_member():
    members = {member for name in POLICIES for member in dir(getattr(kb, name)) if member[0] != "_"}
    assert members <= set(dir(kb.Policy))
