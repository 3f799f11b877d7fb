"""Every instruction set that this processor has gives the bits of the scalar call."""

import random

import numpy as np
import pytest

import klbandits as kb
from klbandits import _core
from klbandits.reference.generator import philox
from support import corners

NAMES = ["baseline", "avx2", "avx512"][: _core.instruction_sets()]


@pytest.fixture(autouse=True)
def restore_the_widest():
    yield
    _core.use_instruction_set(len(NAMES) - 1)


@pytest.mark.parametrize("variant", NAMES)
@pytest.mark.parametrize("name", corners.CLASSICAL)
def test_arrays_have_the_bits_of_scalars(name, variant):
    _core.use_instruction_set(NAMES.index(variant))
    rng = random.Random(1)
    for size in (1, 7, 129, 1100):
        family = corners.family(rng, kb, name)
        means = [corners.mean(rng, family) for _ in range(size)]
        levels = [corners.level(rng) for _ in range(size)]
        for method in (family.upper, family.lower):
            assert method(means, levels).tolist() == list(map(method, means, levels))
        others = [*means[:2], *(corners.mean(rng, family) for _ in means[2:])]
        expected = list(map(family.divergence, means, others))
        assert family.divergence(means, others).tolist() == expected


@pytest.mark.parametrize("variant", NAMES)
def test_philox_has_the_same_bits_in_every_variant(variant):
    _core.use_instruction_set(NAMES.index(variant))
    key, first = (2**64 - 1, 12345), 2**40 - 9
    words = [word for i in range(40) for word in philox((first + i, 7, 0, 3), key)]
    coins = _core.stream_rewards(_core.ArmLaw("bernoulli", 0.5), *key, 7, 4 * first, len(words))
    assert coins.tolist() == [word < 2**63 for word in words]


@pytest.mark.parametrize("size", [16, 23, 256, 1001])
def test_kinf_has_the_same_bits_in_every_variant(size):
    rng = np.random.default_rng(size)
    values, weights = rng.beta(2, 5, size), rng.exponential(size=size)

    def solve(variant):
        _core.use_instruction_set(variant)
        return [
            *kb.kinf(values, np.linspace(0, 1, 20), weights=weights),
            *kb.kinf_upper(values, np.geomspace(1e-12, 10, 20), weights=weights),
        ]

    baseline = solve(0)
    assert baseline[-1] > baseline[-2] > 0
    assert all(solve(variant) == baseline for variant in range(len(NAMES)))


def test_a_variant_that_the_processor_lacks_is_refused():
    with pytest.raises(ValueError, match="index"):
        _core.use_instruction_set(len(NAMES))
