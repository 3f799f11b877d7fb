"""What the test by period says: its known answer, its edges, its guards and its reference."""

import math

import numpy as np
import pytest

from klbandits import _core
from klbandits.reference import periods as reference
from support.cases import generators, pick

both = pytest.mark.parametrize("lib", [_core, reference], ids=["core", "reference"])

RAMP_UP = [(9500, 500), (8000, 2000), (5000, 5000)], [(760, 41), (800, 203), (600, 604)]


def of_totals(counts, sums, lib=_core, variances=math.nan, bounds=(0, 1), minimize=False):
    """Each of `counts` and `sums` has a row for each period, and a column for each arm."""
    counts = np.array(counts, dtype=float)
    means = np.divide(sums, counts, out=np.full_like(counts, math.nan), where=counts > 0)
    columns = *np.indices(counts.shape), counts, means, np.broadcast_to(variances, counts.shape)
    rows = (column.ravel().tolist() for column in columns)
    return lib.PeriodEvidence(counts.shape[1], *rows, bounds, minimize)


def verdict_of(evidence, confidence=0.95, tolerance=0.0):
    found = evidence.verdict(confidence, tolerance)
    if isinstance(found, tuple):
        return found
    return found.best, found.decided, list(found.contenders), found.reached


def test_the_known_answer_of_the_untuned_bets():
    totals = [
        [reference.Totals(n, s / n, s / n * (1 - s / n)) for n, s in zip(*period, strict=True)]
        for period in zip(*RAMP_UP, strict=True)
    ]
    weights = reference.bet_weights(-1.69, 2.28, 0.05)
    above, below = (reference.Pair([t[::way] for t in totals], weights) for way in (-1, 1))
    assert (above.shared, above.log_evidence(0)) == pytest.approx((4350, -2.182368), abs=1e-6)
    interval = above.estimate, above.proved_lead(math.log(40)), -below.proved_lead(math.log(40))
    assert interval == pytest.approx((0.0011264, -0.0141503, 0.0167566), abs=1e-7)
    assert sum(weights) == pytest.approx(1) == sum(reference.WEIGHTS)


@both
def test_a_ramp_up_is_no_winner(lib):
    evidence = of_totals(*RAMP_UP, lib)
    estimate, lower, upper = evidence.difference(1, 0, 0.95)
    assert verdict_of(evidence) == (1, False, [1, 0], 0)
    assert estimate == pytest.approx(0.0011264, abs=1e-7)
    assert -0.017 < lower < -0.008
    assert 0.01 < upper < 0.02


def random_rows(rng):
    """Sparse, shuffled, and with arms about as far apart as a verdict needs."""
    arms, size = pick(rng, [2, 3, 5, 12]), pick(rng, [3, 300, 1e6, 1e9])
    periods, places = np.nonzero(rng.random((pick(rng, [1, 2, 5]), arms)) < 0.8)
    counts = np.floor(size * rng.random(len(places)) ** 2)
    means = pick(rng, [0.05, 0.5]) + (4 * rng.random(arms)[places] + rng.random(len(places))) / (
        10 + math.sqrt(size)
    )
    spread = means * (1 - means) * pick(rng, [math.nan, 0.01, 1]) * rng.random(len(places))
    low, high = pick(rng, [(0, 1), (-3, 20)])
    columns = (
        10 * periods - 7,
        places,
        counts,
        low + (high - low) * means,
        spread * (high - low) ** 2,
    )
    order = rng.permutation(len(places))
    return arms, *(each[order].tolist() for each in columns), (low, high), pick(rng, [False, True])


def test_the_core_agrees_with_the_reference():
    outcomes = set()
    for _, rng in generators("periods", 150):
        rows = random_rows(rng)
        core, twin = _core.PeriodEvidence(*rows), reference.PeriodEvidence(*rows)
        asked = pick(rng, [0.5, 0.95, 0.999]), pick(rng, [0, 0.02])
        *found, reached = core.verdict(*asked)
        *expected, its_reached = verdict_of(twin, *asked)
        assert (found, reached) == (expected, pytest.approx(its_reached, abs=1e-8))
        assert (len(core.unbeaten(*asked)) == 1) == found[1]
        interval = twin.difference(1, 0, asked[0])
        assert core.difference(1, 0, asked[0]) == pytest.approx(interval, abs=1e-11, nan_ok=True)
        outcomes.add((found[1], len(found[2]) < rows[0]))
    assert len(outcomes) == 4


