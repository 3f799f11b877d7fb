"""The layout of the figures that we make. Importing it imports matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.layout_engine import ConstrainedLayoutEngine

from klbandits._experiments.plots.fitting import refit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class RefittingLayout(ConstrainedLayoutEngine):
    """Fits a plot again when its figure is given another size, such as that of a column."""

    def __init__(self, ax: Axes, size: tuple[float, float]) -> None:
        super().__init__()
        self._ax, self._size = ax, size

    def execute(self, fig: Figure) -> Any:
        width, height = fig.get_size_inches()
        if (width, height) != self._size:
            self._size = width, height
            refit(self._ax)
        return super().execute(fig)
