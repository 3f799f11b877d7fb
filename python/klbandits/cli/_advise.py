"""From a table of results so far, give each arm's count, mean and confidence
interval, and its share of the next batch."""

from __future__ import annotations

import csv
import io
import sys
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits._tables import Table
from klbandits._util import text
from klbandits.cli import _batch, _catalogue, _doubts, _drawing, _output, _source, _values
from klbandits.cli._changes import warn_of_changes
from klbandits.cli._evidence import record_laws
from klbandits.cli._wording import Metric, decimals_for, percent, short

SUMMARY = "say where the next batch of traffic should go"
USAGE = "FILE... SHAPE"
EXAMPLES = (
    "  klbandits advise ads.csv --arm ad --trials views --successes clicks",
    "  klbandits advise log.csv --arm item --reward click --next 5000 --csv",
    "  klbandits advise stars.csv --arm dish --reward stars --bounds 1 5 --plot a.png",
    "  klbandits advise shop.xlsx --arm page --reward spent --blank zero --cap 500",
    "  klbandits advise days.csv --arm ad --trials views --successes clicks \\\n"
    "      --time day --half-life 7d --min-share 0.05",
)
list_choices = _catalogue.list_policies
FORMULA_STARTS = ("=", "+", "-", "@")


class Advice(NamedTuple):
    """One arm's line. The mean of an arm with no rewards is None, and so is an infinite end."""

    arm: str
    trials: float
    mean: float | None
    lower: float | None
    upper: float | None
    next: int
    share: float


COLUMNS = ("arm", "count", *Advice._fields[2:])  # A tuple's field cannot be called count.


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=False)
    _source.add_time_options(parser, half_life=True)
    add = parser.add_argument
    add(
        "--next", metavar="N", type=_values.whole(), default=1000, help="batch size (default: 1000)"
    )
    add(
        "--policy",
        metavar="NAME",
        type=_catalogue.policy_name,
        default="empirical-klucb",
        help="from the list below (default: %(default)s)",
    )
    add(
        "--confidence",
        metavar="P",
        type=_values.confidence,
        default=0.95,
        help="of each arm's interval (default: 0.95)",
    )
    add(
        "--min-share",
        metavar="P",
        type=_values.not_negative,
        default=0.0,
        help="give each arm at least this share of the batch, such as 0.05",
    )
    formats = _output.add_options(parser, plot="the intervals and the shares")
    formats.add_argument("--csv", action="store_true", help="print CSV in place of a table")


def run(options: Namespace) -> int:
    _output.check_outputs(options, "plot")
    table = _source.load_table(options)
    metric, advice = Metric.of(table, options), _advise(table, options)
    remedy = "--half-life makes the advice follow recent rows"
    warn_of_changes(table, metric, "Old rows count less here" if options.half_life else remedy)
    _doubts.warn_if_bounds_decide(table, options)
    _doubts.warn_if_seed_decides(options.policy, table)
    try:
        if options.plot is not None:
            _output.save_picture(
                options.plot, lambda figure: _draw(figure, advice, metric, table.bounds, options)
            )
    finally:
        if options.json:
            arms = [dict(zip(COLUMNS, line, strict=True)) for line in advice]
            settings = {name: getattr(options, name) for name in ("policy", "next", "confidence")}
            _output.print_json({"arms": arms, **settings})
        elif options.csv:
            _print_csv(advice)
        else:
            _print_table(advice, options)
    return 0


def _advise(table: Table, options: Namespace) -> list[Advice]:
    arms, size = table.labels, options.next
    if options.min_share * len(arms) > 1 + 1e-12:
        raise ValueError(
            f"--min-share must be at most 1/{len(arms):,} with {text.counted(len(arms), 'arm')}, "
            f"not {options.min_share:g}"
        )
    horizon = int(table.counts.sum()) + size
    policy = _catalogue.make_policy(options.policy, arms, table.bounds, horizon, options)
    record_laws(policy, table.values, table.weights)
    lower, upper = policy.intervals(options.confidence)
    batch = _share_out(policy, table, options).tolist()
    estimates = zip(policy.means, lower, upper, strict=True)
    finite = _output.finite
    return [
        Advice(arm, _output.count(count), finite(mean), finite(low), finite(high), n, n / size)
        for arm, count, (mean, low, high), n in zip(
            arms, table.counts, estimates, batch, strict=True
        )
    ]


