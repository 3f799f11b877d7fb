"""--time and --half-life, and drifting policies and scenarios."""

from pathlib import Path

import numpy as np
import pytest

import klbandits as kb
from klbandits._tables.timeline import Timeline
from klbandits.analysis._changes import clearest_change

DAYS = "days.csv --arm ad --trials views --successes clicks --time day"


def write_days(late_clicks):
    rows = [
        f"2026-03-{day:02},{ad},1000,{clicks}\n"
        for day in range(1, 31)
        for ad, clicks in (("old", 60 if day <= 20 else late_clicks), ("new", 30))
    ]
    Path("days.csv").write_text("day,ad,views,clicks\n" + "".join(rows))


@pytest.mark.parametrize("command", ["advise", "verdict"])
def test_a_clear_change_is_warned_of(cli, command):
    write_days(10)
    assert "'old' went from 6% to 1% around 2026-03-21." in cli(f"{command} {DAYS}").err
    write_days(55)
    assert cli(f"{command} {DAYS}").err == ""


def test_a_half_life_follows_recent_days(cli):
    write_days(10)
    assert [arm["next"] for arm in cli(f"advise {DAYS} --json").json["arms"]] == [1000, 0]
    old, new = cli(f"advise {DAYS} --half-life 48h --json").json["arms"]
    weights = 0.5 ** (np.arange(30)[::-1] / 2)
    assert (old["next"], new["next"]) == (0, 1000)
    assert old["count"] == pytest.approx(1000 * weights.sum())
    assert old["mean"] == pytest.approx(np.average([0.06] * 20 + [0.01] * 10, weights=weights))


def evidence(days):
    timeline = Timeline(None)
    for day, rewards in enumerate(days):
        values, counts = np.unique(rewards, return_counts=True)
        timeline.add(day, [("", *atom) for atom in zip(values, counts, strict=True)], 1)
    return clearest_change(timeline.periods()).evidence


def test_the_evidence_of_a_change_keeps_its_level():
    """Evidence above log 10 has chance at most 0.1, so 100 tables give at most 10 on average."""
    draw = np.random.default_rng(3)
    for paid in (lambda: 1.0, lambda: draw.lognormal(3, 1.5, (20, 200))):
        tables = ((draw.random((20, 200)) < 0.05) * paid() for _ in range(100))
        assert sum(evidence(days) > np.log(10) for days in tables) <= 10


def test_a_change_shows_beside_an_outlier():
    days = np.random.default_rng(4).normal(100, 5, (20, 500)).round()
    days[0, 0], days[10:] = 300, days[10:] + 2
    assert evidence(days) > np.log(1e4)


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
