"""A formula as a policy in the experiments, and the example that is built on one."""

import math
import runpy
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from matplotlib import image, pyplot
from numpy.testing import assert_array_equal

import klbandits as kb

BETAS = kb.Bandit.beta([2, 3, 4], 3)


def ucb1(means, pulls, t):
    return means + np.sqrt(2 * math.log(t) / pulls)


def test_a_formula_meets_every_environment(tmp_path):
    changing = kb.Bandit.piecewise([BETAS, kb.Bandit.beta([4, 3, 2], 3)], [0, 100])
    policies = {"own": kb.CustomIndex(3, ucb1), "ours": kb.UCB1(3)}
    kb.compare(policies, [BETAS, changing], 300, delay=[0, 7]).save(tmp_path / "results")
    own, ours = kb.Comparison.load(tmp_path / "results").values()
    assert_array_equal(own.regret, ours.regret)
    assert own.policy is None


def test_a_formula_in_python_gets_one_thread_by_default():
    threads = set()

    def index(means, pulls, t):
        threads.add(threading.get_ident())
        return -pulls

    kb.simulate(kb.CustomIndex(3, index), BETAS, 500, runs=8)
    assert len(threads) == 1


@pytest.mark.parametrize("options", [{}, {"batch": 4}, {"delay": 3}])
def test_a_bad_formula_stops_the_run_and_names_the_round(options):
    policy = kb.CustomIndex(3, lambda means, pulls, t: means * (math.nan if t >= 41 else 1))
    with pytest.raises(ValueError, match=r"round 4[12]\b"):
        kb.simulate(policy, BETAS, 100, threads=2, **options)


def test_the_example_draws_a_figure_for_a_column(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["paper_figure", str(tmp_path / "a.png"), "--runs", "2"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "paper_figure.py", run_name="__main__")
    assert len(pyplot.gca().get_legend().get_texts()) == 5
    pyplot.close()
    assert image.imread(tmp_path / "a.png").shape[:2] == (750, 990)
    assert "Wilson" in capsys.readouterr().out
