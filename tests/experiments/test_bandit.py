"""Bandits and checkpoints as plain data."""

import copy
import enum
import io
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import klbandits as kb
from klbandits import Bandit, _core
from klbandits._experiments.running.checkpoints import resolve

UNKNOWN = (-math.inf, math.inf)
MADE = [
    (Bandit.bernoulli([0, 0.25, 1]), [0, 0.25, 1], (0, 1)),
    (Bandit.gaussian([-1, 2], 3), [-1, 2], UNKNOWN),
    (Bandit.gaussian([-1, 2], [3, 4]), [-1, 2], UNKNOWN),
    (Bandit.poisson([0, 7]), [0, 7], (0, math.inf)),
    (Bandit.exponential([0.5, 7]), [0.5, 7], (0, math.inf)),
    (Bandit.beta([1, 3], 1), [0.5, 0.75], (0, 1)),
    (Bandit.beta(1, [1, 3]), [0.5, 0.25], (0, 1)),
    (Bandit.discrete([1, 0, 1, 9], [[1, 2, 1, 0], [0, 9, 1, 0]]), [0.5, 0.1], (0, 1)),
    (Bandit.discrete([-1, 4], [[1e300, 1e300]]), [1.5], UNKNOWN),
    (Bandit.from_samples([[1, 2, 6], [4]]), [3, 4], UNKNOWN),
    (Bandit.from_samples(np.array([[True, False]]), bounds=(-math.inf, 2)), [0.5], (-math.inf, 2)),
]


@pytest.mark.parametrize(("bandit", "means", "bounds"), MADE)
def test_makers_agree_with_the_core(bandit, means, bounds):
    assert (bandit.means.tolist(), bandit.bounds, len(bandit)) == (means, bounds, len(means))
    assert bandit.labels == tuple(range(len(means)))
    laws = [_core.ArmLaw(*law) for law in bandit._laws]
    assert [law.mean for law in laws] == pytest.approx(means, rel=1e-15)


def test_a_bandit_is_an_immutable_value():
    bandits = [bandit for bandit, _, _ in MADE]
    for bandit in bandits:
        for twin in (pickle.loads(pickle.dumps(bandit)), copy.deepcopy(bandit)):
            assert [other for other in bandits if other == twin] == [bandit]
            assert hash(twin) == hash(bandit)
    samples = np.array([0.0, 1.0])
    bandit = Bandit.from_samples([samples])
    samples[0] = bandit.means[0] = 1
    assert bandit == Bandit.from_samples([[1, 0]])
    assert bandit.means[0] == 0.5
    with pytest.raises(AttributeError):
        bandit.bounds = (0, 2)


def test_labels_come_from_mappings_and_frames():
    columns = {"007": [0, 1], "b": [1, 1]}
    expected = Bandit.from_samples(columns.values(), labels=np.array(list(columns)))
    assert Bandit.from_samples(columns) == Bandit.from_samples(pd.DataFrame(columns)) == expected
    assert [type(label) for label in expected.labels] == [str, str]


