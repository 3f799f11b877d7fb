"""From a table of results so far, give each arm's count, mean and confidence
interval, and its share of the next batch."""

from __future__ import annotations

import csv
import io
import sys
from argparse import ArgumentParser, Namespace

from klbandits import analysis
from klbandits._util.text import one_line
from klbandits.analysis._advise_report import COLUMNS
from klbandits.cli import _output, _policies, _source, _values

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
OWN_POLICIES = """\
  by-period  Thompson sampling within periods; the default if the table has them
  race       an even split among the arms not yet beaten, for an early verdict"""
FORMULA_STARTS = ("=", "+", "-", "@")


def list_choices() -> str:
    return f"{_policies.list_policies()}\n\n{OWN_POLICIES}"


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=False)
    add, share = parser.add_argument, _values.number_or_percentage
    add("--next", metavar="N", type=_values.whole(), help="batch size (default: 1000)")
    add("--policy", metavar="NAME", help="see below (default: by-period, or empirical-klucb)")
    add("--confidence", metavar="P", type=share, help="of each arm's interval (default: 0.95)")
    add("--min-share", metavar="P", type=share, help="the least share for each arm, such as 0.05")
    add("--min-count", metavar="N", type=_values.whole(0), help="split evenly until each arm has N")
    add(
        "--half-life",
        metavar="AGE",
        help="a row of this age counts half: 12h, 7d, 2w, or a number if --time has numbers",
    )
    formats = _output.add_options(parser, plot="the intervals and the shares")
    formats.add_argument("--csv", action="store_true", help="print CSV in place of a table")


def run(options: Namespace) -> int:
    advice = _output.call(analysis.advise, options)
    _output.show(advice, options, _print_csv if options.csv else print)
    return 0


def _print_csv(advice: analysis.Advice) -> None:
    if sys.stdout is None:  # It is closed, and print too would write nothing.
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # Labels are quoted, or a spreadsheet that splits at semicolons could start a formula in one.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    print(",".join(COLUMNS))
    for arm, *numbers in (vars(row).values() for row in advice.arms):
        label = one_line(arm) if sys.stdout.isatty() else arm
        writer.writerow([f"'{label}" if label.startswith(FORMULA_STARTS) else label, *numbers])
