"""Before a test, simulate how many rounds a verdict will take, with an even
split, top two and a race, and how much reward is lost on the way."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from klbandits import analysis
from klbandits._util.notes import warn
from klbandits.cli import _output, _source, _values, _verdict

SUMMARY = "say how long a test will take, before it starts"
USAGE = "(--means P,P,... | FILE... SHAPE | --scenario NAME)"
EXAMPLES = (
    "  klbandits plan --means 0.10,0.12",
    "  klbandits plan --means 2%,2%,2.5% --tolerance 0.001 --batch 5000 --plot plan.png",
    "  klbandits plan pilot.csv --arm page --trials views --successes clicks",
)
list_choices = _source.list_scenarios


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=True)
    add, whole = parser.add_argument, _values.whole()
    add("--means", metavar="P,P,...", type=_values.numbers, help="the rates that you expect")
    _verdict.add_proof_options(parser)
    add("--batch", metavar="B", type=whole, help="rounds in a period (default: about 100 periods)")
    add("--horizon", metavar="T", type=whole, help="give up a test after T rounds")
    add("--runs", metavar="N", type=whole, help="tests to simulate (default: 200; fewer if long)")
    add("--threads", metavar="N", type=whole, help="(default: every core)")
    _output.add_options(parser, plot="the chance of a verdict against the rounds")


def run(options: Namespace) -> int:
    plan = _output.call(analysis.plan, options)
    if options.plot is not None and not plan.results:
        warn("nothing was simulated, so there is no plot")
        options.plot = None
    _output.show(plan, options)
    return 0
