"""What `plan` returns, as data, text and a picture."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from klbandits._experiments import Identification
from klbandits._util.text import counted
from klbandits._version import __version__
from klbandits.analysis import _drawing
from klbandits.analysis._report import Page, Report
from klbandits.analysis._wording import about, percent

QUANTILES = (0.1, 0.5, 0.9)
EVEN, TOP_TWO, RACE = "even split", "top two", "race"


@dataclass(frozen=True)
class Forecast:
    """How the simulated tests went under one way to split the traffic.

    `decided` and `wrong` are shares of the tests. `rounds` is their mean length, with its `stderr`
    and its `quantiles`, of which one beyond the horizon is None. `lost` is the mean reward lost on
    the way, against always pulling the best arm.
    """

    decided: float
    wrong: float
    rounds: float
    stderr: float | None
    quantiles: dict[float, float | None]
    lost: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Report):
    """What `plan` returns. If nothing was simulated, `plot` raises `ValueError`.

    - `sentence`: the answer in words.
    - `estimate`: the rounds of an even split whose samples match their distributions exactly, or
      None if that never ends.
    - `policies`, `results`: a `Forecast` and an `Identification` for each of "even split", "top
      two" and "race". Both are empty if nothing was simulated.
    - `notes`: the text of each `Note` on the table.
    - `horizon`, `runs`, `batch`, `confidence`, `tolerance`, `seed`: as they were used.
    """

    sentence: str
    estimate: int | None
    policies: dict[str, Forecast] = field(default_factory=dict)
    horizon: int | None = None
    runs: int = 0
    batch: int | None = None
    confidence: float
    tolerance: float
    seed: int
    notes: tuple[str, ...] = ()
    results: dict[str, Identification] = field(default_factory=dict, compare=False)

    def to_dict(self) -> dict[str, Any]:
        policies = {
            name: {**vars(each), "quantiles": {str(q): at for q, at in each.quantiles.items()}}
            for name, each in self.policies.items()
        }
        return self._as_dict(without=("results",)) | {
            "policies": policies,
            "notes": list(self.notes),
            "version": __version__,
        }

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"split": name, "rounds": each.rounds, "stderr": each.stderr}
            | {percent(level): at for level, at in each.quantiles.items()}
            | {"lost": each.lost, "decided": each.decided, "wrong": each.wrong}
            for name, each in self.policies.items()
        ]

    def _page(self) -> Page:
        if not self.policies:
            return self.sentence, [], []
        cells = [["split", "mean", "stderr", *map(percent, QUANTILES), "lost", "decided", "wrong"]]
        for name, each in self.policies.items():
            ends = [
                f">{self.horizon:,}" if end is None else f"{end:,.0f}"
                for end in each.quantiles.values()
            ]
            mean = ">" * (each.decided < 1) + f"{each.rounds:,.0f}"
            stderr = "-" if each.stderr is None else f"{each.stderr:,.0f}"
            lost = f"{each.lost:,.0f}" if each.lost >= 100 else f"{each.lost:.3g}"
            cells.append(
                [name, mean, stderr, *ends, lost, f"{each.decided:.1%}", f"{each.wrong:.1%}"]
            )
        footer = [
            "mean: rounds over all arms. 10%, 50%, 90%: when that share of tests has ended.",
            "race: an even split among the leader and the arms that it has not beaten.",
            "lost: the reward lost on the way, against always pulling the best arm.",
            f"From {counted(self.runs, 'simulated test')} of at most {self.horizon:,} rounds, "
            f"in periods of {self.batch:,}.",
        ]
        return self.sentence, cells, footer

    def _draw(self, figure: Any) -> Any:
        if not self.results:
            raise ValueError("nothing was simulated, so there is no plot")
        _drawing.resize(figure, 8, 4.5 + _drawing.write_notes(figure, self.notes, 8))
        figure.suptitle(textwrap.fill(self.sentence, 78))
        axes = figure.subplots()
        end = 1.03 * max(float(np.quantile(each.rounds, 0.99)) for each in self.results.values())
        styles = {
            EVEN: (_drawing.OPEN, "--"),
            TOP_TWO: ("#b0622a", ":"),
            RACE: (_drawing.GOOD, "-"),
        }
        for name, result in self.results.items():
            rounds = np.sort(result.rounds[result.decided])
            shares = np.minimum(np.arange(len(rounds) + 2), len(rounds)) / self.runs
            label = f"{name}: loses about {about(self.policies[name].lost)} in reward on the way"
            colour, line = styles[name]
            steps = [0, *rounds, self.horizon]
            axes.step(steps, shares, line, where="post", color=colour, label=label)
        axes.set(xlim=(0, end), ylim=(0, 1), xlabel="rounds (visitors), over all arms")
        axes.set_ylabel("chance of a verdict by then")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        axes.legend(loc="best")
        return axes
