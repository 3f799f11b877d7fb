"""Bad input gets an error that names it, and changes nothing."""

import math
import re

import numpy as np
import pytest

import klbandits as kb
from support.discovery import (
    FORGETTING,
    POLICIES,
    both_libraries,
    every_policy,
    make,
    state_of,
    taking,
    with_totals,
)

#: The method, its arguments, the error, and the words that its message must hold.
BAD_CALLS = [
    ("update", (0, math.nan), ValueError, "reward nan"),
    ("update", (0, math.inf), ValueError, "reward inf"),
    ("update", (0, 1.5), ValueError, "reward 1.5"),
    ("update", (0, -1e-300), ValueError, "reward -1e-300"),
    ("update", (0, math.nan, 0), ValueError, "reward nan"),
    ("update", (0, 10**400), ValueError, "reward"),
    ("update", (0, "1"), TypeError, "reward"),
    ("update", (0, None), TypeError, "reward"),
    ("update", (0, 1j), TypeError, "reward"),
    ("update", (0, [1.0]), TypeError, "reward"),
    ("update", (3, 1.0), KeyError, "arm 3"),
    ("update", (-1, 1.0), KeyError, "arm -1"),
    ("update", (2**70, 1.0), KeyError, "arm"),
    ("update", ("0", 1.0), KeyError, "arm '0'"),
    ("update", (0.0, 1.0), TypeError, "arm"),
    ("update", (True, 1.0), TypeError, "arm"),
    ("update", (None, 1.0), TypeError, "arm"),
    ("update", ([0], 1.0), TypeError, "arm"),
    ("update", (0, 1.0, -1), ValueError, "count -1"),
    ("update", (0, 1.0, 0.5), ValueError, "count 0.5"),
    ("update", (0, 1.0, math.nan), ValueError, "count"),
    ("update", (0, 1.0, math.inf), ValueError, "count"),
    ("update", (0, 1.0, 2**70), ValueError, "count"),
    ("update", (0, 1.0, "2"), TypeError, "count"),
    ("update", (0,), TypeError, "reward"),
    ("update", (0, 1.0, 1, 1), TypeError, "update"),
    ("update_many", ([0, 1], [1.0, math.nan]), ValueError, "reward nan"),
    ("update_many", ([0, 1], np.array([1.0, 2.0])), ValueError, "reward 2"),
    ("update_many", ([0, 9], [1.0, 1.0]), KeyError, "arm 9"),
    ("update_many", (np.array([0, -1]), [1.0, 1.0]), KeyError, "arm -1"),
    ("update_many", ([0, 1], [1.0, "1"]), TypeError, "reward"),
    ("update_many", ([0, 1], [1.0]), ValueError, "arms rewards"),
    ("update_many", (0, 1.0), TypeError, ""),
    ("select", ([],), ValueError, "among"),
    ("select", ([0, 9],), KeyError, "9"),
    ("select", (0,), TypeError, "among"),
    ("select", ("01",), TypeError, "among"),
    ("select", (None, None), TypeError, "select"),
    ("reserve", ([0, 9],), KeyError, "9"),
    ("reserve_with_probability", ([],), ValueError, "among"),
    ("probabilities", ([9],), KeyError, "9"),
    ("cancel", (1, 2), ValueError, "count 2"),
    ("cancel", (0,), ValueError, "count"),
    ("cancel", (1, -1), ValueError, "count -1"),
    ("cancel", (9,), KeyError, "9"),
    ("allocate", (-1,), ValueError, "n -1"),
    ("allocate", (2.5,), ValueError, "n 2.5"),
    ("allocate", ("5",), TypeError, "n"),
    ("allocate", (0, [9]), KeyError, "9"),
    ("add_arm", (2,), ValueError, "2"),
    ("add_arm", (2.5,), TypeError, "2.5"),
    ("add_arm", (None,), TypeError, "None"),
    ("remove_arm", (9,), KeyError, "9"),
]
BAD_CALLS_WHERE_DEFINED = [
    ("top", (-1,), ValueError, "k -1"),
    ("top", (1, []), ValueError, "among"),
    ("forget", (0,), ValueError, "factor 0"),
    ("forget", (1.5,), ValueError, "factor 1.5"),
    ("forget", (math.nan,), ValueError, "factor nan"),
    ("forget", ("0.5",), TypeError, "factor"),
    ("merge", (None,), TypeError, "None"),
]
BAD_ARMS = [
    (0, ValueError, "arms 0"),
    (-2, ValueError, "arms -2"),
    ([], ValueError, "arms"),
    (["a", "b", "a"], ValueError, "'a'"),
    ([1, np.int64(1)], ValueError, "1"),
    ("abc", TypeError, "arms"),
    (2.5, TypeError, "arms 2.5"),
    (None, TypeError, "arms"),
    (True, TypeError, "arms"),
    ([0.5, 1.5], TypeError, "0.5"),
    ([False, True], TypeError, "False"),
]
BAD_OPTIONS = [
    ("bounds", (1, 0), ValueError),
    ("bounds", (1, 1), ValueError),
    ("bounds", (0, math.nan), ValueError),
    ("bounds", (0, math.inf), ValueError),
    ("bounds", (-1e308, 1e308), ValueError),
    ("bounds", (0, 1, 2), (TypeError, ValueError)),
    ("bounds", 1, TypeError),
    ("bounds", ("0", "1"), TypeError),
    ("ties", "last", ValueError),
    ("seed", -1, ValueError),
    ("seed", 2**64, ValueError),
    ("seed", "1", TypeError),
    ("family", "bernoulli", TypeError),
    ("family", kb.Bernoulli, TypeError),
    ("exploration", "sqrt", ValueError),
    ("exploration", "plusplus", ValueError),
    ("exploration", 2.0, TypeError),
    ("horizon", 0, ValueError),
    ("horizon", 10.5, ValueError),
    ("horizon", "10", TypeError),
    ("bins", 0, ValueError),
    ("bins", 2.5, ValueError),
]


