"""The arms that a command works on: a table, or a named scenario."""

from __future__ import annotations

import dataclasses
import math
import textwrap
import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

from klbandits._bandit import Bandit
from klbandits._bandit.laws import sample_laws
from klbandits._tables import Table, read_table
from klbandits._tables.dates import ORDERS
from klbandits._tables.options import BLANKS, MARKS, SHAPE_OPTIONS, SHAPES, TableOptions
from klbandits.cli import _output, _values

SHAPES_HELP = """\
SHAPE is one of:
  --arm COL --reward COL [--weight COL]
  --arm COL --trials COL --successes COL
  --arm COL --trials COL --total COL
  --arm COL --counts COL=VALUE,...
  --wide [--columns COL,...]"""
TABLE_OPTIONS = (*(field.name for field in dataclasses.fields(TableOptions)), "columns")
FILE_OR_SCENARIO = "(FILE... SHAPE | --scenario NAME)"


def add_options(parser: ArgumentParser, *, scenario: bool) -> None:
    add = parser.add_argument_group("the arms", SHAPES_HELP).add_argument
    add(
        "files",
        metavar="FILE",
        nargs="*" if scenario else "+",
        help="a table of past rewards: CSV, .gz, .xlsx or .parquet; several add up",
    )
    add("--arm", metavar="COL", help="the column of the arms' labels")
    add("--reward", metavar="COL", help="the column of rewards, when each row is one reward")
    add("--weight", metavar="COL", help="the column that says how many rewards a row stands for")
    add("--trials", metavar="COL", help="the column that counts trials, such as views")
    add("--successes", metavar="COL", help="the column that counts successes, such as clicks")
    add("--total", metavar="COL", help="the column with the sum of the trials' rewards")
    add(
        "--counts",
        metavar="COL=VALUE,...",
        type=_values.rewards_by_column,
        help="columns of counts, each with the reward that it counts",
    )
    add("--wide", action="store_const", const=True, help="each column holds one arm's rewards")
    add("--columns", metavar="COL,...", type=_values.names, help="with --wide: only these")
    add(
        "--bounds",
        nargs=2,
        metavar=("LOW", "HIGH"),
        type=_values.number,
        help="the lowest and highest possible reward (default: 0 1, if the rewards fit)",
    )
    add("--cap", metavar="X", type=_values.number, help="clip rewards at X; the bounds are 0 X")
    add("--blank", choices=BLANKS, help="whether a blank reward is 0, or is left out")
    add("--minimize", action="store_true", help="lower is better, as for costs or errors")
    add("--decimal", choices=tuple(MARKS), help="the decimal mark, if the numbers do not show it")
    add("--encoding", metavar="NAME", help="the file's encoding, such as cp1252 (default: utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first with the columns)")
    if scenario:
        add("--scenario", metavar="NAME", help="a scenario from the list below, in place of FILE")


def add_time_options(parser: ArgumentParser, *, half_life: bool) -> None:
    add = parser.add_argument_group("time").add_argument
    add("--time", metavar="COL", help="the column of dates; warns if an arm has clearly changed")
    add("--dates", choices=ORDERS, help="how to read 01/02/2026, if no other date settles it")
    if half_life:
        add(
            "--half-life",
            metavar="AGE",
            type=_values.half_life,
            help="a row of this age counts half: 12h, 7d, 2w, or a number if --time has numbers",
        )


def list_scenarios() -> str:
    lines = [
        textwrap.fill(text, 79, initial_indent=f"  {name:<24}", subsequent_indent=" " * 26)
        for name, text in Bandit.scenarios().items()
    ]
    return "\n".join(["scenarios:", *lines])


def direction(options: Namespace) -> str:
    return "minimize" if options.minimize else "maximize"


def _given(options: Namespace) -> dict[str, Any]:
    values = {name: getattr(options, name, None) for name in TABLE_OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def _table_options(options: Namespace) -> dict[str, Any]:
    """The keywords for reading FILE, checked in the command line's words."""
    given = _given(options)
    for name, needed in (("columns", "wide"), ("half_life", "time"), ("dates", "time")):
        if name in given and needed not in given:
            raise ValueError(f"--{name.replace('_', '-')} needs --{needed}")
    if "columns" in given:
        given["wide"] = given.pop("columns")
    if "wide" in given and "arm" in given:
        raise ValueError("--arm does not go with --wide, where the columns' names are the arms")
    if "wide" not in given and "arm" not in given:
        raise ValueError("name the column of the arms' labels with --arm COL, or give --wide")
    if (shape := [name for name in SHAPE_OPTIONS if name in given]) not in SHAPES:
        ways = "; ".join(" ".join(f"--{name}" for name in names) for names in SHAPES)
        got = " ".join(f"--{name}" for name in shape) or "none"
        raise ValueError(f"name the rewards in one of these ways: {ways} (got {got})")
    if "bounds" in given:
        low, high = given["bounds"] = tuple(given["bounds"])
        good_end = low if options.minimize else min(high, given.get("cap", high))
        if not (low < high and math.isfinite(good_end)):
            needs = "LOW below HIGH with --minimize" if options.minimize else "HIGH above LOW"
            raise ValueError(f"--bounds needs a finite {needs}, not {low:g} {high:g}")
    return given


def load_table(options: Namespace) -> Table:
    table = read_table(options.files, **_table_options(options))
    for note in table.notes:
        warnings.warn(note, _output.Note, stacklevel=1)
    if table.bounds == (-math.inf, math.inf):  # The extremes of a sample are no safe guess.
        rewards = [end for values in table.values for end in (*values[:1], *values[-1:])]
        rewards += (options.counts or {}).values()
        raise ValueError(
            f"the rewards run from {min(rewards, default=0):.15g} to "
            f"{max(rewards, default=0):.15g}, not within 0 to 1; give the lowest and highest "
            "possible reward with --bounds LOW HIGH, or clip them with --cap X"
        )
    return table


def refuse_table_options(options: Namespace, other: str) -> None:
    for name in _given(options):
        raise ValueError(f"--{name} describes a FILE, and does not go with {other}")


def load_bandit(options: Namespace) -> Bandit:
    if bool(options.files) == (options.scenario is not None):
        names = ", ".join(Bandit.scenarios())
        raise ValueError(f"give either a FILE or --scenario NAME, which is one of {names}")
    if options.scenario is not None:
        refuse_table_options(options, "--scenario")
        return Bandit.scenario(options.scenario)
    table = load_table(options)
    return Bandit._from_laws(
        sample_laws(table.labels, table.values, table.weights), table.labels, table.bounds
    )


def stretched(bandit: Bandit, horizon: int) -> Bandit:
    """A scenario that changes gives each of its segments an equal part of the horizon."""
    if (parts := len(bandit.starts)) == 1:
        return bandit
    if horizon < parts:
        raise ValueError(f"--horizon must be at least {parts}, a round for each segment")
    return Bandit.piecewise(bandit.segments, [part * horizon // parts for part in range(parts)])
