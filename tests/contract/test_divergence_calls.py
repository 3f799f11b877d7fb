"""How families and K_inf take their arguments, and how they refuse bad ones."""

import copy
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import klbandits as kb
from klbandits import reference
from klbandits._state.document import _read_option


def twin_of(family):
    parameters = dict(family._describe())
    return getattr(reference, parameters.pop("name"))(**parameters)


FAMILIES = [
    kb.Bernoulli(),
    kb.Binomial(3),
    kb.Poisson(),
    kb.Exponential(),
    kb.Gamma(2),
    kb.Gaussian(0.5),
    kb.NegativeBinomial(1.5),
    kb.TiltedFamily([2, 0, 1, 2], [1, 1, 3, 1]),
]
CALLS = {
    "divergence": (0.25, 0.5),
    "upper": (0.25, 0.5),
    "lower": (0.25, 0.5),
    "variance_at": (0.25,),
    "natural_parameter": (0.25,),
    "mean": (-0.25,),
    "log_partition": (-0.25,),
    "cumulant": (0.25, 0.5),
    "cramer": (0.25, 0.5),
    "chernoff": (0.25, 0.5, 3),
}
every_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda x: type(x).__name__)


@every_family
def test_a_family_is_a_value(family):
    description = json.loads(json.dumps(family._describe()))
    for twin in (
        pickle.loads(pickle.dumps(family)),
        copy.deepcopy(family),
        _read_option("family", description),
        eval(repr(family), vars(kb)),
    ):
        assert (twin, hash(twin), twin.upper(0.5, 1)) == (
            family,
            hash(family),
            family.upper(0.5, 1),
        )
    assert FAMILIES.count(family) == 1
    assert twin_of(family)._describe() == description
    with pytest.raises(AttributeError):
        family.shape = 1


@every_family
def test_every_method_takes_scalars_arrays_and_nan(family):
    twin = twin_of(family)
    for name, arguments in CALLS.items():
        method = getattr(family, name)
        expected = method(*arguments)
        assert type(expected) is type(method(*map(np.float32, arguments))) is float
        assert getattr(twin, name)(*arguments) == pytest.approx(expected, rel=1e-13)
        for place, argument in enumerate(arguments):
            before, after = arguments[:place], arguments[place + 1 :]
            assert math.isnan(method(*before, math.nan, *after))
            got = method(*before, [[argument, math.nan]], *after)
            np.testing.assert_array_equal(got, [[expected, math.nan]])
            assert method(*before, np.empty((0, 2)), *after).shape == (0, 2)


def test_strided_and_long_arrays():
    means = np.linspace(0, 1, 140_000).reshape(2, -1).T[::-1]
    got = kb.Bernoulli().upper(mean=means, level=[0.1, 0.2])
    assert got[::997, 1].tolist() == [kb.Bernoulli().upper(mean, 0.2) for mean in means[::997, 1]]


