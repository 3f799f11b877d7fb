"""Divergences: the exponential families, and K_inf. The first pickles name the families here."""

from klbandits._families.base import Family
from klbandits._families.families import (
    Bernoulli,
    Binomial,
    Exponential,
    Gamma,
    Gaussian,
    NegativeBinomial,
    Poisson,
    TiltedFamily,
)

__all__ = [
    "Bernoulli",
    "Binomial",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "NegativeBinomial",
    "Poisson",
    "TiltedFamily",
]