def require_error(error, words, function, *arguments, **options):
    with pytest.raises(error) as caught:
        function(*arguments, **options)
    for word in words.split():
        assert word in str(caught.value), (arguments, options)


def in_use(name, lib, **options):
    policy = with_totals(make(name, 3, lib, **options), [(4, 1), (3, 2), (5, 2)])
    policy.reserve([1])
    return policy


@both_libraries
@every_policy
def test_a_bad_call_is_named_and_changes_nothing(lib, name):
    policy = in_use(name, lib)
    before = state_of(policy)
    calls = BAD_CALLS + (BAD_CALLS_WHERE_DEFINED if name in FORGETTING else [])
    for method, arguments, error, words in calls:
        require_error(error, words, getattr(policy, method), *arguments)
        assert state_of(policy) == before, (method, arguments)
    assert policy.select() == in_use(name, lib).select()


@both_libraries
@every_policy
def test_a_bad_weight_is_named_and_changes_nothing(lib, name):
    policy = in_use(name, lib)
    before = state_of(policy)
    values = [0, -1, -0.0, math.nan, math.inf, 2.0**53, 10**400]
    for error, weights in {ValueError: values, TypeError: [None, "2", 1j]}.items():
        for weight in weights:
            require_error(error, "weight", policy.update, 1, 1.0, weight=weight)
            for given in (weight, [0.5, weight]):
                require_error(error, "weight", policy.update_many, [0, 1], [1, 1], weight=given)
    for weight in ([], [0.5], [0.5] * 3, [2.0**52] * 2):
        require_error(ValueError, "weight", policy.update_many, [0, 1], [1, 1], weight=weight)
    require_error(ValueError, "weight", policy.update_many, [], [], weight=0)
    require_error(ValueError, "weight", policy.update, 1, 1.0, 0, weight=-1)
    require_error(TypeError, "weight", policy.update, 1, 1.0, weight=[0.5])
    require_error(ValueError, "count", policy.update, 1, 1.0, 2**70, weight=1e-10)
    require_error(ValueError, "reward", policy.update, 1, 2.0, weight=0.5)
    assert state_of(policy) == before


@both_libraries
@every_policy
def test_bad_keywords(lib, name):
    policy = in_use(name, lib)
    require_error(TypeError, "rewrd", policy.update, 0, 1.0, rewrd=1.0)
    require_error(TypeError, "arm", policy.update, 0, 1.0, arm=1)
    require_error(TypeError, "arms", policy.select, arms=[0])
    require_error(TypeError, "among", policy.reserve, [0], among=[0])
    require_error(TypeError, "colour", make, name, 2, lib, colour="red")
    require_error(TypeError, "positional", getattr(lib, name), 2, (0, 1))
    assert state_of(policy) == state_of(in_use(name, lib))


