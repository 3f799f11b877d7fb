"""From a table of results so far, say whether an arm has won, and if not, about
how much longer that will take. The answer holds however often you ask."""

from __future__ import annotations

import functools
from argparse import ArgumentParser, Namespace

from klbandits import analysis
from klbandits.cli import _output, _source, _values

SUMMARY = "say which arm has won, or how much longer the test must run"
USAGE = "FILE... SHAPE"
EXAMPLES = (
    "  klbandits verdict test.csv --arm page --trials views --successes clicks",
    "  klbandits verdict log.csv --arm page --reward bought --time date --unit user",
    "  klbandits verdict shop.csv --arm page --reward spent --blank zero --cap 500 \\\n"
    "      --control old --plot verdict.png",
    "  klbandits verdict errors.csv --wide --minimize --tolerance 0.001",
)


def list_choices() -> str:
    return ""


def add_proof_options(parser: ArgumentParser) -> None:
    """What a verdict must prove."""
    add = functools.partial(parser.add_argument, type=_values.number_or_percentage)
    add(
        "--confidence",
        metavar="P",
        help="a verdict is wrong with chance at most 1 - P (default: 0.95)",
    )
    add(
        "--tolerance",
        metavar="X",
        help="accept a winner that may trail the best by X, in the rewards' units (default: 0)",
    )


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=False)
    parser.add_argument(
        "--control", metavar="ARM", help="compare with this (default: control, or the first)"
    )
    parser.add_argument(
        "--split",
        metavar="SHARES",
        type=_values.shares,
        help="the fixed shares that were planned, as 90,10 or old=90,new=10 (default: even)",
    )
    parser.add_argument("--steady", action="store_true", help="state that the rates did not move")
    add_proof_options(parser)
    _output.add_options(parser, plot="each arm and its difference from the control", seed=False)


def run(options: Namespace) -> int:
    _output.show(_output.call(analysis.verdict, options), options)
    return 0
