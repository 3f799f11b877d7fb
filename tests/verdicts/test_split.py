"""The evidence that a split of traffic is not the planned one."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from klbandits._core import split_evidence
from klbandits.reference import periods as reference

ALARM = math.log(1000)


@pytest.mark.parametrize(
    ("counts", "shares"),
    [
        ([0, 0], [1, 1]),
        ([7], [1]),
        ([5000, 4500], [0.5, 0.5]),
        ([9020, 1000, 3], [90, 10, 0]),
        ([1e12, 1e12 + 1e6], [1, 1]),
    ],
)
def test_the_core_agrees_with_the_reference(counts, shares):
    expected = reference.split_evidence(counts, shares)
    assert split_evidence(counts, shares) == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_its_expectation_under_the_plan_is_one():
    evidence = [split_evidence([first, 30 - first], [3, 7]) for first in range(31)]
    assert binom.pmf(range(31), 30, 0.3) @ np.exp(evidence) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("lost", "visitors"), [(0.1, 8000), (0.05, 31_000), (0.02, 210_000)])
def test_an_arm_that_loses_visitors_is_caught(lost, visitors):
    counts = np.array([1, 1 - lost]) * visitors / 2
    assert split_evidence(0.7 * counts, [1, 1]) < ALARM < split_evidence(1.4 * counts, [1, 1])


@pytest.mark.parametrize(
    ("counts", "shares", "message"),
    [
        ([1, 1], [1], "an entry for each arm"),
        *[([1, count], [1, 1], "counts must be") for count in (-1, math.nan, math.inf)],
        *[([1, 1], [3, share], "^shares must be") for share in (-1, math.nan)],
        *[([1, 1], [0, share], "sum of shares") for share in (0, math.inf)],
        ([], [], "sum of shares"),
    ],
)
def test_bad_arguments_are_refused(counts, shares, message):
    with pytest.raises(ValueError, match=message):
        split_evidence(counts, shares)
