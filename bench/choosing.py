"""Every policy's mean regret on four kinds of problem, as a Markdown table."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable

import klbandits as kb

from .measure import print_cells, print_header

HORIZON = 20_000
#: A column's title, its scenario, and the rounds between deliveries of rewards.
PROBLEMS = [
    ("Rare clicks", "ten-arms", 1),
    ("The same, late", "ten-arms", 1_000),
    ("Ratings", "ratings", 1),
    ("Continuous", "five-betas", 1),
]


def _with(kind: Callable, **options: object) -> tuple[str, Callable]:
    shown = ", ".join(f"{name}={value!r}" for name, value in options.items()).replace("'", '"')
    return kind.__name__ + (f"({shown})" if shown else ""), functools.partial(kind, **options)


POLICIES = [
    _with(kb.KLUCB),
    _with(kb.KLUCB, exploration="plus"),
    _with(kb.KLUCB, exploration="plusplus", horizon=HORIZON),
    *map(_with, (kb.IMED, kb.DMED, kb.KLMS, kb.Thompson, kb.EmpiricalKLUCB)),
    _with(kb.EmpiricalKLUCB, exploration="plus"),
    *map(_with, (kb.EmpiricalIMED, kb.EmpiricalDMED, kb.MED)),
    _with(kb.NPTS, bins=16),
    _with(kb.KLUCBSwitch, horizon=HORIZON),
    *map(_with, (kb.MOSS, kb.UCBV, kb.UCB, kb.UCB1)),
    _with(kb.ImprovedUCB, horizon=HORIZON),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.choosing", description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="runs a cell (default: 400)")
    runs = parser.parse_args().runs
    print(f"Mean regret and its standard error at T = {HORIZON:,}, over {runs:,} runs.\n")
    print_header("Policy", *(title for title, _, _ in PROBLEMS))
    for name, make in POLICIES:
        cells = []
        for _, scenario, batch in PROBLEMS:
            bandit = kb.Bandit.scenario(scenario)
            regret = kb.simulate(
                make(len(bandit)), bandit, HORIZON, runs=runs, batch=batch
            ).summary()
            cells.append(f"{regret.mean:,.1f} ± {regret.stderr:.1f}")
        print_cells(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