def test_labels_are_kept_and_aligned():
    upper = kb.Bernoulli().upper
    means = pd.Series([0.1, 0.5], index=["a", "b"], name="rate")
    expected = pd.Series(upper([0.1, 0.5], 0.1), index=["a", "b"], name="rate")
    pd.testing.assert_series_equal(upper(means, 0.1), expected)
    pd.testing.assert_frame_equal(upper(means.to_frame(), 0.1), expected.to_frame())
    aligned = upper(means, pd.Series([0.3, 0.1, math.inf], index=["c", "a", "b"]))
    np.testing.assert_array_equal(aligned[["a", "b", "c"]], [expected["a"], 1, math.nan])
    missing = upper(pd.Series([0.1, None], dtype="Float64"), 0.1)
    np.testing.assert_array_equal(missing, [expected["a"], math.nan])
    masked = upper(np.ma.array([0.1, 7], mask=[False, True]), 0.1)
    assert masked.tolist() == [expected["a"], None]
    assert list(kb.kinf([0, 0.5], means).index) == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: kb.Bernoulli().upper(1.5, 1), ValueError, "mean must be from 0 to 1, not 1.5"),
        (lambda: kb.Bernoulli().upper([math.nan, 0], [1, -1]), ValueError, "level.*-1"),
        (lambda: kb.Poisson().divergence(1, [math.inf]), ValueError, "q must be finite"),
        (lambda: kb.Gaussian(1).lower(-math.inf, 1), ValueError, "mean must be finite"),
        (lambda: kb.Poisson().chernoff(1, 2, -3), ValueError, "samples.*-3"),
        (lambda: kb.Poisson().cumulant(1, math.inf), ValueError, "tilt"),
        (lambda: kb.Poisson().upper("1", 1), TypeError, "mean"),
        (lambda: kb.Poisson().upper([1, 2], [1, 2, 3]), ValueError, r"level of shape \(3,\)"),
        (lambda: kb.Bernoulli().upper(10**400, 1), ValueError, "mean must fit in a float"),
        (lambda: kb.Poisson().cumulant(1, 10**400), ValueError, "tilt must fit in a float"),
        (lambda: kb.Family(), TypeError, "base class"),
        (lambda: kb.Binomial(2.5), ValueError, "trials.*2.5"),
        (lambda: kb.Gamma(0), ValueError, "shape"),
        (lambda: kb.Gaussian(math.nan), ValueError, "variance"),
        (lambda: kb.NegativeBinomial("3"), TypeError, "successes"),
        (lambda: kb.TiltedFamily([0, 1], [1, 0]), ValueError, "at least 2"),
        (lambda: kb.TiltedFamily([0, 1], [1]), ValueError, "weights"),
        (lambda: kb.kinf([], 0.5), ValueError, "values"),
        (lambda: kb.kinf([math.nan], 0.5), ValueError, "values"),
        (lambda: kb.kinf([0, 2], 0.5), ValueError, "within bounds.*2"),
        (lambda: kb.kinf([0, 1], 0.5, weights=[1, -1]), ValueError, "weights"),
        (lambda: kb.kinf([0, 1], 0.5, weights=[0, 0]), ValueError, "weights"),
        (lambda: kb.kinf([0], 0.5, bounds=(1, 0)), ValueError, "bounds"),
        (lambda: kb.kinf_upper([0], 1, bounds=(0, math.inf)), ValueError, "finite upper"),
        (lambda: kb.kinf_lower([0], 1, bounds=(-math.inf, 1)), ValueError, "finite lower"),
        (lambda: kb.kinf_lower([0], -1), ValueError, "level"),
        (lambda: kb.kinf_solution([0], 2), ValueError, "mean"),
        (lambda: kb.i_projection([0, 1], 2), ValueError, "mean"),
        (lambda: _read_option("family", {"name": "Cauchy"}), ValueError, "Cauchy"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("library", [kb, reference], ids=["core", "reference"])
def test_kinf_at_its_edges(library):
    values = [0.25, 0.75]
    means = [-math.inf, 0.25, 0.5, 1, math.inf]
    assert [library.kinf(values, mean) for mean in means] == [0, 0, 0, math.inf, math.inf]
    assert [library.kinf_upper(values, level) for level in (0, math.inf)] == [0.5, 1]
    assert [library.kinf_lower(values, level) for level in (0, math.inf)] == [0.5, 0]
    assert math.isnan(library.kinf(values, math.nan))
    assert math.isnan(library.kinf_upper(values, math.nan))


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except (TypeError, ValueError) as error:
        return type(error)


@every_family
@pytest.mark.parametrize("name", CALLS)
def test_the_reference_takes_and_refuses_the_same_arguments(family, name):
    twin, arguments = twin_of(family), CALLS[name]
    for place in range(len(arguments)):
        for odd in ["1", None, 10**400, math.nan, math.inf, -math.inf, -1, 0, 7, np.float32(0.1)]:
            given = (*arguments[:place], odd, *arguments[place + 1 :])
            expected, got = (outcome(getattr(each, name), *given) for each in (family, twin))
            assert type(got) is type(expected), given
            assert got == expected or got == pytest.approx(expected, rel=1e-12, nan_ok=True), given


@pytest.mark.parametrize("name", ["Binomial", "Gamma", "Gaussian", "NegativeBinomial"])
def test_the_reference_takes_and_refuses_the_same_parameters(name):
    def saved(library, parameter):
        family = getattr(library, name)(parameter)
        return repr(family), library.KLUCB(1, family=family, seed=1).to_json()

    for odd in [np.int64(5), np.float32(0.1), 5.0, 5, True, np.True_, "5", 0, 1e101, 10**400]:
        assert outcome(saved, reference, odd) == outcome(saved, kb, odd), odd


@pytest.mark.parametrize("name", ["kinf", "kinf_upper", "kinf_lower"])
def test_the_reference_solves_single_precision_arguments_in_double(name):
    values, argument, bounds = np.float32([0.1, 0.3]), np.float32(0.7), np.float32([0, 1.1])
    expected = getattr(kb, name)(values, argument, bounds=bounds)
    got = getattr(reference, name)(values, argument, bounds=bounds)
    assert type(got) is float
    assert got == pytest.approx(expected, rel=1e-13)
