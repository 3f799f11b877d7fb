"""Exact, fast KL-based multi-armed bandits."""

import importlib as _importlib
import typing as _typing

from klbandits._util import interpreter as _interpreter  # noqa: F401 (before NumPy and the core)

# isort: split
from klbandits import _forwarding as _forwarding
from klbandits import theory
from klbandits._bandit import Bandit
from klbandits._crosscheck import crosscheck
from klbandits._drift import Discount, Restart, Window
from klbandits._experiments.replay import replay
from klbandits._experiments.results.comparison import Comparison
from klbandits._experiments.results.identification import Identification
from klbandits._experiments.results.result import Result
from klbandits._experiments.simulation import compare, identify, play, simulate
from klbandits._families import (
    Bernoulli,
    Binomial,
    Exponential,
    Family,
    Gamma,
    Gaussian,
    NegativeBinomial,
    Poisson,
    TiltedFamily,
)
from klbandits._families.kinf import i_projection, kinf, kinf_lower, kinf_solution, kinf_upper
from klbandits._include import get_include
from klbandits._policies import Policy
from klbandits._policies.custom import CustomIndex
from klbandits._policies.divergence import DMED, IMED, EmpiricalDMED, EmpiricalIMED
from klbandits._policies.loading import from_json, load
from klbandits._policies.optimistic import (
    KLUCB,
    MOSS,
    UCB,
    UCB1,
    UCBV,
    EmpiricalKLUCB,
    ImprovedUCB,
    KLUCBSwitch,
)
from klbandits._policies.randomised import KLMS, MED, NPTS, Thompson
from klbandits._policies.verdicts import EmpiricalTopTwo, RoundRobin, TopTwo
from klbandits._state.verdict import Verdict
from klbandits._version import __version__ as __version__

__all__ = [
    "DMED",
    "IMED",
    "KLMS",
    "KLUCB",
    "MED",
    "MOSS",
    "NPTS",
    "UCB",
    "UCB1",
    "UCBV",
    "Bandit",
    "Bernoulli",
    "Binomial",
    "Comparison",
    "CustomIndex",
    "Discount",
    "EmpiricalDMED",
    "EmpiricalIMED",
    "EmpiricalKLUCB",
    "EmpiricalTopTwo",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Identification",
    "ImprovedUCB",
    "KLUCBSwitch",
    "NegativeBinomial",
    "Poisson",
    "Policy",
    "Restart",
    "Result",
    "RoundRobin",
    "Thompson",
    "TiltedFamily",
    "TopTwo",
    "Verdict",
    "Window",
    "compare",
    "crosscheck",
    "from_json",
    "get_include",
    "i_projection",
    "identify",
    "kinf",
    "kinf_lower",
    "kinf_solution",
    "kinf_upper",
    "load",
    "play",
    "replay",
    "simulate",
    "theory",
]

if not _typing.TYPE_CHECKING:  # A type checker would take every name to exist.

    def __getattr__(name: str) -> object:
        """The subpackages that most programs do not need are imported on first use."""
        if name in ("reference", "replicas", "service"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
