"""A policy's function lives as long as the policy or a copy does, and no longer."""

import copy
import ctypes
import gc
import pickle
import weakref

import pytest

import klbandits as kb

COINS = kb.Bandit.bernoulli([0.4, 0.6])
Pointer = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)


class Owner:
    def __init__(self, kind):
        self.policy = {
            "exploration": lambda: kb.KLUCB(2, exploration=self.level),
            "index": lambda: kb.CustomIndex(2, self.index),
            "callback": lambda: kb.CustomIndex(2, Pointer(self.index)),
        }[kind]()

    def level(self, t):
        return 2.0

    def index(self, means, pulls, t):
        return means + 1 / pulls


def through_a_pickle(thing):
    return pickle.loads(pickle.dumps(thing))


def pulls(policy):
    return kb.simulate(policy, COINS, 50, runs=2).pulls.tolist()


def is_freed(reference):
    gc.collect()
    return reference() is None


@pytest.mark.parametrize("kind", ["exploration", "index", "callback"])
@pytest.mark.parametrize("duplicate", [lambda policy: policy, copy.copy, copy.deepcopy])
def test_the_owner_goes_with_the_last_policy(kind, duplicate):
    owner = Owner(kind)
    expected, gone, policy = pulls(owner.policy), weakref.ref(owner), duplicate(owner.policy)
    owner.other = policy
    del owner
    assert not is_freed(gone)
    assert pulls(policy) == expected
    del policy
    assert is_freed(gone)


@pytest.mark.parametrize("kind", ["exploration", "index"])
def test_an_unpickled_cycle_is_freed(kind):
    owner = through_a_pickle(Owner(kind))
    gc.collect()
    assert pulls(owner.policy) == pulls(Owner(kind).policy)
    gone = weakref.ref(owner)
    del owner
    assert is_freed(gone)


class Whole(kb.KLUCB):
    def __getstate__(self):
        return dict(vars(self))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, through_a_pickle])
def test_a_subclass_that_saves_all_its_attributes_keeps_its_function(duplicate):
    policy = duplicate(Whole(2, exploration=Owner("index").level))
    gc.collect()
    assert pulls(policy) == pulls(Owner("exploration").policy)


def test_a_function_that_takes_no_weak_reference():
    class Level:
        __slots__ = ()

        def __call__(self, t):
            return 2.0

    assert pulls(kb.KLUCB(2, exploration=Level())) == pulls(Owner("exploration").policy)
