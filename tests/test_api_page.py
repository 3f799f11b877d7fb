"""docs/api.md lists every public name with its signature, so that none is added by accident."""

import inspect
import time
from collections.abc import Mapping
from pathlib import Path

import pytest

import klbandits as kb
from klbandits import cli
from support.discovery import POLICIES, every_policy

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
MODULES = [kb, kb.theory, kb.replicas, kb.service, cli]
CLASSES = [kb.Policy, kb.Family, kb.Bandit, kb.Result, kb.Comparison, kb.replicas.Replica]
CLASSES += [kb.Identification, kb.service.Decider]


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare)).replace(repr(time.time), "time.time")


def is_listed(name, member):
    if inspect.isroutine(member):
        return f"`{name}{arguments(member)}`" in PAGE
    return f"`{name}`" in PAGE or f"`{name}{arguments(member)}`" in PAGE


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_exported_names(module):
    assert [name for name in module.__all__ if not is_listed(name, getattr(module, name))] == []


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_members(kind):
    names = [name for name in dir(kind) if name[0] != "_" and name not in dir(Mapping)]
    assert [name for name in names if not is_listed(name, getattr(kind, name))] == []


@every_policy
def test_the_arguments_of_a_policy(name):
    own = arguments(getattr(kb, name)).removesuffix(", **common)")[1:]
    assert any(f"`{name}`" in row and f"`{own}`" in row for row in PAGE.splitlines())


def test_a_policy_adds_no_public_member():
    members = {member for name in POLICIES for member in dir(getattr(kb, name)) if member[0] != "_"}
    assert members <= set(dir(kb.Policy))
