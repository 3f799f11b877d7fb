"""A user's select, reserve or update is obeyed in every kind of run, or refused by name."""

import functools
import pickle
import types
from concurrent.futures import Executor, Future

import pytest
from numpy.testing import assert_array_equal

import klbandits as kb
from support.discovery import both_libraries

COINS = kb.Bandit.bernoulli([0.9, 0.1])
ARRIVALS = [{}, {"batch": 3}, {"delay": 2}]


def select(self, among=None):
    return 1


def reserve(self, among=None):
    return self.reserve_with_probability([1])[0]


def update(self, arm, reward, count=1):
    self.update_many([arm], [float(arm)])


def on_a_subclass(kind, method):
    return type("Mine", (kind,), {method.__name__: method})(2)


def bound_to_an_instance(kind, method):
    policy = kind(2)
    setattr(policy, method.__name__, types.MethodType(method, policy))
    return policy


def as_a_partial(kind, method):
    policy = kind(2)
    setattr(policy, method.__name__, functools.partial(method, policy))
    return policy


@both_libraries
@pytest.mark.parametrize("place", [on_a_subclass, bound_to_an_instance, as_a_partial])
@pytest.mark.parametrize("method", [select, reserve, update])
def test_an_override_is_obeyed(lib, place, method):
    policy = place(lib.KLUCB, method)
    least = 50 if method is update else 60
    for options in ARRIVALS:
        assert lib.simulate(policy, COINS, 60, runs=2, **options).pulls[:, 1].min() >= least
    assert lib.play(policy, [[1] * 60, [0] * 60], 60).sum() >= least
    assert policy.t == policy.pending.sum() == 0


@pytest.mark.parametrize("options", ARRIVALS)
@pytest.mark.parametrize("name", ["select", "reserve"])
def test_an_override_that_changes_nothing_changes_no_result(name, options):
    def same(self, among=None):
        return getattr(kb.KLUCB, name)(self, among)

    found, expected = (
        kb.simulate(kind(2), COINS, 300, runs=3, **options)
        for kind in (type("Mine", (kb.KLUCB,), {name: same}), kb.KLUCB)
    )
    assert_array_equal(found.regret, expected.regret)


def test_a_patch_of_our_class_is_obeyed(monkeypatch):
    monkeypatch.setattr(kb.KLUCB, "select", select)
    assert kb.simulate(kb.KLUCB(2), COINS, 9, runs=1, batch=2).pulls.tolist() == [[0, 9]]


def test_an_override_on_an_instance_reaches_a_worker_and_no_file(tmp_path):
    class Pickling(Executor):
        def submit(self, function, *arguments):
            task = Future()
            task.set_result(pickle.loads(pickle.dumps(function))(*arguments))
            return task

    result = kb.simulate(as_a_partial(kb.KLUCB, select), COINS, 9, runs=2, executor=Pickling())
    assert result.pulls.tolist() == [[0, 9]] * 2
    result.save(tmp_path / "result")
    assert kb.Result.load(tmp_path / "result").policy is None


@both_libraries
def test_an_override_that_would_act_on_the_original_is_refused(lib):
    policy = lib.KLUCB(2)
    original = policy.select
    for method in (lambda: original(), lambda: policy.top(1)[0], lambda ask=original: ask()):
        policy.select = method
        with pytest.raises(TypeError, match="the select set on this KLUCB refers to the object"):
            lib.simulate(policy, COINS, 10)
        with pytest.raises(TypeError, match="select"):
            lib.play(policy, [[0], [1]], 1)


def test_replay_obeys_select_and_refuses_reserve():
    log = [0, 1] * 200, [0, 0] * 200
    assert kb.replay(bound_to_an_instance(kb.KLUCB, select), *log).used == 200
    with pytest.raises(TypeError, match="overrides reserve"):
        kb.replay(on_a_subclass(kb.KLUCB, reserve), *log)