def _share_out(policy: Any, table: Table, options: Namespace) -> NDArray[np.int64]:
    try:
        if options.policy in _catalogue.SEEK_A_VERDICT:  # These pull a loser on purpose.
            batch, perfect = policy.allocate(options.next), None
        else:
            batch = _batch.share_out(policy, table, options.next, minimize=options.minimize)
            perfect = table.bounds[0 if options.minimize else 1]
    except (ValueError, OverflowError) as error:
        raise ValueError(f"--next {options.next:,} is too large: {error}") from None
    return _batch.evened(_batch.with_floor(batch, options.min_share), table, perfect=perfect)


def _ranked(advice: list[Advice], options: Namespace) -> list[Advice]:
    """The largest share first, then the best mean."""
    sign = -1 if options.minimize else 1
    return sorted(advice, key=lambda line: (-line.next, -sign * (line.mean or 0.0)))


def _print_table(advice: list[Advice], options: Namespace) -> None:
    widths = (line.upper - line.lower for line in advice if line.upper and line.lower is not None)
    decimals = decimals_for(widths, 3)
    rows = [list(COLUMNS)]
    for arm, count, *estimates, pulls, share in _ranked(advice, options):
        shown = ["-" if value is None else f"{value:,.{decimals}f}" for value in estimates]
        rows.append([short(arm), f"{count:,.0f}", *shown, f"{pulls:,}", f"{share:.1%}"])
    print(text.table(rows))
    print(f"\nnext: how {options.policy} shares out a batch of {options.next:,}{_terms(options)}.")
    interval = f"lower, upper: a {percent(options.confidence)} interval for each arm's mean"
    if options.half_life is None:
        print(f"{interval}, valid at any time.")
    else:
        print(f"count, mean: each row weighed by its age.\n{interval}, as if those were counts.")


def _terms(options: Namespace) -> str:
    floor = f", with at least {percent(options.min_share)} each" if options.min_share else ""
    return f"{floor}; lower is better" if options.minimize else floor


def _print_csv(advice: list[Advice]) -> None:
    if sys.stdout is None:  # It is closed, and print too would write nothing.
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # Labels are quoted, or a spreadsheet that splits at semicolons could start a formula in one.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    print(",".join(COLUMNS))
    for arm, *numbers in advice:
        label = text.one_line(arm) if sys.stdout.isatty() else arm
        writer.writerow([f"'{label}" if label.startswith(FORMULA_STARTS) else label, *numbers])


def _draw(
    figure: Any,
    advice: list[Advice],
    metric: Metric,
    bounds: tuple[float, float],
    options: Namespace,
) -> None:
    drawn = _ranked(advice, options)[: _drawing.ARMS_DRAWN]
    part = f" (the {len(drawn)} of {len(advice):,} arms that get most)" * (len(drawn) < len(advice))
    title = f"Where the next {options.next:,} should go, by {options.policy}{_terms(options)}{part}"
    labels, counts = [line.arm for line in drawn], [line.trials for line in drawn]
    means, shares = _drawing.two_panels(figure, title, labels, counts, (3, 2))
    for row, line in enumerate(drawn):
        if line.mean is None:
            _drawing.write_in_row(means, row, "no rewards yet")
        else:
            _drawing.draw_interval(means, row, line.mean, (line.lower, line.upper), _drawing.OPEN)
            _drawing.write_above(means, row, line.mean, metric.brief(line.mean))
    label = f"{metric.name}, with its {percent(options.confidence)} interval"
    _drawing.finish_axis(means, label, bounds, as_percent=metric.is_rate)
    bars = shares.barh(range(len(drawn)), [line.share for line in drawn], 0.6, color=_drawing.GOOD)
    shares.bar_label(bars, [f"{line.next:,}" for line in drawn], padding=3)
    shares.margins(x=0.2)
    _drawing.finish_axis(shares, "share of the next batch", (0, 1), as_percent=True)
