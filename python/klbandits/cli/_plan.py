"""Before a test, simulate how many rounds a verdict will take, with the traffic
split evenly and with top two, and how much reward is lost on the way."""

from __future__ import annotations

import copy
import math
import textwrap
import warnings
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

import numpy as np

from klbandits._bandit import Bandit
from klbandits._experiments.simulation import identify
from klbandits._policies.optimistic import EmpiricalKLUCB
from klbandits._policies.verdicts import EmpiricalTopTwo, RoundRobin, TopTwo
from klbandits._util import text
from klbandits._version import __version__
from klbandits.cli import _drawing, _output, _source, _values, _verdict
from klbandits.cli._evidence import pays_only_bounds, record_laws
from klbandits.cli._wording import about, percent

SUMMARY = "say how long a test will take, before it starts"
USAGE = "(--means P,P,... | FILE... SHAPE | --scenario NAME)"
EXAMPLES = (
    "  klbandits plan --means 0.10,0.12",
    "  klbandits plan --means 2%,2%,2.5% --tolerance 0.001 --batch 5000 --plot plan.png",
    "  klbandits plan pilot.csv --arm page --trials views --successes clicks",
)
list_choices = _source.list_scenarios
QUANTILES = (0.1, 0.5, 0.9)
EVEN, TOP_TWO = "even split", "top two"
MOST_RUNS, FEWEST_RUNS = 200, 20
ROUNDS_IN_ALL = 2e7  # The default runs shrink to keep a plan near this, and so to seconds.
LONGEST_TEST = 2e7  # Beyond this estimate, only --horizon starts a simulation.
BINS = 256  # For a law with more values, whose every look would be slow.
HORIZON_PER_ESTIMATE, LOOKS_PER_ESTIMATE = 10, 100


class Outlook(NamedTuple):
    """Of one way to split the traffic. A quantile beyond the horizon is None."""

    decided: float
    wrong: float
    rounds: float
    stderr: float | None
    quantiles: dict[float, float | None]
    lost: float


class Plan(NamedTuple):
    sentence: str
    estimate: int | None
    policies: dict[str, Outlook]
    horizon: int | None = None
    runs: int = 0
    batch: int | None = None


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=True)
    add, whole = parser.add_argument, _values.whole()
    add("--means", metavar="P,P,...", type=_values.rates, help="the rates that you expect")
    _verdict.add_proof_options(parser)
    add("--batch", metavar="B", type=whole, help="rounds between looks (default: about 100 looks)")
    add("--horizon", metavar="T", type=whole, help="give up a test after T rounds")
    add("--runs", metavar="N", type=whole, help="tests to simulate (default: 200; fewer if long)")
    add("--threads", metavar="N", type=whole, help="(default: every core)")
    _output.add_options(parser, plot="the chance of a verdict against the rounds")


def run(options: Namespace) -> int:
    _output.check_outputs(options, "plot")
    plan, results = _simulate(_bandit(options), options)
    try:
        if options.plot is not None and results:
            _output.save_picture(options.plot, lambda figure: _draw(figure, plan, results))
        elif options.plot is not None:
            warnings.warn("nothing was simulated, so there is no plot", stacklevel=1)
    finally:
        if options.json:
            policies = {name: outlook._asdict() for name, outlook in plan.policies.items()}
            settings = {
                name: getattr(options, name) for name in ("confidence", "tolerance", "seed")
            }
            report = {**plan._asdict(), "policies": policies, **settings, "version": __version__}
            _output.print_json(report)
        else:
            _print_table(plan)
    return 0


def _bandit(options: Namespace) -> Bandit:
    if sum(map(bool, (options.means, options.files, options.scenario))) != 1:
        raise ValueError("give one of --means P,P,..., a FILE and --scenario NAME")
    if options.means:
        _source.refuse_table_options(options, "--means")
        return Bandit.bernoulli(options.means)
    bandit = _source.load_bandit(options)
    if len(bandit.starts) > 1:
        raise ValueError(
            f"the arms of {options.scenario} change, and a verdict assumes they do not"
        )
    if len(bandit) == 1:
        raise ValueError("a test needs two arms or more, and the table has one")
    _verdict.require_finite(bandit.bounds)
    return bandit


def _policies(bandit: Bandit, options: Namespace) -> dict[str, Any]:
    """They keep what `verdict` would use: the means of coin flips, and otherwise whole laws."""
    arms, tolerance = bandit.labels, options.tolerance
    common: dict[str, Any] = {"bounds": bandit.bounds, "direction": _source.direction(options)}
    if all(
        kind == "bernoulli" or (kind == "discrete" and pays_only_bounds(law[:1], bandit.bounds))
        for kind, *law in bandit._laws
    ):
        return {
            EVEN: RoundRobin(arms, **common),
            TOP_TWO: TopTwo(arms, tolerance=tolerance, **common),
        }
    if any(kind != "discrete" or len(law[0]) > BINS for kind, *law in bandit._laws):
        common["bins"] = BINS
    return {
        # RoundRobin keeps no laws. A floor of 1/K splits the traffic evenly, at random.
        EVEN: EmpiricalKLUCB(arms, min_share=1 / len(arms), **common),
        TOP_TWO: EmpiricalTopTwo(arms, tolerance=tolerance, **common),
    }


