"""Numbers that are paired by position must have an order, one index, and no masked entries."""

import numpy as np
import pandas as pd
import pytest

import klbandits as kb
from support.discovery import both_libraries

SERIES = pd.Series([0, 1], index=["a", "b"])
BAD = [
    (np.ma.array([0, 1], mask=[False, True]), ValueError, "masked"),
    ({0, 1}, TypeError, "a set"),
    ({0: 1, 1: 0}, TypeError, "a mapping"),
]
every_bad_column = pytest.mark.parametrize(("bad", "error", "cause"), BAD)


@both_libraries
@every_bad_column
def test_update_many_refuses(lib, bad, error, cause):
    policy = lib.KLUCB(2)
    with pytest.raises(error, match=f"rewards.*{cause}"):
        policy.update_many([0, 1], bad)
    with pytest.raises(error, match=f"arms.*{cause}"):
        policy.update_many(bad, [0, 1])
    with pytest.raises(ValueError, match="arms and rewards must have the same index"):
        policy.update_many(SERIES, SERIES[::-1])
    with pytest.raises(error, match=f"weight.*{cause}"):
        policy.update_many([0, 1], [0, 1], weight=bad)
    with pytest.raises(ValueError, match="rewards and weight must have the same index"):
        policy.update_many([0, 1], SERIES, weight=SERIES[::-1] + 1)
    assert policy.t == 0
    with pytest.raises(error, match=f"rewards.*{cause}"):
        lib.play(policy, [bad, bad], 2)


@both_libraries
def test_update_many_takes_whatever_has_an_order(lib):
    policy, wins = lib.KLUCB(2), {1: 1.0, 0: 0.0}
    policy.update_many(wins.keys(), wins.values())
    policy.update_many(np.ma.array([0, 1]), np.ma.array([0, 1], mask=[False, False]))
    policy.update_many(SERIES, SERIES.copy())
    policy.update_many([0, 1], SERIES)
    assert (policy.t, policy.means.tolist()) == (8, [0, 1])


@both_libraries
@every_bad_column
@pytest.mark.parametrize(
    "name", ["kinf", "kinf_upper", "kinf_lower", "kinf_solution", "i_projection"]
)
def test_a_finite_law_refuses(lib, name, bad, error, cause):
    solve = getattr(lib, name)
    with pytest.raises(error, match=f"values.*{cause}"):
        solve(bad, 0.5)
    with pytest.raises(error, match=f"weights.*{cause}"):
        solve([0, 1], 0.5, weights=bad)
    with pytest.raises(ValueError, match="values and weights must have the same index"):
        solve(SERIES, 0.5, weights=SERIES[::-1] + 1)
    solve(SERIES, 0.5, weights=SERIES + 1)


def test_a_masked_row_of_a_table_is_refused():
    with pytest.raises(ValueError, match=r"weights\[1\].*masked"):
        kb.Bandit.discrete([0, 1], [[1, 1], np.ma.array([1, 1], mask=[False, True])])
