"""`advise` follows clear evidence, treats equal records equally, and says when to doubt it."""

from pathlib import Path

import numpy as np
import pytest

from klbandits.analysis._allocation import with_floor

CLICKS = "t.csv --arm ad --trials views --successes clicks"
SPENT = "t.csv --arm ad --reward spent --weight n"


def write(header, rows):
    Path("t.csv").write_text(header + "\n" + "".join(",".join(map(str, r)) + "\n" for r in rows))


def shares(cli, records, options=""):
    write("ad,views,clicks", [(f"ad {n}", *record) for n, record in enumerate(records)])
    outcome = cli(f"advise {CLICKS} {options} --json")
    assert outcome.err == ""
    return [line["next"] for line in outcome.json["arms"]]


@pytest.mark.parametrize("records", [[(20, 18), (20, 0)], [(20, 14), (20, 4)]])
@pytest.mark.parametrize("options", ["", "--policy imed", "--policy thompson", "--bounds -inf 1"])
def test_clear_evidence_is_followed(cli, records, options):
    assert shares(cli, records, options)[0] >= 950
    assert shares(cli, records[::-1], f"{options} --next 1e5")[1] >= 99_000


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([(1, 1), (1, 0), (1, 0), (1, 0)], [250] * 4),
        ([(1, 1), (1000, 30)], [500, 500]),
        ([(1, 1), (10**6, 10)], [500, 500]),
        ([(20, 18), (20, 0), (0, 0)], [500, 0, 500]),
        ([(20, 18), (20, 0), (1, 1)], [500, 0, 500]),
        ([(100, 100), (100, 100)], [500, 500]),
        ([(100, 100), (100, 50), (99, 99)], [500, 0, 500]),
        ([(3, 1)], [1000]),
    ],
)
def test_luck_and_equal_records(cli, records, expected):
    assert shares(cli, records) == expected


@pytest.mark.parametrize("policy", ["thompson", "klms", "dmed", "top-two", "round-robin"])
def test_equal_records_get_equal_shares_from_any_policy(cli, policy):
    first, _, twin = shares(cli, [(500, 50), (500, 40), (500, 50)], f"--policy {policy}")
    assert 0 <= first - twin <= 1


def test_a_policy_still_explores_a_clear_loser(cli):
    """Setting it aside for good would lose for ever whenever the evidence is wrong."""
    assert 0 < shares(cli, [(20, 14), (20, 4)], "--policy ucb1")[1] < 50


def test_an_even_split_stays_even(cli):
    assert shares(cli, [(20, 18), (20, 0)], "--policy round-robin") == [500, 500]


def test_minimising_mirrors_the_advice(cli):
    for records in ([(20, 18), (20, 0)], [(2000, 61), (1900, 48), (150, 2)], [(90, 90), (99, 99)]):
        mirrored = [(views, views - clicks) for views, clicks in records]
        assert shares(cli, mirrored, "--minimize") == shares(cli, records)
    assert shares(cli, [(20, 18), (20, 0)], "--minimize --bounds 0 inf")[1] >= 950


def test_a_floor(cli):
    assert shares(cli, [(5000, 500), (5000, 100)], "--min-share 5%") == [950, 50]
    assert shares(cli, [(5000, 500), (5000, 100)], "--min-share 0.07 --next 100") == [93, 7]
    assert "at most 1/2" in cli(f"advise {CLICKS} --min-share 0.6").err
    assert with_floor(np.array([700, 300, 0]), 0.1).tolist() == [625, 275, 100]
    assert with_floor(np.array([10, 0, 0]), 1 / 3).tolist() == [4, 3, 3]
    assert with_floor(np.array([2**52, 2**51, 0]), 0.1).sum() == 2**52 + 2**51


def test_sums_keep_their_counts_and_means(cli):
    write("ad,views,sales", [("a", 1000, 30), ("b", 1000, 31.7)])
    line = "advise t.csv --arm ad --trials views --total sales --bounds 0 70"
    outcome = cli(f"{line} --json")
    found = [(arm["count"], arm["mean"]) for arm in outcome.json["arms"]]
    assert found == [(1000, pytest.approx(0.03, rel=1e-9)), (1000, pytest.approx(0.0317, rel=1e-9))]
    assert "sums do not show" in outcome.err
    assert cli(f"{line} --policy improved-ucb --json").json["arms"][1]["mean"] == found[1][1]


@pytest.mark.parametrize("command", ["advise", "verdict"])
def test_distant_bounds_are_warned_of(cli, command):
    orders = [(0, 1900), (20, 50), (80, 50)]
    write("ad,spent,n", [(ad, spent, n + (ad == "a")) for ad in "ab" for spent, n in orders])
    assert "bounds, 0 to 10000, decide" in cli(f"{command} {SPENT} --bounds 0 1e4").err
    assert cli(f"{command} {SPENT} --cap 100").err == ""


def test_thompson_on_revenue_is_warned_of(cli):
    assert "noise of --seed; use npts" in cli("advise {stars} --bounds 1 5 --policy thompson").err
    assert cli("advise {stars} --bounds 1 5 --policy npts").err == ""


def test_runs_with_too_few_successes_are_warned_of(cli):
    write("ad,views,clicks", [("a", 10**5, 10), ("b", 10**5, 30)])
    line = f"compare {CLICKS} --policies klucb --runs 2"
    assert "about 1 successes an arm, too few" in cli(line).err
    assert "try --horizon 200000" in cli(line).err
    assert cli(f"{line} --horizon 200000").err == ""


@pytest.mark.parametrize(
    "command", ["advise", "verdict", "crosscheck --horizon 9", "compare --runs 2"]
)
def test_every_command_tells_what_it_skipped(cli, command):
    write("ad,views,clicks", [("a", 100, 10), ("b", 100, 30), ("Total", 250, 40)])
    Path("u.csv").write_text("clicks;ad;views\n;a;\n")
    assert cli(f"{command} u.csv {CLICKS}").err.splitlines() == [
        "klbandits: note: skipped 1 row of totals, or with no arm (t.csv, line 4)",
        "klbandits: note: skipped 1 row with blank counts (u.csv, line 2)",
    ]