@both
def test_arms_are_compared_only_where_both_ran(lib):
    evidence = of_totals([(60_000, 0), (20_000, 20_000)], [(4200, 0), (800, 1040)], lib)
    assert verdict_of(evidence)[:3] == (1, True, [1])
    assert evidence.difference(1, 0, 0.95)[0] == pytest.approx(0.012)


@both
def test_arms_that_never_met_stay_in_and_the_later_leads(lib):
    counts, sums = [(9000, 0, 0, 0), (0, 500, 500, 0)], [(9000, 0, 0, 0), (0, 20, 200, 0)]
    evidence = of_totals(counts, sums, lib, bounds=(0, 2))
    assert verdict_of(evidence) == (2, False, [2, 0, 3], 0)
    np.testing.assert_equal(tuple(evidence.difference(0, 2, 0.95)), (math.nan, -2, 2))
    assert evidence.difference(3, 3, 0.95) == (0, 0, 0)


@both
def test_an_arm_that_never_met_the_leader_can_lose_to_another(lib):
    counts, sums = [(0, 900, 900), (900, 900, 0)], [(0, 300, 100), (310, 300, 0)]
    assert verdict_of(of_totals(counts, sums, lib))[:3] == (0, False, [0, 1])


@both
def test_no_reward_and_one_arm(lib):
    assert verdict_of(lib.PeriodEvidence(2, *[[]] * 5, (0, 1), False)) == (None, False, [0, 1], 0)
    assert verdict_of(of_totals([(0,)], [(0,)], lib)) == (None, False, [0], 0)
    assert verdict_of(of_totals([(1,)], [(0,)], lib)) == (0, True, [0], 1)


@both
@pytest.mark.parametrize("count", [1000, 1e12])
@pytest.mark.parametrize("mean", [0, 0.3, 1])
def test_equal_constant_rewards_end_only_with_a_tolerance(lib, count, mean):
    counts = np.array([(count, count / 2)] * 3)
    evidence = of_totals(counts, mean * counts, lib, variances=0)
    estimate, lower, upper = evidence.difference(0, 1, 0.95)
    assert verdict_of(evidence) == (0, False, [0, 1], 0)
    assert -20 / count < lower < estimate == 0 < upper < 20 / count
    assert verdict_of(evidence, tolerance=20 / count)[1]


@both
def test_means_at_opposite_bounds(lib):
    evidence = of_totals([(20, 20)] * 2, [(0, 20)] * 2, lib)
    estimate, lower, upper = evidence.difference(1, 0, 0.95)
    assert verdict_of(evidence)[:3] == (1, True, [1])
    assert 0 < lower < estimate == upper == 1


@both
def test_a_variance_decides_where_the_mean_cannot(lib):
    totals, options = ([(3e6, 3e6)], [(24.2 * 3e6, 24.9 * 3e6)], lib), {"bounds": (0, 5000)}
    assert verdict_of(of_totals(*totals, variances=[80**2, 82**2], **options))[1]
    assert not verdict_of(of_totals(*totals, **options))[1]


@both
def test_minimising_turns_the_verdict_and_not_the_difference(lib):
    totals = [(1000, 800)] * 3, [(100, 115)] * 3, lib
    most, least = of_totals(*totals), of_totals(*totals, minimize=True)
    assert (most.leader, least.leader) == (1, 0)
    assert 0.5 < verdict_of(least)[3] == verdict_of(most)[3] < 1
    assert least.difference(0, 1, 0.95) == most.difference(0, 1, 0.95)


