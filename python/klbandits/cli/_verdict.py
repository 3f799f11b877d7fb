"""From a table of results so far, say whether an arm has won, and if not, about
how much longer that will take. The answer holds however often you ask."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from klbandits._policies.optimistic import KLUCB, EmpiricalKLUCB
from klbandits._tables import Table
from klbandits._tables.errors import listed
from klbandits._tables.labels import fold, label_of
from klbandits._util import text
from klbandits.cli import _doubts, _drawing, _output, _source, _values
from klbandits.cli._changes import warn_of_changes
from klbandits.cli._evidence import pays_only_bounds, record_laws
from klbandits.cli._wording import Metric, about, decimals_for, named, percent, short

SUMMARY = "say which arm has won, or how much longer the test must run"
USAGE = "FILE... SHAPE"
EXAMPLES = (
    "  klbandits verdict test.csv --arm page --trials views --successes clicks",
    "  klbandits verdict shop.csv --arm page --reward spent --blank zero --cap 500 \\\n"
    "      --control old --plot verdict.png",
    "  klbandits verdict errors.csv --wide --minimize --tolerance 0.001",
)
WINNER, IN_THE_RACE, NO_BETTER, OUT = "winner", "in the race", "within tolerance", "out"
COLOURS = {
    WINNER: _drawing.GOOD,
    IN_THE_RACE: _drawing.OPEN,
    NO_BETTER: _drawing.OPEN,
    OUT: _drawing.OUT,
}


class Standing(NamedTuple):
    """One arm's line. `difference`, its interval and `relative` are against the control."""

    arm: str
    trials: float
    mean: float | None
    difference: float | None
    lower: float | None
    upper: float | None
    relative: float | None
    status: str


COLUMNS = ("arm", "count", *Standing._fields[2:])  # A tuple's field cannot be called count.


class Answer(NamedTuple):
    sentence: str
    decided: bool
    best: str | None
    contenders: list[str]
    reached: float
    remaining: int | None
    control: str
    arms: list[Standing]


def list_choices() -> str:
    return ""


def add_proof_options(parser: ArgumentParser) -> None:
    """What a verdict must prove."""
    parser.add_argument(
        "--confidence",
        metavar="P",
        type=_values.confidence,
        default=0.95,
        help="a verdict is wrong with chance at most 1 - P (default: 0.95)",
    )
    parser.add_argument(
        "--tolerance",
        metavar="X",
        type=_values.not_negative,
        default=0.0,
        help="accept a winner that may trail the best by X, in the rewards' units (default: 0)",
    )


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=False)
    _source.add_time_options(parser, half_life=False)
    parser.add_argument("--control", metavar="ARM", help="compare with this (default: the first)")
    add_proof_options(parser)
    _output.add_options(parser, plot="each arm and its difference from the control", seed=False)


def require_finite(bounds: tuple[float, float]) -> None:
    if not math.isfinite(bounds[1] - bounds[0]):
        raise ValueError(
            f"a verdict needs two finite bounds, not {bounds[0]:g} and {bounds[1]:g}: no sample "
            "rules out a rare reward of any size. Give --bounds LOW HIGH or --cap X"
        )


def run(options: Namespace) -> int:
    _output.check_outputs(options, "plot")
    table = _source.load_table(options)
    metric = Metric.of(table, options)
    answer = _judge(table, metric, options)
    warn_of_changes(table, metric, "A verdict assumes that the arms stay as they are")
    if not answer.decided:
        _doubts.warn_if_bounds_decide(table, options)
    try:
        if options.plot is not None:
            _output.save_picture(
                options.plot, lambda figure: _draw(figure, answer, metric, table.bounds, options)
            )
    finally:
        if options.json:
            arms = [dict(zip(COLUMNS, line, strict=True)) for line in answer.arms]
            settings = {name: getattr(options, name) for name in ("confidence", "tolerance")}
            _output.print_json({**answer._asdict(), "arms": arms, **settings})
        else:
            _print_table(answer, metric, options)
    return 0


def _control(labels: tuple[str, ...], wanted: str | None) -> str:
    if wanted is None:
        return labels[0]
    if label_of(wanted) in labels:
        return label_of(wanted)
    if len(alike := [label for label in labels if fold(label) == fold(wanted)]) == 1:
        return alike[0]
    raise ValueError(f"--control {wanted!r} is no arm of the table, which has {listed(labels)}")


def _judge(table: Table, metric: Metric, options: Namespace) -> Answer:
    require_finite(table.bounds)
    control = _control(table.labels, options.control)
    # A verdict depends on what the policy keeps, the means or the laws, and not on how it chooses.
    kind: Any = KLUCB if pays_only_bounds(table.values, table.bounds) else EmpiricalKLUCB
    policy = kind(table.labels, bounds=table.bounds, direction=_source.direction(options))
    record_laws(policy, table.values, table.weights)
    verdict = policy.verdict(options.confidence, tolerance=options.tolerance)
    more = policy._rewards_to_verdict(options.confidence, options.tolerance)
    remaining = math.ceil(more) if math.isfinite(more) else None
    means, contenders = policy.means.tolist(), set(verdict.contenders)
    base = abs(means[table.labels.index(control)])
    arms = []
    for arm, count, mean in zip(table.labels, table.counts, means, strict=True):
        gap = (0, 0, 0) if arm == control else policy.difference(arm, control, options.confidence)
        status = OUT if arm not in contenders else NO_BETTER if verdict.decided else IN_THE_RACE
        if verdict.decided and arm == verdict.best:
            status = WINNER
        numbers = map(_output.finite, (mean, *gap, gap[0] / base if base > 0 else math.nan))
        arms.append(Standing._make([arm, _output.count(count), *numbers, status]))
    sentence = _sentence(verdict, remaining, arms, metric, options)
    found = verdict.decided, verdict.best, list(verdict.contenders), verdict.reached
    return Answer(sentence, *found, remaining, control, arms)