def test_the_three_table_shapes_give_the_same_bandit():
    expected = Bandit.from_samples({"007": [1, 0, 0], "b": [1]})
    tables = [
        ("arm,r\n007,1\nb,1\n007,0\n007,0\n", {"reward": "r"}),
        ("arm,n,s\n007,3,1\nb,1,1\n", {"trials": "n", "successes": "s"}),
        ("arm,no,yes\n007,2,1\nb,0,1\n", {"counts": {"no": 0, "yes": 1}}),
    ]
    for text, shape in tables:
        assert Bandit.read_csv(io.StringIO(text), arm="arm", **shape) == expected
    with pytest.raises(ValueError, match="'b' has no rewards"):
        Bandit.read_csv(io.StringIO("arm,n,s\na,3,1\nb,0,0\n"), arm="arm", **tables[1][1])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Bandit([0.5]), TypeError, "makers"),
        (lambda: Bandit.bernoulli([]), ValueError, "one or more"),
        (lambda: Bandit.bernoulli(0.5), ValueError, "means must be a sequence"),
        (lambda: Bandit.bernoulli([0.5, 1.5]), ValueError, r"means\[1\] must be from 0 to 1.*1.5"),
        (lambda: Bandit.bernoulli([math.nan]), ValueError, "nan"),
        (lambda: Bandit.bernoulli(["0.5"]), TypeError, "means must be numbers"),
        (lambda: Bandit.bernoulli([0.5, None]), TypeError, "means must be numbers"),
        (lambda: Bandit.gaussian([0], 0), ValueError, "variance must be positive"),
        (lambda: Bandit.gaussian([0, 1], [1, 1, 1]), ValueError, "each of 2 arms"),
        (lambda: Bandit.poisson([-1]), ValueError, "at least 0"),
        (lambda: Bandit.exponential([0]), ValueError, "positive"),
        (lambda: Bandit.beta([1, 1], [1, -2]), ValueError, r"b\[1\] must be positive"),
        (lambda: Bandit.discrete([0, 1], [1, 1]), ValueError, "a row per arm"),
        (lambda: Bandit.discrete([0, 1], [[1, 1], [0, 0]]), ValueError, r"weights\[1\].*zeros"),
        (lambda: Bandit.discrete([0, 1], [[1, -1]]), ValueError, r"weights\[0\]\[1\]"),
        (lambda: Bandit.discrete([0, 1], [[1e308, 1e308]]), ValueError, "finite sum"),
        (lambda: Bandit.from_samples([]), ValueError, "at least one arm"),
        (lambda: Bandit.from_samples([0.1, 0.2]), ValueError, r"samples\[0\] must be a sequence"),
        (lambda: Bandit.from_samples({"a": []}), ValueError, r"samples\['a'\]"),
        (lambda: Bandit.from_samples({"a": [3]}, bounds=(0, 2)), ValueError, "'a'.*3.0.*bounds"),
        (lambda: Bandit.from_samples([[1]], bounds=(1, 1)), ValueError, "low < high"),
        (lambda: Bandit.bernoulli([0, 1], labels="ab"), TypeError, "labels must be a sequence"),
        (lambda: Bandit.bernoulli([0, 1], labels=["a"]), ValueError, "each of the 2 arms"),
        (lambda: Bandit.bernoulli([0, 1], labels=["a", "a"]), ValueError, "'a' twice"),
        (lambda: Bandit.bernoulli([0, 1], labels=[True, 2]), TypeError, "True"),
        (lambda: Bandit.scenario("nine-arms"), ValueError, "ten-arms.*'nine-arms'"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("name", "line"),
    [("ten-arms", 172.8), ("reflected-exponentials", 44.1), ("truncated-normals", 219.3)],
)
def test_scenarios_have_the_published_lower_bounds(name, line):
    """The lines at 20,000 rounds are read from the papers' figures: allow 1%."""
    assert name in Bandit.scenarios()
    constant = kb.theory.lower_bound(Bandit.scenario(name))
    assert constant * math.log(20_000) == pytest.approx(line, rel=0.01)


@pytest.mark.parametrize("name", ["five-betas", "ratings"])
def test_the_five_arm_scenarios_share_their_means(name):
    assert Bandit.scenario(name).means == pytest.approx([0.3, 0.35, 0.4, 0.45, 0.5])


@pytest.mark.parametrize("horizon", [1, 2, 7, 10, 999, 1000, 1001, 1e12, 2**53])
def test_default_checkpoints(horizon):
    rounds = resolve(None, horizon)
    assert (rounds[0], rounds[-1], rounds.dtype) == (1, horizon, np.int64)
    assert ((rounds[1:] > rounds[:-1]) & (rounds[1:] <= 2 * rounds[:-1])).all()
    assert len(rounds) <= 2 + 10 * math.log10(horizon)


def test_given_checkpoints():
    assert resolve([50, 1e1, 50], 100).tolist() == [10, 50, 100]
    assert resolve([], 100).tolist() == resolve([100], 100).tolist() == [100]
    for bad in (0, 101, 2.5, math.nan):
        with pytest.raises(ValueError, match=r"checkpoints\[1\]"):
            resolve([1, bad], 100)


def test_a_declared_reward_counts_towards_the_bounds():
    table = io.StringIO("arm,x,y,z\na,3,1,0\n")
    bandit = Bandit.read_csv(table, arm="arm", counts={"x": 0, "y": 1, "z": 5})
    assert bandit.bounds == (-math.inf, math.inf)


@pytest.mark.parametrize(
    "make",
    [
        Bandit.bernoulli,
        Bandit.poisson,
        Bandit.exponential,
        lambda series, **labels: Bandit.gaussian(series, 1, **labels),
        lambda series, **labels: Bandit.beta(2, series, **labels),
        lambda series, **labels: Bandit.discrete([1], series.to_frame(), **labels),
    ],
)
def test_an_index_of_text_gives_the_labels(make):
    series = pd.Series({"x": 0.1, "y": 0.9})
    assert make(series).labels == ("x", "y")
    assert make(series, labels=["a", "b"]).labels == ("a", "b")
    assert (
        make(series.set_axis([7, 3])).labels == make(series.set_axis(["x", "x"])).labels == (0, 1)
    )


def test_two_indexes_must_be_in_one_order():
    series = pd.Series({"x": 1, "y": 2})
    with pytest.raises(ValueError, match="in one order"):
        Bandit.beta(series, series[::-1])


def test_a_member_of_a_text_enum_is_labelled_by_its_value():
    colour = enum.Enum("Colour", {"RED": "red"}, type=str)
    assert kb.Bandit.bernoulli([0.5], labels=[colour.RED]).labels == ("red",)
