"""A document that is not a saved policy is refused with a ValueError that says why."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest

import klbandits as kb
from fuzz_load import fuzz
from klbandits import reference
from klbandits._state import saving


def saved(**changes):
    policy = kb.EmpiricalKLUCB(["a", "b"], seed=1)
    policy.update_many(["a", "a", "b"], [0.25, 0.75, 1.0])
    document = json.loads(policy.to_json())
    options = {**document["options"], **changes.pop("with_options", {})}
    return json.dumps({**document, "options": options, **changes})


def laws(values, heads):
    first = {"values": values, "heads": heads, "tails": [0] * len(heads)}
    return [first, {"values": [1], "heads": [1], "tails": [0]}]


@pytest.mark.parametrize("library", [kb, reference])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2, "unheard of": 1}, "format 2 is newer"),
        ({"format": "1"}, "format must be"),
        ({"format": True}, "format must be"),
        ({"type": "KLUCB"}, "type must be"),
        ({"type": "klbandits.Bandit"}, "type must be .*EmpiricalKLUCB"),
        ({"type": "klbandits.UCB"}, "bins"),
        ({"extra": 1}, "'extra' does not belong"),
        ({"options": []}, "options must be an object"),
        ({"with_options": {"seed": 1}}, "'seed' does not belong"),
        ({"with_options": {"exploration": "os.system"}}, "exploration"),
        ({"with_options": {"bounds": [1, 0]}}, "bounds"),
        ({"with_options": {"bins": 10**18}}, "bins"),
        ({"with_options": {"family": {"name": "Cauchy"}}}, "Cauchy"),
        ({"with_options": {"family": {"name": "Gamma"}}}, "shape"),
        ({"arms": 10**12}, "arms must be a list"),
        ({"arms": []}, "arm"),
        ({"arms": ["a", "a"]}, "'a'"),
        ({"arms": ["a", True]}, "arms must be text or whole numbers"),
        ({"arms": ["a", 1.5]}, "arms must be text or whole numbers"),
        ({"arms": ["a", "b", "c"]}, "counts|arms"),
        ({"t": -1}, "t must"),
        ({"t": 2}, "t must"),
        ({"t": "3"}, "t must be numeric"),
        ({"t": 10**400}, "t must be finite"),
        ({"t": float("nan")}, "NaN is not a JSON number"),
        ({"counts": [2, -1]}, "count"),
        ({"counts": [2, None]}, "counts must be numeric"),
        ({"pending": [0, -1]}, "pending"),
        ({"pending": [0, 0.5]}, "pending"),
        ({"pending": [0, 2**63]}, "pending"),
        ({"sums": {"heads": [3, 1], "tails": [0, 0]}}, "sum"),
        ({"sums": {"heads": [0.5, 1], "tails": [0, 0]}}, "sum"),
        ({"sums": {"heads": [1, 1], "tails": [0]}}, "lengths of the lists in sums"),
        ({"squares": {"heads": [1, 1], "tails": [0, 0]}}, "squares"),
        ({"laws": []}, "law"),
        ({"laws": laws([0.75, 0.25], [1, 1])}, "law"),
        ({"laws": laws([0.25, 0.75], [1, 2])}, "law"),
        ({"laws": laws([-0.5, 1.5], [1, 1])}, "-0.5|law"),
        ({"key": ["1"]}, "key must be two words"),
        ({"key": [1, 0]}, "key must be the digits"),
        ({"position": str(2**64)}, "position must be"),
        ({"schedule": [1]}, "schedule"),
    ],
    ids=str,
)
def test_a_wrong_field_is_named(library, changes, cause):
    assert library.from_json(saved()).t == 3
    with pytest.raises(ValueError, match=f"from the text: .*({cause})"):
        library.from_json(saved(**changes))


def test_every_truncation_is_refused():
    text = saved()
    for length in range(len(text)):
        with pytest.raises(ValueError, match="truncated"):
            kb.from_json(text[:length])


def test_every_missing_field_is_named():
    document = json.loads(saved())
    for field in document:
        with pytest.raises(ValueError, match=f"{field} must be|'{field}' is missing"):
            kb.from_json(json.dumps({k: v for k, v in document.items() if k != field}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[1, 2]", "must be an object"),
        (b"[" * 10**6, "nested too deeply"),
        (b"9" * 10**6, "must be an object"),
        (b'{"t": 1, "t": 2}', "'t' appears twice"),
        (pickle.dumps({}), "not JSON"),
    ],
    ids=["list", "nested", "long number", "repeated field", "pickle"],
)
def test_another_kind_of_file_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(ValueError, match=rf"other\.json: .*{cause}"):
        kb.load(tmp_path / "other.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(saving.LARGEST_STATE_BYTES + 1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"too large.*huge\.json"):
            kb.load(tmp_path / "huge.json")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_what_is_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    policy, path = kb.EmpiricalKLUCB(2), tmp_path / "policy.json"
    monkeypatch.setattr(saving, "LARGEST_STATE_BYTES", len(policy.to_json()))
    policy.save(path)
    policy.update(0, 0.5)
    with pytest.raises(ValueError, match=r"too large.*bins="):
        policy.save(path)
    assert kb.load(path).t == 0
    assert pickle.loads(pickle.dumps(policy)).t == 1


def with_a_long_state(drift):
    policy, generator = kb.EmpiricalKLUCB(2, drift=drift), np.random.default_rng(0)
    for turn, reward in enumerate(generator.random(100_000).tolist()):
        policy.update(turn % 2, reward if turn % 4 else 0.0)
    return policy


@pytest.mark.parametrize("drift", [None, kb.Window(10**5)], ids=repr)
def test_a_state_just_past_the_limit_is_refused_before_it_is_spelled_out(drift, monkeypatch):
    policy = with_a_long_state(drift)
    size = len(policy.to_json())
    monkeypatch.setattr(saving, "LARGEST_STATE_BYTES", size)
    assert len(policy.to_json()) == size
    monkeypatch.setattr(saving, "LARGEST_STATE_BYTES", int(size / 1.02))
    with pytest.raises(ValueError, match="too large: about"):
        policy.to_json()


def test_saving_holds_one_column_as_a_list_at_a_time():
    policy = with_a_long_state(kb.Window(10**5))
    numbers = sum(map(len, policy._snapshot()["history"].values()))
    tracemalloc.start()
    try:
        size = len(policy.to_json())
        # As lists, the numbers alone would take 32 bytes each.
        assert tracemalloc.get_traced_memory()[1] < 2 * size + 28 * numbers
    finally:
        tracemalloc.stop()


def test_arguments_of_the_wrong_kind(tmp_path):
    with pytest.raises(TypeError, match="text must be"):
        kb.from_json(tmp_path)
    with pytest.raises(TypeError, match="PathLike"):
        kb.load(None)
    with pytest.raises(FileNotFoundError):
        kb.load(tmp_path / "absent.json")


def test_a_slice_of_the_fuzz_target():
    outcomes = fuzz(range(1500))
    assert min(outcomes["loaded"], outcomes["refused"]) > 100