def _sentence(
    verdict: Any, remaining: int | None, arms: list[Standing], metric: Metric, options: Namespace
) -> str:
    if len(arms) == 1:
        return f"{named([arms[0].arm])} is the only arm, so there is nothing to decide."
    if verdict.decided:
        confidence = percent(options.confidence)
        claim = f"it has the {'lowest' if options.minimize else 'highest'} {metric.noun}"
        if options.tolerance:
            claim = f"no other arm is better by {metric.gap(options.tolerance)} or more"
        return f"{named([verdict.best])} has won: {claim}, with {confidence} confidence."
    contenders = list(verdict.contenders)
    race = f"{named(contenders)} {'are' if len(contenders) > 1 else 'is'} still in the race"
    if untried := [line.arm for line in arms if line.mean is None]:
        outlook = f"{named(untried)} must be tried first"
    elif remaining is None:
        outlook = "they are so close that no end is in sight without a larger --tolerance"
    else:
        outlook = (
            f"a verdict will take about {about(remaining)} more {metric.trials} if the "
            f"{metric.noun}s stay as they are"
        )
    return f"No winner yet: {race}, and {outlook}."


def _print_table(answer: Answer, metric: Metric, options: Namespace) -> None:
    ends = [(line.lower, line.upper) for line in answer.arms]
    widths = (
        metric.scale * (high - low) for low, high in ends if low is not None and high is not None
    )
    decimals = decimals_for(widths, 3 if len(ends) > 1 else 1)

    def shown(value: float | None, sign: str = "+") -> str:
        return "-" if value is None else f"{value * metric.scale:{sign},.{decimals}f}"

    confidence = percent(options.confidence)
    rows = [
        ["arm", "count", metric.noun, "difference", f"{confidence} interval", "relative", "status"]
    ]
    for line in answer.arms:
        against = ["control", "", ""]
        if line.arm != answer.control:
            relative = "-" if line.relative is None else f"{line.relative:+.1%}"
            against = [
                shown(line.difference),
                f"{shown(line.lower)} to {shown(line.upper)}",
                relative,
            ]
        mean = shown(line.mean, "") + "%" * (metric.is_rate and line.mean is not None)
        rows.append([short(line.arm), f"{line.trials:,.0f}", mean, *against, line.status])
    print(f"{answer.sentence}\n\n{text.table(rows)}\n")
    points = ", in percentage points" * metric.is_rate
    print(f"difference: {metric.name}, less that of {named([answer.control])}{points}.")
    print("The verdict and each interval hold however often you look.")


def _draw(
    figure: Any, answer: Answer, metric: Metric, bounds: tuple[float, float], options: Namespace
) -> None:
    sign = -1 if options.minimize else 1
    ranked = sorted(answer.arms, key=lambda line: (line.mean is None, -sign * (line.mean or 0)))
    drawn = ranked[: _drawing.ARMS_DRAWN]
    drawn += [line for line in ranked[len(drawn) :] if line.arm == answer.control]
    part = f" Drawn: {len(drawn)} of {len(ranked):,} arms." * (len(drawn) < len(ranked))
    labels, counts = [line.arm for line in drawn], [line.trials for line in drawn]
    means, gaps = _drawing.two_panels(figure, answer.sentence + part, labels, counts, (1, 1))
    start = min(max(0.0, bounds[0]), bounds[1])
    for row, line in enumerate(drawn):
        colour = COLOURS[line.status]
        if line.mean is None:
            _drawing.write_in_row(means, row, "no rewards yet")
            continue
        means.barh(row, line.mean - start, 0.6, left=start, color=colour, alpha=0.35)
        _drawing.write_in_row(means, row, f"{metric.brief(line.mean)}, {line.status}", "black")
        if line.arm == answer.control:
            gaps.plot(0, row, "s", color=colour)
            _drawing.write_above(gaps, row, 0, "control")
        elif line.difference is not None:
            _drawing.draw_interval(gaps, row, line.difference, (line.lower, line.upper), colour)
            relative = "" if line.relative is None else f" ({line.relative:+.1%})"
            amount = "+" * (line.difference > 0) + metric.gap(line.difference)
            _drawing.write_above(gaps, row, line.difference, amount + relative)
    better = " (lower is better)" * options.minimize
    _drawing.finish_axis(means, metric.name + better, bounds, as_percent=metric.is_rate)
    gaps.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    gaps.margins(x=0.12)
    control, confidence = named([answer.control]), percent(options.confidence)
    label = f"difference from {control}, with its {confidence} interval"
    width = bounds[1] - bounds[0]
    _drawing.finish_axis(gaps, label, (-width, width), as_percent=metric.is_rate)