def test_two_arms_are_decided_when_the_interval_reaches_the_tolerance():
    evidence = of_totals(*RAMP_UP)
    needed = -evidence.difference(1, 0, 0.9)[1]
    assert evidence.verdict(0.9, needed)[3] == pytest.approx(0.9, abs=1e-10)


def test_differences_over_time_are_those_of_each_beginning():
    counts, sums = [(50, 0), *RAMP_UP[0], (0, 0)], [(5, 0), *RAMP_UP[1], (0, 0)]
    expected = [of_totals(counts[:n], sums[:n]).difference(1, 0, 0.9) for n in range(1, 6)]
    evidence = of_totals(counts, sums)
    np.testing.assert_equal(np.transpose(evidence.differences_over_time(1, 0, 0.9)), expected)
    assert not np.any(evidence.differences_over_time(1, 1, 0.9))


def test_the_unbeaten_are_the_leader_and_those_still_to_beat():
    evidence = of_totals([(9000, 9000, 9000, 0)], [(900, 500, 920, 0)])
    assert evidence.unbeaten(0.95, 0) == [2, 0, 3]
    assert evidence.unbeaten(0.95, 0.02) == [2, 3]
    assert of_totals([(0, 0)], [(0, 0)]).unbeaten(0.95, 0) == [0, 1]


def test_the_variance_of_an_estimate_is_its_spread():
    """Over 2,000 runs, a variance has a standard error of 3.2%."""
    rng, counts = np.random.default_rng(1), np.array([(900, 100, 0), (300, 700, 0), (40, 10, 0)])
    tables = (5 * rng.binomial(counts, [0.3, 0.2, 0]) for _ in range(2000))
    runs = np.array([of_totals(counts, sums, bounds=(0, 5)).estimates(0) for sums in tables])
    differences, from_arm, from_other = runs[:, :, 1].T
    assert differences.mean() == pytest.approx(-0.5, abs=0.01)
    assert (from_arm + from_other).mean() == pytest.approx(differences.var(), rel=0.1)
    assert from_arm.mean() < from_other.mean()
    np.testing.assert_equal(runs[0].T[[0, 2]], [(0, 0, 0), (math.nan, math.inf, math.inf)])


def test_a_few_equal_rewards_leave_doubt():
    assert of_totals([(40, 40)], [(0, 0)]).estimates(0)[1][1] == pytest.approx(0.25 / 40 / 41)


@pytest.mark.parametrize("minimize", [False, True])
def test_the_periods_that_are_left_bring_the_verdict(minimize):
    def after(periods):
        counts = [(10, 10, 10)] * 3 + [(1000, 500, 1000)] * periods
        return of_totals(counts, np.multiply(counts, [0.1, 0.108, 0.116]), minimize=minimize)

    left = int(after(7).periods_to_verdict(0.95, 0))
    assert [after(7 + left + more).verdict(0.95, 0)[1] for more in (-2, 1)] == [False, True]
    assert after(8 + left).periods_to_verdict(0.95, 0) == 0
    assert 1 <= after(7).periods_to_verdict(0.95, 0.01) < left / 2


def test_no_end_is_in_sight():
    def left(counts, rates, tolerance=0):
        return of_totals(counts, np.multiply(counts, rates)).periods_to_verdict(0.95, tolerance)

    assert left([(1000, 1000)] * 3, [0.1, 0.1], 0.01) < left([(1000, 1000)] * 3, 0.1) == math.inf
    stopped = [(100, 100)] + [(100, 0)] * 7
    assert left(stopped[:-1], [0.1, 0.2]) < left(stopped, [0.1, 0.2]) == math.inf
    assert left([(100, 0), (0, 100)], [0.1, 0.2]) == left([(0,)], 0) == math.inf


GOOD = {
    **{"arm_count": 2, "periods": [0, 0], "arms": [0, 1], "counts": [5, 5], "means": [1, 1]},
    **{"variances": [0, 0], "bounds": (0, 2), "minimize": False},
}