@both_libraries
@every_policy
def test_bad_arms_and_options(lib, name):
    for arms, error, words in BAD_ARMS:
        require_error(error, words, make, name, arms, lib)
    for option, value, error in BAD_OPTIONS:
        if name in taking(option):
            require_error(error, option, make, name, 2, lib, **{option: value})
    if name in taking("bins"):
        require_error(ValueError, "bounds", make, name, 2, lib, bins=4, bounds=(-math.inf, 1))


@both_libraries
@every_policy
def test_the_last_arm_stays(lib, name):
    policy = make(name, ["only"], lib)
    require_error(ValueError, "only", policy.remove_arm, "only")
    assert policy.select() == "only"


@both_libraries
@pytest.mark.parametrize("name", FORGETTING)
def test_merging_needs_the_same_settings(lib, name):
    policy = in_use(name, lib)
    another_class = make(POLICIES[POLICIES.index(name) - 1], 3, lib)
    for other in (make(name, 4, lib, bounds=(0, 2)), another_class):
        require_error(ValueError, "", policy.merge, other)
    assert state_of(policy) == state_of(in_use(name, lib))


@both_libraries
@pytest.mark.parametrize(
    ("family", "bounds", "reward"),
    [
        (kb.Poisson(), None, -1),
        (kb.Exponential(), None, -0.5),
        (kb.Binomial(4), None, 5),
        (kb.Gaussian(1.0), None, -math.inf),
        (kb.Gaussian(1.0), (-2, 2), 3),
        (kb.Poisson(), (-5, 5), -1),
    ],
)
def test_a_reward_outside_the_family(lib, family, bounds, reward):
    policy = lib.KLUCB(2, family=family, bounds=bounds)
    require_error(ValueError, f"reward {reward}", policy.update, 0, reward)
    assert policy.t == 0


def failing(t):
    raise ZeroDivisionError("the user's own")


@both_libraries
@pytest.mark.parametrize("name", taking("exploration"))
@pytest.mark.parametrize(
    ("later", "error", "words"),
    [
        (lambda t: 1.0, ValueError, "exploration"),
        (lambda t: math.nan, ValueError, "exploration nan"),
        (lambda t: "3", TypeError, "exploration"),
        (failing, ZeroDivisionError, "user's own"),
    ],
    ids=["falls", "nan", "text", "raises"],
)
def test_an_exploration_that_goes_wrong(lib, name, later, error, words):
    def exploration(t):
        return math.log(t) if t < 100 else later(t)

    policy = with_totals(make(name, 2, lib, exploration=exploration), [(20, 5), (20, 9)])
    require_error(error, words, lib.play, policy, [[0, 1] * 100] * 2, 200)
    policy.indices()
    policy.update(0, 0.5, 500)
    before = state_of(policy)
    for method in (policy.indices, policy.select, policy.reserve):
        require_error(error, words, method)
    require_error(error, words, policy.allocate, 5)
    assert state_of(policy) == before


@both_libraries
@every_policy
def test_bad_tapes(lib, name):
    policy = make(name, 2, lib)
    for tapes, horizon, words in [
        ([[1, 0], [0, 1]], 5, "rewards"),
        ([[0.5] * 9], 5, "rewards"),
        ([[math.nan] * 9] * 2, 5, "reward nan"),
        ([[2.0] * 9] * 2, 5, "reward 2"),
        ([[0.5] * 9] * 2, -1, "horizon -1"),
    ]:
        require_error(ValueError, words, lib.play, policy, tapes, horizon)
    assert policy.t == 0


@both_libraries
def test_a_tape_need_only_be_as_long_as_its_arm_is_pulled(lib):
    assert lib.play(lib.KLUCB(2), [[0], [1] * 49], 50).tolist() == [0] + [1] * 49
    with pytest.raises(ValueError, match=re.compile("r[au]ns? out")):
        lib.play(lib.KLUCB(2), [[0], [1] * 48], 50)


@every_policy
def test_a_policy_whose_constructor_never_ran(name):
    kind = getattr(kb, name)
    blank = kind.__new__(kind)
    calls = [("select",), ("reserve",), ("update", 0, 1.0), ("cancel", 0), ("allocate", 1)]
    calls += [("update_many", [0], [1.0]), ("add_arm", "a"), ("cancel_all",), ("probabilities",)]
    for method, *arguments in calls:
        with pytest.raises((TypeError, ValueError, RuntimeError, AttributeError)):
            getattr(blank, method)(*arguments)
    for member in ("arms", "t", "counts", "means", "pending"):
        with pytest.raises((TypeError, ValueError, RuntimeError, AttributeError)):
            getattr(blank, member)
    with pytest.raises(TypeError):
        kind.select(object())
