"""From a table of results so far, give each arm's count, mean and confidence
interval, and its share of the next batch."""

from __future__ import annotations

import csv
import io
import math
import sys
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from klbandits._bandit.tables import read_table
from klbandits._util.text import one_line, table
from klbandits.cli import _catalogue, _output, _source, _values
from klbandits.cli._held_back import warn_if_held_back

SUMMARY = "say where the next batch of traffic should go"
USAGE = "FILE --arm COL SHAPE"
EXAMPLES = (
    "  klbandits advise ads.csv --arm ad --trials views --successes clicks",
    "  klbandits advise log.csv --arm item --reward click --next 5000 --csv",
    "  klbandits advise stars.csv --arm dish --reward stars --bounds 1 5 --plot a.png",
)
list_choices = _catalogue.list_policies
FORMULA_STARTS = ("=", "+", "-", "@")
ARMS_DRAWN = 40
LABEL_WIDTH = 40


class Advice(NamedTuple):
    """One arm's line. The mean of an arm with no rewards is None, and so is an infinite end."""

    arm: str
    trials: int
    mean: float | None
    lower: float | None
    upper: float | None
    next: int
    share: float


COLUMNS = ("arm", "count", *Advice._fields[2:])  # A tuple's field cannot be called count.


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=False)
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
    formats = _output.add_options(parser, plot="the intervals and the shares")
    formats.add_argument("--csv", action="store_true", help="print CSV in place of a table")


def run(options: Namespace) -> int:
    _output.check_outputs(options, "plot")
    advice = _advise(options)
    try:
        if options.plot is not None:
            _output.save_picture(options.plot, lambda figure: _draw(figure, advice, options))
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


def _advise(options: Namespace) -> list[Advice]:
    past = read_table(options.file, **_source.table_options(options))
    extremes = [end for values in past.values if len(values) for end in (values[0], values[-1])]
    bounds = _source.known_bounds(options, min(extremes, default=0), max(extremes, default=0))
    horizon = int(sum(weights.sum() for weights in past.weights)) + options.next
    policy = _catalogue.make_policy(options.policy, past.labels, bounds, horizon, options.seed)
    for label, values, weights in zip(*past, strict=True):
        for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
            policy.update(label, value, int(weight))
    lower, upper = policy.intervals(options.confidence)
    try:
        batch = policy.allocate(options.next)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"--next {options.next:,} is too large: {error}") from None
    warn_if_held_back(policy, batch, lower, upper)
    estimates = zip(policy.means, lower, upper, strict=True)
    finite = _output.finite
    return [
        Advice(
            arm, int(count), finite(mean), finite(low), finite(high), pulls, pulls / options.next
        )
        for arm, count, (mean, low, high), pulls in zip(
            past.labels, policy.counts, estimates, batch.tolist(), strict=True
        )
    ]


def _ranked(advice: list[Advice]) -> list[Advice]:
    """The largest share first, then the best mean."""
    return sorted(advice, key=lambda line: (-line.next, -(line.mean or 0.0)))


def _short(label: str) -> str:
    if len(label) > LABEL_WIDTH:  # Long labels, such as addresses, often differ only at the end.
        label = f"{label[: LABEL_WIDTH // 2 - 3]}...{label[-LABEL_WIDTH // 2 :]}"
    return one_line(label)


def _print_table(advice: list[Advice], options: Namespace) -> None:
    # The same decimals throughout, enough to show the narrowest interval to two digits.
    spans = [line.upper - line.lower for line in advice if line.upper and line.lower is not None]
    narrowest = min((span for span in spans if 0 < span < math.inf), default=0.01)
    decimals = min(max(2 - math.floor(math.log10(narrowest)), 0), 12)
    rows = [list(COLUMNS)]
    for arm, count, *estimates, pulls, share in _ranked(advice):
        shown = ["-" if value is None else f"{value:,.{decimals}f}" for value in estimates]
        rows.append([_short(arm), f"{count:,}", *shown, f"{pulls:,}", f"{share:.1%}"])
    print(table(rows))
    print(f"\nnext: how {options.policy} shares out a batch of {options.next:,}.")
    print(f"lower, upper: a {_percent(options)} interval for each arm's mean, valid at any time.")


def _percent(options: Namespace) -> str:
    return f"{100 * options.confidence:.12g}%"


def _print_csv(advice: list[Advice]) -> None:
    if sys.stdout is None:  # It is closed, and print too would write nothing.
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # Labels are quoted, or a spreadsheet that splits at semicolons could start a formula in one.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    print(",".join(COLUMNS))
    for arm, *numbers in advice:
        label = one_line(arm) if sys.stdout.isatty() else arm
        writer.writerow([f"'{label}" if label.startswith(FORMULA_STARTS) else label, *numbers])


def _draw(figure: Any, advice: list[Advice], options: Namespace) -> None:
    drawn = _ranked(advice)[:ARMS_DRAWN]
    rows = range(len(drawn))
    figure.set_size_inches(9, 1.6 + 0.26 * len(drawn))
    means, shares = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for row, line in enumerate(drawn):
        if line.mean is None:
            where = means.get_yaxis_transform()
            means.text(0.02, row, "no rewards yet", va="center", color="0.4", transform=where)
        else:
            left = line.mean if line.lower is None else line.lower
            means.plot([left, line.upper], [row, row], color="C0")
            means.plot(line.mean, row, "<" if line.lower is None else "o", color="C0")
    means.set_yticks(rows, [_short(line.arm) for line in drawn], parse_math=False, usetex=False)
    means.set(xlabel=f"Mean and {_percent(options)} interval", ylim=(len(drawn) - 0.5, -0.5))
    means.grid(axis="x", alpha=0.3)
    bars = shares.barh(rows, [100 * line.share for line in drawn], color="C1")
    shares.bar_label(bars, [f"{line.next:,}" for line in drawn], padding=3)
    shares.margins(x=0.2)
    shares.set(xlabel="Share of the next batch (%)")
    part = f" (the {len(drawn)} of {len(advice):,} arms that get most)" * (len(drawn) < len(advice))
    figure.suptitle(f"The next {options.next:,}, by {options.policy}{part}")