@pytest.mark.parametrize(
    ("name", "values", "error", "message"),
    [
        ("arm_count", [0, 10**7 + 1], ValueError, "arms must be 1 to"),
        *[
            (name, [[0], [[0, 1]]], ValueError, "rows of one length")
            for name in ("periods", "arms", "counts", "means", "variances")
        ],
        ("periods", [np.array([0.5, 1])], TypeError, "incompatible"),
        ("arms", [[0, 2]], IndexError, "arm must be below 2"),
        ("arms", [[0, -1]], IndexError, "arm must be 0 or more"),
        ("arms", [[1, 1]], ValueError, "arm 1 twice"),
        ("counts", [[5, -1], [5, math.nan], [5, 1e16]], ValueError, "count must be"),
        ("means", [[1, 2.001], [1, -0.001], [1, math.nan]], ValueError, r"mean must be in \[0, 2"),
        ("variances", [[0, -1e-9], [0, 1.001], [0, math.inf]], ValueError, "from 0 to 1 for"),
        ("bounds", [(1, 1), (0, math.inf), (-1e200, 1), (0, math.nan)], ValueError, "bounds must"),
    ],
)
def test_bad_rows_are_refused(name, values, error, message):
    for value in values:
        with pytest.raises(error, match=message):
            _core.PeriodEvidence(**GOOD | {name: value})


def test_rounding_and_vanishing_counts_are_let_through():
    rounded = _core.PeriodEvidence(
        **GOOD | {"means": [2 + 1e-12, 1], "variances": [1e-9, 1 + 1e-9]}
    )
    exact = _core.PeriodEvidence(**GOOD | {"means": [2, 1], "variances": [0, 1]})
    assert rounded.difference(0, 1, 0.9) == exact.difference(0, 1, 0.9)
    assert _core.PeriodEvidence(**GOOD | {"counts": [5e-324] * 2}).leader is None


def test_bad_questions_are_refused():
    evidence = _core.PeriodEvidence(**GOOD)
    for ask in (evidence.verdict, evidence.unbeaten, evidence.periods_to_verdict):
        with pytest.raises(ValueError, match="confidence"):
            ask(1, 0)
        for tolerance in (-1, 2, math.nan):
            with pytest.raises(ValueError, match="tolerance"):
                ask(0.9, tolerance)
    for ask in (evidence.difference, evidence.differences_over_time):
        with pytest.raises(ValueError, match="confidence"):
            ask(0, 1, 0)
        with pytest.raises(IndexError):
            ask(2, 0, 0.9)
    with pytest.raises(IndexError):
        evidence.estimates(2)


# Seeded simulations of the promise. A low confidence makes errors common enough to count.


@pytest.mark.parametrize("arms", [2, 4])
def test_chasing_a_rate_that_moves_seldom_gives_a_winner(arms):
    """The bound is 0.3 with no allowance. Pooling the same periods gives a winner in most runs."""
    rng, runs, wrong = np.random.default_rng(arms), 200, 0
    for _ in range(runs):
        counts, sums, leader = [], [], 0
        for rate in np.linspace(0.05, 0.5, 15):
            counts.append(np.where(np.arange(arms) == leader, 900, 100))
            sums.append(rng.binomial(counts[-1], rate))
            leader, _, contenders, _ = of_totals(counts, sums).verdict(0.7, 0)
            if len(contenders) < arms:
                wrong += 1
                break
    assert 0 < wrong / runs <= 0.3


def test_an_interval_seldom_ever_misses_a_difference_that_moves():
    """The bound is 0.3 with no allowance."""
    rng, runs, missed = np.random.default_rng(5), 300, 0
    for _ in range(runs):
        counts, rates = rng.integers(1, 400, (30, 2)), rng.uniform(0.2, 0.4, (30, 2))
        shared = np.append(counts[0].min() / 2, (counts.prod(axis=1) / counts.sum(axis=1))[1:])
        truth = np.cumsum(shared * (rates[:, 0] - rates[:, 1])) / np.cumsum(shared)
        evidence = of_totals(counts, rng.binomial(counts, rates))
        _, lower, upper = evidence.differences_over_time(0, 1, 0.7)
        missed += ((truth < lower) | (truth > upper)).any()
    assert 0 < missed / runs <= 0.3
