"""How each policy is drawn: with dashes and a marker of its own, so that colour is not needed."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Keywords of matplotlib's `plot`.
Style = Mapping[str, Any]

# Their lengths have no common factor, so 35 policies get different pairs.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1.2, 1, 1.2, 1, 1.2)))
_MARKERS = "os^DvXP"
_MARKER_SPACING = 0.14  # of the diagonal of the axes
_CURVE = "policy-"


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def next_curve(ax: Axes, points: int, own: Style | None = None) -> dict[str, Any]:
    """Return the keywords for one more policy's curve on these axes, with the user's `own`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    index = sum((line.get_gid() or "").startswith(_CURVE) for line in ax.get_lines())
    # Markers start at different places, so that curves which coincide all show.
    spaced = _MARKER_SPACING * (0.5 + 0.38 * index % 1), _MARKER_SPACING
    return {
        "gid": f"{_CURVE}{index}",
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.3,
        "marker": marker(index),
        "markersize": 3.8,
        "markevery": spaced if points >= 10 else None,
        **normalize_kwargs(dict(own or {}), Line2D),
    }


def checked_styles(styles: Any, names: Collection[Any]) -> Mapping[Any, Style]:
    """Return the styles by policy, or raise an error that names what is wrong with them."""
    if styles is None:
        return {}
    if not isinstance(styles, Mapping):
        raise TypeError(f"styles must map names to styles, got {reprlib.repr(styles)}")
    for name, style in styles.items():
        if name not in names:
            raise ValueError(f"styles must name policies among {list(names)}, got {name!r}")
        if not isinstance(style, Mapping):
            raise TypeError(
                "a style must be keywords of matplotlib's plot, such as {'color': 'black'}, "
                f"got {reprlib.repr(style)} for {name!r}"
            )
    return styles
