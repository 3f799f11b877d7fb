"""Draw a figure for a paper's column: a new index beside published policies and the lower bound.

It needs the plot extra. Run it as: python examples/paper_figure.py regret.pdf
"""

from __future__ import annotations

import argparse

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import klbandits as kb

Floats = NDArray[np.float64]


def wilson(means: Floats, pulls: Floats, t: float) -> Floats:
    """The upper end of the score interval (Wilson 1927), with z^2 = log(t / pulls)."""
    level = np.log(t / pulls) / pulls
    return (means + level / 2 + np.sqrt(level * (means * (1 - means) + level / 4))) / (1 + level)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="regret.pdf", help="where to save the figure")
    parser.add_argument("--runs", type=int, default=50, help="runs of each policy")
    options = parser.parse_args()

    bandit = kb.Bandit.scenario("ten-arms")
    arms = len(bandit)
    policies = {
        "Wilson": kb.CustomIndex(arms, wilson),
        "IMED": kb.IMED(arms),
        "kl-UCB": kb.KLUCB(arms),
        "Thompson": kb.Thompson(arms),
    }
    results = kb.compare(policies, bandit, 10_000, runs=options.runs)
    print(results)

    figure, ax = plt.subplots(figsize=(3.3, 2.5))
    results.plot(ax, styles={"Wilson": {"color": "black", "label": "Wilson (new)"}})
    figure.savefig(options.file, dpi=300)
    print(f"Saved {options.file}")


if __name__ == "__main__":
    main()
