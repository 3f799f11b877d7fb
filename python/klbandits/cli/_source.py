"""The flags that name the arms: a table, or a scenario."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace
from typing import Any

from klbandits._bandit import Bandit
from klbandits._tables.dates import ORDERS
from klbandits._tables.options import BLANKS, MARKS, TableKeywords
from klbandits.analysis import _sources
from klbandits.cli import _values

SHAPES_HELP = """\
SHAPE is one of:
  --arm COL --reward COL [--weight COL]
  --arm COL --trials COL --successes COL
  --arm COL --trials COL --total COL
  --arm COL --counts COL=VALUE,...
  --wide [--columns COL,...]"""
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
            help="a row of this age counts half: 12h, 7d, 2w, or a number if --time has numbers",
        )


def list_scenarios() -> str:
    lines = [
        textwrap.fill(text, 79, initial_indent=f"  {name:<24}", subsequent_indent=" " * 26)
        for name, text in Bandit.scenarios().items()
    ]
    return "\n".join(["scenarios:", *lines])


def load_bandit(options: Namespace) -> Bandit:
    table: Any = {name: getattr(options, name) for name in TableKeywords.__annotations__}
    return _sources.load_bandit(options.files or None, options.scenario, table, options.minimize)
