"""Replay of a log of uniformly random choices."""

import math

import numpy as np
import pandas as pd
import pytest

import klbandits as kb
from support.handwritten import RoundRobin

MEANS = np.array([0.6, 0.5, 0.3])


def uniform_log(means, rows, seed=0):
    generator = np.random.default_rng(seed)
    arms = generator.integers(len(means), size=rows)
    return arms, generator.random(rows) < means[arms]


def test_only_matching_rows_are_used():
    policy = RoundRobin(2)
    with pytest.warns(UserWarning, match="only 3 of 6 rows"):
        assert kb.replay(policy, [1, 0, 0, 1, 0, 0], [9, 1, 9, 2, 6, 9]) == (3, 3)
    assert policy.rewards == 0


@pytest.mark.parametrize("policy", [kb.KLUCB(3), kb.Thompson(3, seed=1)])
def test_replay_estimates_a_live_run(policy):
    """100 logs of 3,000 rows against live runs of 1,000 rounds, within four standard errors."""
    means, used = zip(
        *(kb.replay(policy, *uniform_log(MEANS, 3000, s)) for s in range(100)), strict=True
    )
    live = kb.simulate(policy, kb.Bandit.bernoulli(MEANS), 1000, runs=200).summary()
    error = math.hypot(np.std(means) / 10, live.stderr / 1000)
    assert np.mean(means) == pytest.approx(0.6 - live.mean / 1000, abs=4 * error)
    assert np.mean(used) == pytest.approx(1000, abs=4 * np.std(used) / 10)
    assert policy.t == 0


def test_columns_of_a_frame_with_labels():
    arms, rewards = uniform_log(MEANS, 3000)
    log = pd.DataFrame({"arm": np.array(["x", "y", "z"])[arms], "paid": rewards})
    labelled = kb.replay(kb.KLUCB(["x", "y", "z"]), log.arm, log.paid)
    assert labelled == kb.replay(kb.KLUCB(3), arms, rewards)


@pytest.mark.parametrize(("arms", "rate"), [(34, 0.5), (2, 0.001)])
def test_many_arms_or_rare_clicks_need_more_rows(arms, rate):
    with pytest.warns(UserWarning, match="of 10,000 rows, too few"):
        kb.replay(kb.KLUCB(arms), *uniform_log(np.full(arms, rate), 10_000))


def test_a_log_that_is_not_uniform():
    arms, rewards = uniform_log(np.full(3, 0.5), 3000)
    with pytest.warns(UserWarning, match="not look uniformly random"):
        kb.replay(kb.KLUCB(2), arms % 2, rewards)


def test_no_usable_row():
    with pytest.warns(UserWarning, match="only 0 of 2 rows"):
        mean, used = kb.replay(kb.KLUCB(2), [1, 1], [1, 0])
    assert math.isnan(mean)
    assert used == 0


@pytest.mark.parametrize(
    ("arms", "rewards", "error", "message"),
    [
        ([0, "1"], [1, 1], KeyError, r"arms\[1\].*\(0, 1\), got '1'"),
        ([0, 0], [1, 7], ValueError, r"rewards\[1\] must be from 0.0 to 1.0, got 7"),
        ([0, 0], [1, math.nan], ValueError, r"rewards\[1\] must be finite"),
        ([0], [1, 1], ValueError, "same length, got 1 and 2"),
        ([], [], ValueError, "one or more"),
        ("01", [1, 1], TypeError, "a label per row"),
    ],
)
def test_bad_input_is_named_even_in_rows_that_are_not_used(arms, rewards, error, message):
    with pytest.raises(error, match=message):
        kb.replay(kb.KLUCB(2), arms, rewards)


def test_a_log_sorted_by_arm():
    arms, rewards = uniform_log(MEANS, 3000)
    order = np.argsort(arms, kind="stable")
    with pytest.warns(UserWarning, match="too few|sorted") as caught:
        kb.replay(kb.KLUCB(3), arms[order], rewards[order])
    too_few, unshuffled = (str(warning.message) for warning in caught)
    assert int(too_few.split()[-1].replace(",", "")) > 3000
    assert "2,997 rows repeat the arm above" in unshuffled
    assert "restore the order" in unshuffled


def test_a_log_in_order_of_time_is_not_to_be_sorted():
    """One row in five is given the arm of the row above, as when a visitor is shown it twice."""
    arms, rewards = uniform_log(MEANS, 3000)
    arms[1::5] = arms[::5]
    with pytest.warns(UserWarning, match="independent.*drawn afresh") as caught:
        kb.replay(kb.KLUCB(3), arms, rewards)
    assert not any(word in str(caught[0].message) for word in ("sort", "order"))


def test_columns_in_different_orders_are_refused():
    log = pd.DataFrame({"arm": [0, 1], "reward": [0, 1]})
    with pytest.raises(ValueError, match="same index"):
        kb.replay(kb.KLUCB(2), log["arm"], log["reward"][::-1])
