"""At a stated limit a call works; past it, the refusal is clear and comes before the work."""

import itertools
import json

import numpy as np
import pytest

import klbandits as kb
from klbandits._state import saving
from support.discovery import both_libraries, every_policy, make, state_of


@both_libraries
@pytest.mark.parametrize("count", [2**53 + 1, np.int64(2**53 + 1), 2**53 + 2, 10**400])
def test_a_count_past_2_to_the_53_is_refused(lib, count):
    policy = lib.KLUCB(2)
    for call in (lambda: policy.update(0, 1, count), lambda: policy.allocate(count)):
        with pytest.raises(ValueError, match=r"count|n must"):
            call()
    policy.update(0, 1, 2**53)
    assert policy.t == 2**53


@pytest.mark.parametrize("arms", [range(10**7 + 1), range(10**10), range(10**18)])
def test_too_many_arms_are_refused_unread(arms):
    for call in (kb.KLUCB, kb.KLUCB(2).select, lambda arms: kb.KLUCB(2).update_many(arms, [1])):
        with pytest.raises(ValueError, match="length of at most 10000000"):
            call(arms)


def test_endless_arms_are_refused():
    with pytest.raises(ValueError, match="length of at most 10000000"):
        kb.KLUCB(itertools.repeat(0))


def test_an_oversized_state_is_refused_before_it_is_spelled_out(monkeypatch):
    policy = kb.EmpiricalKLUCB(2)
    policy.update_many([0, 1] * 10_000, np.random.default_rng(1).random(20_000))
    size = len(policy.to_json())
    monkeypatch.setattr(saving, "LARGEST_STATE_BYTES", size)
    assert len(policy.to_json()) == size
    monkeypatch.setattr(saving, "LARGEST_STATE_BYTES", int(size / 1.1))
    monkeypatch.setattr(saving, "describe", None)
    with pytest.raises(ValueError, match="too large: about"):
        policy.to_json()


@both_libraries
@every_policy
@pytest.mark.parametrize("keyword", ["tie", "kind", "options"])
def test_an_unknown_keyword_is_named(lib, name, keyword):
    with pytest.raises(TypeError, match=f"{name}.*'{keyword}'"):
        make(name, 2, lib, **{keyword: 1})


@both_libraries
def test_another_policys_option_is_refused(lib):
    with pytest.raises(TypeError, match="'bins'"):
        lib.KLUCB(2, bins=4)


@both_libraries
def test_a_missing_option_has_its_default(lib):
    policy = lib.KLUCB(2, seed=1)
    document = json.loads(policy.to_json())
    loaded = lib.from_json(json.dumps({**document, "options": {}}))
    assert (loaded._options, state_of(loaded)) == (policy._options, state_of(policy))
