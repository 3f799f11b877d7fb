"""What the simulator costs. Each function gives the rows of one name of `--only`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import klbandits as kb

from . import peers
from .measure import Row, Settings, Trial, Unavailable, cost_ratio, speedup
from .workloads import HORIZON, TEN_ARMS, TEN_MEANS, calls, simulation

BETAS = kb.Bandit.scenario("five-betas")
CAPTION_VOTES = {"unfunny": 0, "somewhat_funny": 0.5, "funny": 1}


def _klucb(settings: Settings, threads: int = 1) -> Trial:
    return simulation(kb.KLUCB(10), TEN_ARMS, HORIZON, settings.size(256), threads)


def _pymab(settings: Settings, means: list[float] = TEN_MEANS, thompson: bool = False) -> Trial:
    return peers.pymab(means, settings.size(HORIZON), thompson=thompson)


def ten_arms(settings: Settings) -> Iterator[Row]:
    ours, pymab = settings.best(_klucb(settings), _pymab(settings), repeats=9)
    yield speedup("Simulating the ten arms, T = 20,000", ours, "pymab", pymab, 900)


def tied(settings: Settings) -> Iterator[Row]:
    bandit = kb.Bandit.scenario("tied-arms")
    ours, on_ten, on_three = settings.best(
        simulation(kb.KLUCB(3), bandit, 10**6, settings.size(8)),
        _pymab(settings),
        _pymab(settings, bandit.means.tolist()),
    )
    yield speedup("Tied best arms (0.5, 0.5, 0.4), T = 10^6", ours, "pymab", on_ten, 150)
    yield speedup("The same", ours, "pymab on those three arms", on_three, 150)


def threads(settings: Settings) -> Iterator[Row]:
    two, one = settings.best(_klucb(settings, 2), _klucb(settings), repeats=9)
    yield speedup("Simulating the ten arms on two threads", two, "one thread", one, 1.7)


def plain_loop(settings: Settings) -> Iterator[Row]:
    rounds = settings.size(HORIZON)
    plain = calls(TEN_MEANS, rounds, chooser=lambda policy: lambda: int(policy.indices().argmax()))
    ours, called, theirs = settings.best(_klucb(settings), calls(TEN_MEANS, rounds), plain)
    yield speedup("Simulating the ten arms", ours, "our `indices()` and argmax each round", theirs)
    yield speedup("`select` + `update` on them", called, "the same", theirs)


def smpybandits(settings: Settings) -> Iterator[Row]:
    rounds = settings.size(HORIZON)
    peer = peers.smpybandits(TEN_MEANS, rounds)
    ours, called, theirs = settings.best(
        _klucb(settings), calls(TEN_MEANS, rounds), peer, repeats=3
    )
    yield speedup("Simulating the ten arms", ours, "SMPyBandits with numba", theirs)
    yield speedup("`select` + `update` on them", called, "the same", theirs)


def empirical(settings: Settings) -> Iterator[Row]:
    generator, policy, horizon = np.random.default_rng(3), kb.EmpiricalKLUCB(5), 4_000
    means = BETAS.means[:, None]
    problems = [
        ("five Beta arms", BETAS, generator.beta(10 * means, 10 - 10 * means, (5, horizon)), 1_000),
        (
            "five arms Binomial(4, m)/4",
            kb.Bandit.scenario("ratings"),
            generator.binomial(4, means, (5, horizon)) / 4,
            2_500,
        ),
    ]
    for name, bandit, tapes, target in problems:
        ours, theirs = settings.best(
            simulation(policy, bandit, horizon, settings.size(100)),
            peers.max_ev(tapes.tolist(), settings.size(horizon)),
            repeats=3,
        )
        work = f"Empirical KL-UCB, {name}, T = 4,000"
        yield speedup(work, ours, "the `maxEV` policy", theirs, target)


def growth(settings: Settings) -> Iterator[Row]:
    for make, power, most in ((kb.EmpiricalKLUCB, 6, 1), (kb.EmpiricalIMED, 5, 2), (kb.MED, 5, 2)):
        # As many rounds on each side: the best of a shorter trial would gain more from luck.
        rounds, horizon = settings.size(3 * 10**6), settings.size(10**power)
        long, short = settings.best(
            simulation(make(5), BETAS, horizon, rounds // horizon),
            simulation(make(5), BETAS, 10**4, rounds // 10**4),
        )
        work = f"`{make.__name__}`, five Beta arms, T = 10^{power}"
        yield cost_ratio(work, long, "T = 10^4", short, most)


def policies(settings: Settings) -> Iterator[Row]:
    certified = {
        'KLUCB(exploration="plus")': kb.KLUCB(10, exploration="plus"),
        'KLUCB(exploration="plusplus")': kb.KLUCB(10, exploration="plusplus", horizon=HORIZON),
        "KLUCBSwitch": kb.KLUCBSwitch(10, horizon=HORIZON),
    }
    for make in (kb.UCB, kb.UCB1, kb.UCBV, kb.MOSS, kb.IMED, kb.EmpiricalKLUCB, kb.EmpiricalIMED):
        certified[make.__name__] = make(10)
    scheduled = {make.__name__: make(10) for make in (kb.DMED, kb.EmpiricalDMED)}
    drawing = {make.__name__: make(10) for make in (kb.KLMS, kb.MED)}
    others = {"ImprovedUCB": kb.ImprovedUCB(10, horizon=HORIZON), "NPTS": kb.NPTS(10)}
    groups = (certified, 100, 3), (scheduled, 50, 4), (drawing, 20, 5), (others, 5, None)
    for group, runs, most in groups:
        for name, policy in group.items():
            trial = simulation(policy, TEN_ARMS, HORIZON, settings.size(runs))
            ours, base = settings.best(trial, _klucb(settings), repeats=3)
            yield cost_ratio(f"Simulating `{name}` on the ten arms", ours, "kl-UCB", base, most)


def thompson(settings: Settings) -> Iterator[Row]:
    simulated, called, theirs = settings.best(
        simulation(kb.Thompson(10), TEN_ARMS, HORIZON, settings.size(64)),
        calls(TEN_MEANS, settings.size(HORIZON), make=kb.Thompson),
        _pymab(settings, thompson=True),
        repeats=15,
    )
    yield speedup("Simulating `Thompson` on the ten arms", simulated, "pymab's", theirs, 20)
    yield speedup("Its `select` + `update` from Python", called, "the same", theirs)


def families(settings: Settings) -> Iterator[Row]:
    means = 10 * TEN_ARMS.means
    for family, bandit in (
        (kb.Gaussian(1), kb.Bandit.gaussian(means, 1)),
        (kb.Poisson(), kb.Bandit.poisson(means)),
        (kb.Exponential(), kb.Bandit.exponential(means)),
    ):
        trial = simulation(kb.KLUCB(10, family=family), bandit, HORIZON, settings.size(50))
        ours, pymab = settings.best(trial, _pymab(settings), repeats=3)
        work = f"Simulating kl-UCB, ten {type(family).__name__} arms of means 0.1 to 1, T = 20,000"
        yield speedup(work, ours, "pymab", pymab)


def captions(settings: Settings) -> Iterator[Row]:
    if settings.captions is None:
        raise Unavailable("give the votes with --captions FILE")
    bandit = kb.Bandit.read_csv(settings.captions, arm="arm", counts=CAPTION_VOTES)
    # pymab takes only 0 and 1, so it gets coins of the same means.
    peer = peers.pymab(bandit.means.tolist(), settings.size(200), pulls=10)
    makers = (kb.KLUCB, kb.EmpiricalKLUCB)
    trials = [simulation(make(len(bandit)), bandit, settings.size(10**6), 1) for make in makers]
    pymab, *costs = settings.best(peer, *trials, repeats=2)
    for make, ours in zip(makers, costs, strict=True):
        work = f"Simulating `{make.__name__}` on {len(bandit):,} real captions, T = 10^6"
        yield speedup(work, ours, "pymab on coins of their means", pymab)
