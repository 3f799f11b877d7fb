"""Fonts for the letters of users' labels that matplotlib's own font lacks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from klbandits._util.optional import require


def cover_letters(artist: Any, labels: Iterable[str] = ()) -> list[str]:
    """Let the artist's texts fall back on other fonts. Returns the families, also for `labels`."""
    library = require("matplotlib", extra="plot")
    texts = artist.findobj(require("matplotlib.text", extra="plot").Text)
    letters = set("".join([*labels, *(text.get_text() for text in texts)]))
    fallbacks = _families_with(
        {each for each in letters if each.isprintable() and not each.isascii()}
    )
    for text in (text for text in texts if not text.get_text().isascii()):
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallbacks])))
    return [*library.rcParams["font.family"], *fallbacks]


def _families_with(letters: set[str]) -> list[str]:
    """Those that are needed beside the default one. Plain sans-serif fonts are tried first."""
    fonts, families = require("matplotlib.font_manager", extra="plot"), []
    installed = sorted(
        (each for each in fonts.fontManager.ttflist if "Last Resort" not in each.name),
        key=lambda each: (each.weight != 400, each.style != "normal", "Sans" not in each.name),
    )
    usual = None, fonts.findfont(fonts.FontProperties())
    for name, path in (usual, *((each.name, each.fname) for each in installed)):
        if not letters:
            break
        try:
            font = fonts.get_font(path)
        except (OSError, RuntimeError):  # FreeType opens no font of coloured bitmaps.
            continue
        found = {letter for letter in letters if font.get_char_index(ord(letter))}
        families += [name] if found and name else []
        letters = letters - found
    return families
