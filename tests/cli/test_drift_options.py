"""--time and --half-life, and drifting policies and scenarios."""

from pathlib import Path

import numpy as np
import pytest

import klbandits as kb

DAYS = "days.csv --arm ad --trials views --successes clicks --time day"


def write_days(late_clicks):
    rows = [
        f"2026-03-{day:02},{ad},1000,{clicks}\n"
        for day in range(1, 31)
        for ad, clicks in (("old", 60 if day <= 20 else late_clicks), ("new", 30))
    ]
    Path("days.csv").write_text("day,ad,views,clicks\n" + "".join(rows))


def test_a_half_life_follows_recent_days(cli):
    write_days(10)
    assert [arm["next"] for arm in cli(f"advise {DAYS} --json").json["arms"]] == [1000, 0]
    old, new = cli(f"advise {DAYS} --half-life 48h --json").json["arms"]
    weights = 0.5 ** (np.arange(30)[::-1] / 2)
    assert (old["next"], new["next"]) == (0, 1000)
    assert old["count"] == pytest.approx(1000 * weights.sum())
    assert old["mean"] == pytest.approx(np.average([0.06] * 20 + [0.01] * 10, weights=weights))


def test_drifting_policies_on_a_scenario_scaled_to_the_horizon(cli):
    drifts = {
        "klucb:window=40": kb.Window(40),
        "klucb:discount=25.5": kb.Discount(25.5),
        "klucb:restart": kb.Restart(),
    }
    line = "compare --scenario changing-one --horizon 500 --runs 3"
    found = cli(f"{line} --policies {','.join(drifts).upper()} --json").json
    bandit = kb.Bandit.piecewise(kb.Bandit.scenario("changing-one").segments, range(0, 500, 100))
    for name, drift in drifts.items():
        result = kb.simulate(kb.KLUCB(3, drift=drift), bandit, 500, runs=3)
        assert found["policies"][name]["regret"] == result.summary().mean
    assert found["asymptotic_lower_bound"] == {"constant": None, "regret": None}
    assert "klucb:restart" in cli(line).out


def test_crosscheck_takes_them_too(cli):
    found = cli("crosscheck --scenario changing-all --horizon 60 --json").json
    assert found["ok"]
    assert "klucb:restart" in found["policies"]