def _estimate(even: Any, bandit: Bandit, options: Namespace) -> float:
    """The rounds that an even split would take if every arm's rewards followed its law exactly."""
    low, high = bandit.bounds
    values, weights = [], []
    for (kind, *law), mean in zip(bandit._laws, bandit.means, strict=True):
        # The law on the two bounds is exact for coin flips, and the slowest for any other.
        atoms, masses = law if kind == "discrete" else ([low, high], [high - mean, mean - low])
        values.append(np.array(atoms))
        weights.append(np.array(masses) / np.sum(masses))
    policy = copy.copy(even)
    record_laws(policy, values, weights)
    return len(bandit) + float(policy._rewards_to_verdict(options.confidence, options.tolerance))


def _simulate(bandit: Bandit, options: Namespace) -> tuple[Plan, dict[str, Any]]:
    policies = _policies(bandit, options)
    estimate = _estimate(policies[EVEN], bandit, options)
    shown = math.ceil(estimate) if math.isfinite(estimate) else None
    if options.horizon is None and estimate > LONGEST_TEST:
        sentence = "No end is in sight: the best arms are equal, so give a --tolerance."
        if shown is not None:
            sentence = (
                f"An even split needs about {about(shown)} rounds, too many to simulate unasked: "
                "give a --tolerance to shorten the test, or a --horizon."
            )
        return Plan(sentence, shown, {}), {}
    horizon = options.horizon or max(round(float(f"{HORIZON_PER_ESTIMATE * estimate:.2g}")), 1000)
    usual = min(estimate, horizon)
    batch = options.batch or 10 ** max(round(math.log10(usual / LOOKS_PER_ESTIMATE)), 0)
    if options.horizon is None:
        horizon = max(horizon, HORIZON_PER_ESTIMATE * batch)
    runs = options.runs or int(np.clip(ROUNDS_IN_ALL // usual // 10 * 10, FEWEST_RUNS, MOST_RUNS))
    names = ("confidence", "tolerance", "seed", "threads")
    settings = {name: getattr(options, name) for name in names}
    results = {
        name: identify(policy, bandit, horizon, runs=runs, batch=batch, **settings)
        for name, policy in policies.items()
    }
    outlooks = {name: _outlook(result) for name, result in results.items()}
    sentence = _sentence(outlooks, horizon, options.confidence)
    return Plan(sentence, shown, outlooks, horizon, runs, batch), results


def _outlook(result: Any) -> Outlook:
    rounds = np.where(result.decided, result.rounds, math.inf)
    ends = np.quantile(rounds, QUANTILES, method="inverted_cdf")
    return Outlook(
        float(result.decided.mean()),
        float(result.wrong.mean()),
        float(result.rounds.mean()),
        _output.finite(result.summary().stderr),
        dict(zip(QUANTILES, map(_output.finite, ends), strict=True)),
        float(result.regret.mean()),
    )


def _sentence(outlooks: dict[str, Outlook], horizon: int, confidence: float) -> str:
    even, top_two = outlooks[EVEN], outlooks[TOP_TWO]
    first, second = (
        f"more than {horizon:,}" if median is None else f"about {about(median)}"
        for median in (even.quantiles[0.5], top_two.quantiles[0.5])
    )
    noise = 2 * math.hypot(even.stderr or 0, top_two.stderr or 0)
    if abs(even.rounds - top_two.rounds) <= noise:
        second = "about the same"
    return (
        f"A verdict at {percent(confidence)} confidence typically takes {first} rounds with an "
        f"even split, and {second} with top two."
    )


def _print_table(plan: Plan) -> None:
    print(plan.sentence)
    if not plan.policies:
        return
    rows = [["split", "mean", "stderr", *map(percent, QUANTILES), "lost", "decided", "wrong"]]
    for name, outlook in plan.policies.items():
        ends = [
            f">{plan.horizon:,}" if end is None else f"{end:,.0f}"
            for end in outlook.quantiles.values()
        ]
        mean = ">" * (outlook.decided < 1) + f"{outlook.rounds:,.0f}"
        stderr = "-" if outlook.stderr is None else f"{outlook.stderr:,.0f}"
        lost = f"{outlook.lost:,.0f}" if outlook.lost >= 100 else f"{outlook.lost:.3g}"
        rows.append(
            [name, mean, stderr, *ends, lost, f"{outlook.decided:.1%}", f"{outlook.wrong:.1%}"]
        )
    print(f"\n{text.table(rows)}\n")
    print("mean, 10%, 50%, 90%: rounds over all arms, and those by which that share of tests end.")
    print("lost: the reward lost on the way, against always pulling the best arm.")
    print(
        f"From {text.counted(plan.runs, 'simulated test')} of at most {plan.horizon:,} rounds, "
        f"with a look every {plan.batch:,}."
    )


def _draw(figure: Any, plan: Plan, results: dict[str, Any]) -> None:
    figure.set_size_inches(8, 4.5)
    figure.suptitle(textwrap.fill(plan.sentence, 78))
    axes = figure.subplots()
    end = 1.03 * max(float(np.quantile(result.rounds, 0.99)) for result in results.values())
    styles = {EVEN: (_drawing.OPEN, "--"), TOP_TWO: (_drawing.GOOD, "-")}
    for name, result in results.items():
        rounds = np.sort(result.rounds[result.decided])
        shares = np.minimum(np.arange(len(rounds) + 2), len(rounds)) / plan.runs
        label = f"{name}: loses about {about(plan.policies[name].lost)} in reward on the way"
        colour, line = styles[name]
        axes.step([0, *rounds, plan.horizon], shares, line, where="post", color=colour, label=label)
    axes.set(xlim=(0, end), ylim=(0, 1), xlabel="rounds (visitors), over all arms")
    axes.set_ylabel("chance of a verdict by then")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
