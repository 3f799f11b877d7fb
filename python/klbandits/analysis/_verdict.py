"""`verdict`: has an arm won?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from klbandits._policies.options import checked_confidence, checked_steady, checked_tolerance
from klbandits._tables.labels import fold
from klbandits._tables.options import TableKeywords, TableOptions
from klbandits._tables.sums.periods import Periods
from klbandits._tables.table import Table
from klbandits._util import notes
from klbandits._util.hints import Unpack
from klbandits.analysis import _sentences
from klbandits.analysis._basis import PERIODS, basis_of
from klbandits.analysis._caveats import note_if_totals_mislead, warn_if_bounds_decide
from klbandits.analysis._evidence import check_tolerance, require_finite
from klbandits.analysis._judgement import Judgement
from klbandits.analysis._sources import load_table, position_of
from klbandits.analysis._verdict_plot import Timeline
from klbandits.analysis._verdict_report import VerdictReport
from klbandits.analysis._wording import metric_of

CONTROL_NAMES = ("control", "baseline", "original", "holdout")


def verdict(
    source: Any,
    *,
    control: str | int | None = None,
    confidence: float = 0.95,
    tolerance: float = 0.0,
    minimize: bool = False,
    split: Sequence[float] | Mapping[str, float] | None = None,
    steady: bool = False,
    **table: Unpack[TableKeywords],
) -> VerdictReport:
    """Say whether an arm has won, and if not, about how much longer that will take.

    However often you ask, the chance that a verdict is ever wrong is at most 1 - `confidence`. That
    needs a basis: periods, within which the arms are compared; or counts that agree with the
    `split`; or `steady`. With none, the verdict is withheld. Both bounds must be finite.

    - `source`, `**table`: as for `Bandit.read_csv`. A column of dates gives periods, and one of
      visitors' ids makes each count once, unless `time` or `unit` is "none".
    - `control`: the arm that the differences are from. By default it is the one called control,
      baseline, original or holdout, or else the first. The verdict does not use it.
    - `confidence`: of the verdict, and of each interval.
    - `tolerance`: accept a winner that may trail the best arm by this much, in the rewards' units.
      Equal arms need one to reach a verdict.
    - `minimize`: lower is better, as for costs or errors.
    - `split`: the fixed shares that were planned, in the arms' order or by label. The default is
      even.
    - `steady`: you state that the rates did not move, so the split is not checked.

    A `Note` says how the table was read, and a `Caveat` why to doubt the answer. A bad cell or
    option raises `ValueError`.

    >>> import io
    >>> pages = io.StringIO("page,views,clicks\\nold,20000,2000\\nnew,20000,2330")
    >>> verdict(pages, arm="page", trials="views", successes="clicks").sentence
    "'new' has won: it has the highest rate, with 95% confidence."
    """
    confidence, tolerance = checked_confidence(confidence), checked_tolerance(tolerance)
    steady = checked_steady(steady)
    with notes.collected() as remarks:
        data = load_table(source, TableOptions.of(table, is_for_analysis=True), minimize)
        require_finite(data.bounds)
        check_tolerance(tolerance, data.bounds)
        base = _control(control, data.labels)
        test = Judgement(data, minimize, confidence, tolerance)
        basis = basis_of(data, split, steady, has_winner=test.decided)
        if basis.name is None:
            test.withhold()
        else:
            test.note_joined_periods()
            note_if_totals_mislead(data, test.best, minimize)
            if not test.decided:
                warn_if_bounds_decide(data, minimize)
    labels, metric = data.labels, metric_of(data)
    arms = tuple(test.row(arm, base) for arm in range(len(labels)))
    racing = [labels[arm] for arm in test.contenders]
    if basis.withheld is not None:
        sentence = f"No verdict: {basis.withheld}."
    elif len(labels) == 1:
        sentence = _sentences.only_arm(labels)
    elif not test.decided:
        sentence = _sentences.still_open(racing, test.outlook(), metric, data)
    elif test.needs_tolerance():
        sentence = _sentences.no_worse(racing[0], labels, tolerance, confidence, metric)
    else:
        sentence = _sentences.has_won(
            racing[0], minimize, confidence, metric, basis.name == PERIODS
        )
    return VerdictReport(
        sentence=sentence + _sentences.VISIT_DATES * basis.needs_visit_dates,
        decided=test.decided,
        best=None if test.best is None else labels[test.best],
        contenders=tuple(racing),
        reached=test.reached,
        basis=basis.name,
        withheld=basis.withheld,
        remaining=test.remaining,
        remaining_periods=test.remaining_periods,
        control=labels[base],
        arms=arms,
        confidence=confidence,
        tolerance=tolerance,
        notes=tuple(remarks),
        metric=metric,
        bounds=data.bounds,
        minimize=bool(minimize),
        timeline=_timeline(data, test.periods),
    )


def _timeline(table: Table, periods: Periods | None) -> Timeline | None:
    if periods is None or table.time is None:
        return None
    return Timeline(periods=asdict(periods), column=table.time, has_dates=table.has_dates)


def _control(control: object, labels: tuple[str, ...]) -> int:
    if control is not None:
        return position_of(control, labels, "control")
    folded = list(map(fold, labels))
    return next((folded.index(name) for name in CONTROL_NAMES if name in folded), 0)
