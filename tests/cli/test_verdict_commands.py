"""`klbandits verdict` and `klbandits plan` say in plain words what the library says."""

from pathlib import Path

import numpy as np
import pytest

import klbandits as kb
from klbandits import _core
from klbandits.analysis import _drawing

TEST = "verdict t.csv --arm page --trials views --successes clicks"


def write(rows):
    Path("t.csv").write_text("page,views,clicks\n" + rows.replace("|", "\n"))


def test_the_figures_are_the_librarys(cli):
    write("odd,10000,500|old,10000,1000|new,10000,1080")
    policy = kb.RoundRobin(["odd", "old", "new"])
    for arm, clicks in zip(policy.arms, (500, 1000, 1080), strict=True):
        policy.update_many([arm, arm], [1, 0], [clicks, 10_000 - clicks])
    found = cli(f"{TEST} --control OLD --confidence 90% --json").json
    assert (found["decided"], found["best"], found["contenders"]) == (False, "new", ["new", "old"])
    assert (found["reached"], found["control"]) == (policy.verdict(0.9).reached, "old")
    odd, old, new = found["arms"]
    assert (new["difference"], new["lower"], new["upper"]) == policy.difference("new", "old", 0.9)
    assert (new["relative"], old["difference"]) == (pytest.approx(0.08), 0)
    assert (odd["status"], new["status"]) == ("out", "in the race")


@pytest.mark.parametrize(("factor", "decided"), [(0.9, False), (1.1, True)])
def test_the_remaining_rewards_bring_the_verdict(cli, factor, decided):
    write("old,10000,1000|new,10000,1080")
    views = 10_000 + round(factor * cli(f"{TEST} --json").json["remaining"] / 2)
    write(f"old,{views},{round(0.1 * views)}|new,{views},{round(0.108 * views)}")
    assert cli(f"{TEST} --json").json["decided"] == decided


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("a,20,18|b,20,0", "", "'a' has won: it has the highest rate, with 95% confidence."),
        ("a,20,18|b,20,0", "--minimize", "'b' has won: it has the lowest rate"),
        ("a,1e6,1e5|b,1e6,1e5", "--tolerance 0.5%", "is no worse than 'b', to within 0.5 points"),
        ("a,1e12,1e11|b,1e12,1e11", "", "no end is in sight"),
        ("a,100,10|b,100,14", "", "'b' and 'a' are still in the race, and a verdict will take"),
        ("a,0,0|b,100,14|c,100,0", "", "'a' must be tried first"),
        ("a,0,0|b,0,0", "", "'a' and 'b' must be tried first"),
        ("a,5,1", "", "'a' is the only arm"),
        ("|".join(f"{n},10,{n}" for n in range(3, 10)), "", "'7', '6' and 3 more are still"),
    ],
)
def test_the_opening_sentence(cli, rows, options, words):
    write(rows)
    outcome = cli(f"{TEST} {options}")
    assert words in outcome.out.splitlines()[0]
    assert ("nan" not in outcome.out, outcome.err) == (True, "")
    assert cli(f"{TEST} {options} --json").json["sentence"] == outcome.out.splitlines()[0]


def test_the_whole_law_decides_where_sums_cannot(cli):
    Path("t.csv").write_text("arm,spent,n\na,0,28500\na,50,1500\nb,0,27900\nb,50,2100\n")
    Path("u.csv").write_text("arm,spent,n\na,75000,30000\nb,105000,30000\n")
    common = "--arm arm --bounds 0 1000 --json"
    assert cli(f"verdict t.csv --reward spent --weight n {common}").json["decided"]
    assert not cli(f"verdict u.csv --total spent --trials n {common}").json["decided"]


def test_the_verdicts_plot(cli, monkeypatch):
    monkeypatch.setattr(_drawing, "ARMS_DRAWN", 2)
    write("$\\oops$,1000,10|new,0,0|" + "|".join(f"{n},1000,{20 + n}" for n in range(4)))
    assert cli(f"{TEST} --plot v.svg").status == 0
    picture = Path("v.svg").read_text(encoding="utf-8")
    for words in (r"$\oops$  (n = 1,000)", "clicks / views", "3 of 6 arms", "2.3%"):
        assert words in picture


@pytest.mark.parametrize("split", ["90,10", "90%/10%", "b=1,a=9", "a=90%, b=10%"])
def test_a_split(cli, split):
    write("a,9000,900|b,1000,200")
    assert "--split SHARES, or add --steady" in cli(f"{TEST} --json").json["withheld"]
    assert cli(f"{TEST} --split '{split}' --json").json["basis"] == "split"


def test_a_plan_simulates_the_test_by_period(cli):
    options = {"runs": 40, "batch": 30, "horizon": 10**5, "seed": 3}
    plan = kb.analysis.plan(means=[0.1, 0.4, 0.16], minimize=True, **options)
    line = "plan --means 10%,40%,0.16 --runs 40 --batch 30 --horizon 1e5 --seed 3 --minimize"
    found = cli(f"{line} --json --plot plan.svg").json["policies"]
    laws = [("bernoulli", mean) for mean in (0.1, 0.4, 0.16)]
    options |= {"confidence": 0.95, "tolerance": 0, "threads": 1, "minimize": True}
    for name in ("even split", "race"):
        runs = _core.identify_by_period(laws, (0, 1), race=name == "race", **options)
        assert (found[name]["rounds"], found[name]["decided"]) == (runs["rounds"].mean(), 1)
        assert found[name]["lost"] == runs["regret"].mean()
        assert found[name]["quantiles"]["0.5"] == np.sort(runs["rounds"])[19]
    for name, result in plan.results.items():
        assert name in Path("plan.svg").read_text(encoding="utf-8")
        result.save("runs.npz")
        with pytest.raises(ValueError, match="is a plan's"):
            kb.Identification.load("runs.npz").rerun()
    pulls = plan.results["top two"].pulls.mean(axis=0)
    assert pulls[1] < pulls[2] / 2


def test_a_plan_judges_both_splits_by_the_whole_law(cli):
    Path("t.csv").write_text("arm,spent\na,48\na,52\nb,44\nb,48\n")
    source = "t.csv --arm arm --reward spent --bounds 0 100"
    found = cli(f"plan {source} --runs 5 --json").json
    by_means = cli("plan --means 0.5,0.46 --runs 1 --json").json["estimate"]
    assert found["policies"]["even split"]["rounds"] < by_means / 5
    assert found["policies"]["even split"]["rounds"] == pytest.approx(found["estimate"], rel=0.3)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{stars} --bounds 1 5", "typically takes about"),
        ("--scenario two-arms", "typically takes about"),
        ("--means 0.1,0.11 --horizon 100", "takes more than 100 rounds"),
        ("--scenario tied-arms", "give a --tolerance"),
        ("--means 0.5,0.5 --tolerance 0.2", "typically takes about"),
        ("--means 0.5,0.50001", "too many to simulate"),
    ],
)
def test_a_plans_opening_sentence(cli, source, words):
    outcome = cli(f"plan {source} --runs 5")
    assert (words in outcome.out.splitlines()[0], outcome.err) == (True, "")
