"""`klbandits advise` reports what the policy would do, and keeps labels as text."""

import csv
import io
from pathlib import Path

import pytest

import klbandits as kb
from klbandits.analysis._catalogue import recipes

AWKWARD = ["=1+1", "+a", "-b", "@c", r"$\oops$", "x;=2", "\x1b[2Jtwo\nlines", "007"]


def write_ads(rows):
    with open("ads.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("variant", "views", "clicks"), *rows])


def test_the_figures_are_the_policys(cli):
    policy = kb.KLUCB(["Café", "B", "007"])
    for arm, views, clicks in zip(policy.arms, (2000, 1900, 150), (61, 48, 2), strict=True):
        policy.update(arm, 1, clicks)
        policy.update(arm, 0, views - clicks)
    lower, upper = policy.intervals(0.8)
    batch = policy.allocate(500)
    expected = {"arm": policy.arms, "count": policy.counts, "mean": policy.means}
    expected |= {"lower": lower, "upper": upper, "next": batch, "share": batch / 500}
    arms = cli("advise {ads} --policy klucb --confidence 0.8 --next 500 --json").json["arms"]
    for key, column in expected.items():
        assert [line[key] for line in arms] == list(column)


@pytest.mark.parametrize("name", recipes())
def test_every_policy_shares_out_the_whole_batch_repeatably(cli, name):
    first, second = (cli(f"advise {{stars}} --bounds 1 5 --policy {name} --json") for _ in "12")
    assert sum(line["next"] for line in first.json["arms"]) == 1000
    assert [line["mean"] for line in first.json["arms"]] == pytest.approx([4.5, 10 / 3])
    assert first == second


def test_an_arm_with_no_trials_is_shown_and_tried(cli):
    write_ads([("old", 500, 20), ("new", 0, 0)])
    new = cli("advise {ads} --json").json["arms"][1]
    assert (new["count"], new["mean"], new["lower"], new["upper"]) == (0, None, 0, 1)
    assert new["next"] > 0
    assert "nan" not in cli("advise {ads}").out + cli("advise {ads} --csv").out
    assert "'new' has no rewards" in cli("compare {ads}").err


def test_bounds_may_be_negative_or_open_below(cli):
    assert cli("advise {stars} --bounds -1e1 5 --json").json["arms"][0]["lower"] > -10
    assert cli("advise {stars} --bounds -inf 5 --json").json["arms"][0]["lower"] is None


def test_column_names_in_counts_may_hold_commas_and_equals_signs(cli):
    Path("votes.csv").write_text('arm,"No, thanks",score=5\na,3,1\n')
    found = cli("advise votes.csv --arm arm --counts 'no, thanks=0, score=5=1' --json").json
    assert found["arms"][0]["mean"] == 0.25


def test_labels_stay_text(cli):
    write_ads((label, 10, 1) for label in AWKWARD)
    assert [line["arm"] for line in cli("advise {ads} --json").json["arms"]] == AWKWARD
    rows = list(csv.DictReader(io.StringIO(cli("advise {ads} --csv").out)))
    assert [row["arm"] for row in rows] == ["'" + label for label in AWKWARD[:4]] + AWKWARD[4:]
    assert sum(int(row["next"]) for row in rows) == 1000
    assert all(line.isprintable() for line in cli("advise {ads}").out.split("\n"))


def test_the_plot_takes_any_label_and_many_arms(cli):
    pytest.importorskip("matplotlib")
    write_ads([*((label, 0, 0) for label in AWKWARD), *((n, 100, n) for n in range(50))])
    assert cli("advise {ads} --plot advice.SVG").status == 0
    picture = Path("advice.SVG").read_text(encoding="utf-8")
    assert r"$\oops$" in picture
    assert "40 of 58 arms" in picture
