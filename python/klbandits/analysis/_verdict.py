"""`verdict`: has an arm won?"""

from __future__ import annotations

import math
from typing import Any

from klbandits._policies.options import checked_confidence, checked_tolerance
from klbandits._tables.errors import listed
from klbandits._tables.labels import fold, label_of
from klbandits._tables.options import TableKeywords, TableOptions
from klbandits._util.hints import Unpack
from klbandits._util.spelling import option
from klbandits.analysis._caveats import warn_if_bounds_decide
from klbandits.analysis._evidence import evidence_of
from klbandits.analysis._report import finite, plain_count
from klbandits.analysis._sources import load_table
from klbandits.analysis._verdict_report import (
    IN_THE_RACE,
    NO_BETTER,
    OUT,
    WINNER,
    ArmVerdict,
    VerdictReport,
)
from klbandits.analysis._wording import Metric, about, metric_of, named, percent


def verdict(
    source: Any,
    *,
    control: str | int | None = None,
    confidence: float = 0.95,
    tolerance: float = 0.0,
    minimize: bool = False,
    **table: Unpack[TableKeywords],
) -> VerdictReport:
    """Say whether an arm has won, and if not, about how much longer that will take.

    However often you ask, the chance that a verdict is ever wrong is at most 1 - `confidence`,
    provided that the arms' means do not change. Both bounds of the rewards must be finite.

    - `source`, `**table`: a DataFrame, a path, an open file or a list of them, and the keywords of
      `Bandit.read_csv`.
    - `control`: the arm that the differences are from, by default the first. The verdict does not
      use it.
    - `confidence`: of the verdict, and of each interval.
    - `tolerance`: accept a winner that may trail the best arm by this much, in the rewards' units.
      Equal arms need one to reach a verdict.
    - `minimize`: lower is better, as for costs or errors.

    A `Note` says how the table was read, and a `Caveat` why to doubt the answer. A bad cell or
    option raises `ValueError`.

    >>> import io
    >>> pages = io.StringIO("page,views,clicks\\nold,20000,2000\\nnew,20000,2330")
    >>> verdict(pages, arm="page", trials="views", successes="clicks").sentence
    "'new' has won: it has the highest rate, with 95% confidence."
    """
    confidence, tolerance = checked_confidence(confidence), checked_tolerance(tolerance)
    data = load_table(source, TableOptions.of(table, is_for_analysis=True), minimize)
    labels, metric = data.labels, metric_of(data)
    evidence = evidence_of(data.values, data.weights, data.bounds, minimize)
    base = _position_of(control, labels)
    best, decided, contenders, reached = evidence.verdict(confidence, tolerance)
    more = evidence.rewards_to_verdict(confidence, tolerance)
    remaining = math.ceil(more) if math.isfinite(more) else None

    statuses = dict.fromkeys(contenders, NO_BETTER if decided else IN_THE_RACE)
    if decided:
        statuses[contenders[0]] = WINNER
    means, arms = evidence.means.tolist(), []
    for arm, (label, count) in enumerate(zip(labels, data.counts, strict=True)):
        gap = (0, 0, 0) if arm == base else evidence.difference(arm, base, confidence)
        relative = gap[0] / abs(means[base]) if means[base] else math.nan
        mean, difference, lower, upper, ratio = map(finite, (means[arm], *gap, relative))
        status = statuses.get(arm, OUT)
        arms.append(
            ArmVerdict(label, plain_count(count), mean, difference, lower, upper, ratio, status)
        )

    racing = [labels[arm] for arm in contenders]
    if len(labels) == 1:
        sentence = f"{named(labels)} is the only arm, so there is nothing to decide."
    elif decided:
        claim = f"it has the {'lowest' if minimize else 'highest'} {metric.noun}"
        if tolerance:
            claim = f"no other arm is better by {metric.gap(tolerance)} or more"
        sentence = f"{named(racing[:1])} has won: {claim}, with {percent(confidence)} confidence."
    else:
        race = f"{named(racing)} {'are' if len(racing) > 1 else 'is'} still in the race"
        sentence = f"No winner yet: {race}, and {_what_remains(remaining, arms, metric)}."

    if not decided:
        warn_if_bounds_decide(data, minimize)
    return VerdictReport(
        sentence=sentence,
        decided=decided,
        best=None if best is None else labels[best],
        contenders=tuple(racing),
        reached=reached,
        remaining=remaining,
        control=labels[base],
        arms=tuple(arms),
        confidence=confidence,
        tolerance=tolerance,
        metric=metric,
        bounds=data.bounds,
        minimize=bool(minimize),
    )


def _position_of(control: object, labels: tuple[str, ...]) -> int:
    if control is None:
        return 0
    if label_of(control) in labels:
        return labels.index(label_of(control))
    if len(alike := [at for at, label in enumerate(labels) if fold(label) == fold(control)]) == 1:
        return alike[0]
    raise ValueError(
        f"{option('control')} {control!r} is not an arm of the table, which has {listed(labels)}"
    )


def _what_remains(remaining: int | None, arms: list[ArmVerdict], metric: Metric) -> str:
    if untried := [row.arm for row in arms if row.mean is None]:
        return f"{named(untried)} must be tried first"
    if remaining is None:
        return f"they are so close that no end is in sight without a larger {option('tolerance')}"
    return (
        f"a verdict will take about {about(remaining)} more {metric.trials} if the "
        f"{metric.noun}s stay as they are"
    )
