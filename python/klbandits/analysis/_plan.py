"""`plan`: how long will a test take?"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from klbandits._bandit import Bandit
from klbandits._experiments import Identification, identify
from klbandits._policies import Policy
from klbandits._policies.optimistic import EmpiricalKLUCB
from klbandits._policies.options import checked_confidence, checked_tolerance
from klbandits._policies.verdicts import EmpiricalTopTwo, RoundRobin, TopTwo
from klbandits._tables.options import TableKeywords
from klbandits._util.checks import LONGEST_HORIZON, real_array, whole_number
from klbandits._util.hints import Unpack
from klbandits._util.spelling import option
from klbandits.analysis import _sources
from klbandits.analysis._evidence import evidence_of, pays_only_bounds, require_finite
from klbandits.analysis._plan_report import EVEN, QUANTILES, TOP_TWO, Forecast, Plan
from klbandits.analysis._report import finite
from klbandits.analysis._wording import about, percent, rounded

MOST_RUNS, FEWEST_RUNS = 200, 20
ROUNDS_IN_ALL = 2e7  # The default runs shrink to keep a plan near this, and so to seconds.
LONGEST_TEST = 2e7  # Beyond this estimate, only a horizon starts a simulation.
BINS = 256  # For a distribution with more values, whose every look would be slow.
HORIZON_PER_ESTIMATE, LOOKS_PER_ESTIMATE = 10, 100


def plan(
    source: Any = None,
    *,
    means: Sequence[float] | None = None,
    scenario: str | None = None,
    confidence: float = 0.95,
    tolerance: float = 0.0,
    minimize: bool = False,
    batch: int | None = None,
    horizon: int | None = None,
    runs: int | None = None,
    threads: int | None = None,
    seed: int = 0,
    **table: Unpack[TableKeywords],
) -> Plan:
    """Simulate how many rounds a verdict will take, with an even split and with top two.

    - `source`, `means`, `scenario`: give one: the table of a pilot, as for `verdict`; the rates
      that you expect; or one of `Bandit.scenarios()`.
    - `confidence`, `tolerance`, `minimize`: as for `verdict`.
    - `batch`: rounds between looks, by default for about 100 looks a test. Top two learns only at a
      look.
    - `horizon`: a test with no verdict by this round is given up. The default is ten times the
      estimate. If that estimate is above 2e7 rounds, nothing is simulated without a horizon.
    - `runs`: tests simulated with each split: by default 200, and down to 20 for long tests.
    - `threads`, `seed`: as for `klbandits.identify`.

    >>> plan(means=[0.1, 0.3], runs=20).policies["even split"].decided
    1.0
    """
    confidence, tolerance = checked_confidence(confidence), checked_tolerance(tolerance)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    batch, horizon, runs = (
        None if value is None else whole_number(name, value, 1, LONGEST_HORIZON)
        for name, value in (("batch", batch), ("horizon", horizon), ("runs", runs))
    )
    direction = _sources.direction(minimize)
    bandit = _bandit(source, means, scenario, table, minimize)
    estimate = _estimate(bandit, confidence, tolerance, minimize)
    shown = math.ceil(estimate) if math.isfinite(estimate) else None
    asked: dict[str, Any] = {"confidence": confidence, "tolerance": tolerance, "seed": seed}
    if horizon is None and estimate > LONGEST_TEST:
        return Plan(sentence=_too_long(shown), estimate=shown, **asked)

    limit = horizon or max(round(rounded(HORIZON_PER_ESTIMATE * estimate)), 1000)
    usual = min(estimate, limit)
    batch = batch or 10 ** max(round(math.log10(usual / LOOKS_PER_ESTIMATE)), 0)
    horizon = horizon or max(limit, HORIZON_PER_ESTIMATE * batch)
    runs = runs or int(np.clip(ROUNDS_IN_ALL // usual // 10 * 10, FEWEST_RUNS, MOST_RUNS))
    asked |= {"runs": runs, "batch": batch}
    results = {
        name: identify(policy, bandit, horizon, threads=threads, **asked)
        for name, policy in _policies(bandit, tolerance, direction).items()
    }
    forecasts = {name: _forecast(result) for name, result in results.items()}
    return Plan(
        sentence=_sentence(forecasts, horizon, confidence),
        estimate=shown,
        policies=forecasts,
        horizon=horizon,
        results=results,
        **asked,
    )


def _bandit(
    source: Any, means: Any, scenario: str | None, table: TableKeywords, minimize: bool
) -> Bandit:
    if sum(each is not None for each in (source, means, scenario)) != 1:
        raise ValueError(f"give one of {option('means')}, a table and {option('scenario')}")
    if isinstance(source, list | tuple) and any(isinstance(each, float) for each in source):
        raise TypeError(f"the first argument is a table; give rates as {option('means', source)}")
    if means is not None:
        _sources.refuse_table_keywords(table, "means")
        rates = real_array("means", means)
        if rates.size < 2 or not ((rates >= 0) & (rates <= 1)).all():
            raise ValueError(
                f"{option('means')} must be two or more rates from 0 to 1, such as 0.10 and 0.12, "
                f"not {rates.tolist()}"
            )
        return Bandit.bernoulli(means)
    bandit = _sources.load_bandit(source, scenario, table, minimize)
    if len(bandit.starts) > 1:
        raise ValueError(f"the arms of {scenario} change, and a verdict assumes they do not")
    if len(bandit) == 1:
        raise ValueError("a test needs two arms or more, and the table has one")
    require_finite(bandit.bounds)
    return bandit


def _policies(bandit: Bandit, tolerance: float, direction: str) -> dict[str, Policy]:
    """They keep what `verdict` would use: means of coin flips, or else whole distributions."""
    arms = bandit.labels
    common: dict[str, Any] = {"bounds": bandit.bounds, "direction": direction}
    if all(
        kind == "bernoulli" or (kind == "discrete" and pays_only_bounds(law[:1], bandit.bounds))
        for kind, *law in bandit._laws
    ):
        return {
            EVEN: RoundRobin(arms, **common),
            TOP_TWO: TopTwo(arms, tolerance=tolerance, **common),
        }
    if any(kind != "discrete" or len(law[0]) > BINS for kind, *law in bandit._laws):
        common["bins"] = BINS
    return {
        # RoundRobin keeps only means. A floor of 1/K splits the traffic evenly, at random.
        EVEN: EmpiricalKLUCB(arms, min_share=1 / len(arms), **common),
        TOP_TWO: EmpiricalTopTwo(arms, tolerance=tolerance, **common),
    }


def _estimate(bandit: Bandit, confidence: float, tolerance: float, minimize: bool) -> float:
    """The rounds that an even split would take if every sample matched its distribution exactly."""
    low, high = bandit.bounds
    values, weights = [], []
    for (kind, *law), mean in zip(bandit._laws, bandit.means, strict=True):
        # All weight on the two bounds is exact for coin flips, and the slowest case otherwise.
        atoms, masses = law if kind == "discrete" else ([low, high], [high - mean, mean - low])
        values.append(np.array(atoms))
        weights.append(np.array(masses) / np.sum(masses))
    evidence = evidence_of(values, weights, bandit.bounds, minimize)
    return len(bandit) + evidence.rewards_to_verdict(confidence, tolerance)


def _forecast(result: Identification) -> Forecast:
    rounds = np.where(result.decided, result.rounds, math.inf)
    ends = np.quantile(rounds, QUANTILES, method="inverted_cdf")
    return Forecast(
        float(result.decided.mean()),
        float(result.wrong.mean()),
        float(result.rounds.mean()),
        finite(result.summary().stderr),
        dict(zip(QUANTILES, map(finite, ends), strict=True)),
        float(result.regret.mean()),
    )


def _too_long(estimate: int | None) -> str:
    tolerance = option("tolerance")
    if estimate is None:
        return f"No end is in sight: the best arms are equal, so give a {tolerance}."
    return (
        f"An even split needs about {about(estimate)} rounds, too many to simulate by default: "
        f"give a {tolerance} to shorten the test, or a {option('horizon')}."
    )


def _sentence(forecasts: dict[str, Forecast], horizon: int, confidence: float) -> str:
    even, top_two = forecasts[EVEN], forecasts[TOP_TWO]
    first, second = (
        f"more than {horizon:,}" if median is None else f"about {about(median)}"
        for median in (even.quantiles[0.5], top_two.quantiles[0.5])
    )
    noise = 2 * math.hypot(even.stderr or 0, top_two.stderr or 0)
    if abs(even.rounds - top_two.rounds) <= noise:
        second = "about the same"
    return (
        f"A verdict at {percent(confidence)} confidence typically takes {first} rounds with an "
        f"even split, and {second} with top two."
    )
