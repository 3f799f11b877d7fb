"""Check that the C++ core pulls the same arm as the plain Python reference in
every round. The exit status is 0 if it does, and 1 if it does not."""

from __future__ import annotations

import dataclasses
import warnings
from argparse import ArgumentParser, Namespace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._bandit import Bandit
from klbandits._bandit.laws import core_law
from klbandits._crosscheck import crosscheck
from klbandits._util.memory import require_room
from klbandits._util.text import one_line
from klbandits.cli import _catalogue, _compare, _output, _source

SUMMARY = "check the fast core against the readable reference"
USAGE = _source.FILE_OR_SCENARIO
EXAMPLES = (
    "  klbandits crosscheck --scenario ten-arms --policies all",
    "  klbandits crosscheck ads.csv --arm ad --reward click --horizon 2000",
)
list_choices = _compare.list_choices


def add_options(parser: ArgumentParser) -> None:
    _source.add_options(parser, scenario=True)
    _catalogue.add_options(parser, horizon=500)
    _output.add_options(parser, plot=None)


def run(options: Namespace) -> int:
    bandit, horizon = _source.load_bandit(options), options.horizon
    policies = _catalogue.make_policies(bandit, options)
    require_room(len(bandit) * horizon, f"--horizon {horizon:,} rewards x {len(bandit):,} arms")
    if horizon <= len(bandit):
        warnings.warn(
            f"--horizon {horizon} checks only the first pull of each arm, which needs no index; "
            f"choose a horizon well above the number of arms, {len(bandit):,}",
            stacklevel=1,
        )
    rewards = [_tape(bandit, arm, horizon, options.seed) for arm in range(len(bandit))]
    found = {}
    for name, policy in policies.items():
        report = crosscheck(policy, rewards, horizon)
        found[name] = {"ok": report.ok, **dataclasses.asdict(report)}
        if not options.json:
            verdict = "ok" if report.ok else "FAILED"
            print(f"{name:<{max(map(len, policies))}}  {verdict}: {one_line(report)}", flush=True)
    agreed = all(entry["ok"] for entry in found.values())
    if options.json:
        _output.print_json({"ok": agreed, "policies": found})
    return 0 if agreed else 1


def _tape(bandit: Bandit, arm: int, horizon: int, seed: int) -> NDArray[np.float64]:
    """An arm's rewards in the first run of `compare` with this seed.

    A tape knows no rounds, so an arm that changes does so at its even share of the pulls.
    """
    parts = len(bandit.segments)
    starts = [part * horizon // (parts * len(bandit)) for part in range(parts)]
    return np.concatenate(
        [
            _core.stream_rewards(core_law(segment._laws[arm]), seed, 0, arm, start, end - start)
            for segment, (start, end) in zip(
                bandit.segments, pairwise([*starts, horizon]), strict=True
            )
        ]
    )
