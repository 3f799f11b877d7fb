"""What a Window or a Restart has saved is checked against itself and against the statistics."""

import json

import pytest

import klbandits as kb
from support.discovery import both_libraries
from support.lives import aged

CASES = ["Thompson-window", "EmpiricalKLUCB-window", "UCBV-restart", "EmpiricalIMED-restart"]


def refusal(lib, document):
    with pytest.raises(ValueError, match="cannot load") as caught:
        lib.from_json(json.dumps(document))
    return str(caught.value)


@both_libraries
@pytest.mark.parametrize("case", CASES)
def test_a_damaged_column_is_refused(lib, case):
    document = json.loads(aged(case, rounds=30).to_json())
    history = document.pop("history")
    assert "history.arms must be there" in refusal(lib, document)
    assert "history.more must not" in refusal(lib, {**document, "history": {**history, "more": []}})
    for name, column in history.items():
        wrong = [[*column, column[-1]], ["1", *column[1:]]]
        if not name.endswith("_tails") and name != "square_heads":  # which the twin takes on trust
            wrong.append([-1e6, *column[1:]])
        for damaged in wrong:
            refusal(lib, {**document, "history": {**history, name: damaged}})


@both_libraries
@pytest.mark.parametrize("case", CASES)
def test_the_history_of_other_rewards_is_refused(lib, case):
    document, other = (json.loads(aged(case, rounds=n).to_json()) for n in (30, 20))
    assert "add up" in refusal(lib, {**document, "history": other["history"]})


@both_libraries
def test_only_a_window_or_a_restart_has_one(lib):
    plain = json.loads(lib.KLUCB(2, drift=kb.Discount(9)).to_json())
    assert "history" not in plain
    history = json.loads(lib.KLUCB(2, drift=kb.Window(9)).to_json())["history"]
    assert "must not be there" in refusal(lib, {**plain, "history": history})


@both_libraries
@pytest.mark.parametrize("drift", [kb.Window(30), kb.Restart()], ids=repr)
@pytest.mark.parametrize("name", ["UCBV", "EmpiricalKLUCB"])
def test_rewards_that_fade_away_never_make_it_inconsistent(lib, drift, name):
    policy = getattr(lib, name)(2, bounds=(1e12, 1e12 + 1), drift=drift)
    for turn in range(24):
        policy.update_many([turn % 12 // 11, 0], [1e12 + turn % 5 / 4, 1e12], counts=[7, turn % 3])
        policy.forget(1e-17 / 3)
        for reader in (kb, kb.reference):
            assert reader.from_json(policy.to_json()).counts.tolist() == policy.counts.tolist()
