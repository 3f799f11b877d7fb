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


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_update_many_takes_a_series_of_labels(dtype):
    policy = kb.KLUCB(["a", "b", "c"])
    policy.update_many(pd.Series(["c", "a", "c"], dtype=dtype), [1, 0.5, 0])
    assert policy.counts.tolist() == [1, 0, 2]
    with pytest.raises((TypeError, KeyError), match="arm"):
        policy.update_many(pd.Series(["c", None], dtype=dtype), [1, 1])
    assert policy.t == 3


@pytest.mark.parametrize("arms", [[1, True], [1.0, 0.0], [True, False]], ids=str)
def test_a_series_does_not_turn_other_values_into_arms(arms):
    with pytest.raises(TypeError, match="arm must be a str or an int"):
        kb.KLUCB(2).update_many(pd.Series(arms), [1, 1])


@pytest.mark.parametrize("name", ["kinf", "kinf_upper", "kinf_lower"])
@pytest.mark.parametrize("length", [1, 6, 300])
def test_kinf_takes_a_law_in_each_row(name, length):
    solve, rng = getattr(kb, name), np.random.default_rng(length)
    values, weights = rng.random((4, length)).round(2), rng.integers(3, size=(4, length))
    weights[:, 0] = 1
    targets = np.array([0.6, 0.7, np.nan, 0.2])
    for rows, shares in (
        (values, None),
        (values, weights),
        (values[0], weights),
        (values, weights[0]),
    ):
        laws = zip(
            *np.broadcast_arrays(rows, 1 if shares is None else shares), targets, strict=True
        )
        expected = [
            getattr(kb.reference, name)(law, x, weights=own) if x == x else x
            for law, own, x in laws
        ]
        assert solve(rows, targets, weights=shares) == pytest.approx(
            expected, rel=1e-10, nan_ok=True
        )
    assert solve(values, 0.7).shape == (4,)
    assert solve(values, [[0.6], [0.7]])[1].tolist() == solve(values, 0.7).tolist()


@pytest.mark.parametrize(
    ("values", "options", "error", "cause"),
    [
        ([[0, 1], [0, 2]], {}, ValueError, "in row 1, values must be within bounds"),
        ([[0, 1], [0, np.nan]], {}, ValueError, r"in row 1, values\[1\] must be finite"),
        ([0, 1], {"weights": [[1, 1], [0, 0]]}, ValueError, "in row 1, .*only zeros"),
        ([0, 1], {"weights": [[1, 1], [2, -1]]}, ValueError, "in row 1, weights"),
        ([[0, 1], [0, 2]], {"weights": [1, 1]}, ValueError, "in row 1, values must be within"),
        ([[0, 1], [-1, 1]], {"weights": [1, 1]}, ValueError, "in row 1, values must be within"),
        ([[0, 2, 1]], {"weights": [1, 1, 1]}, ValueError, "in row 0, values must be within"),
        ([0, 1], {"weights": [[1, 1, 1]]}, ValueError, "weights must have the shape"),
        ([[[0, 1]]], {}, ValueError, "or rows of them"),
        ([[0, 1]] * 3, {}, ValueError, r"cannot broadcast rows of shape \(3,\)"),
        (pd.DataFrame({"a": [0, 1], "b": [1, 1]}), {}, TypeError, "to_numpy"),
    ],
)
def test_a_bad_row_is_named(values, options, error, cause):
    with pytest.raises(error, match=cause):
        kb.kinf(values, [0.6, 0.7], **options)
