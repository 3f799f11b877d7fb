"""Labels in any script line up in tables, and are drawn in a font that has their letters."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

import klbandits as kb
from klbandits._util import text

FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"


def advice(labels):
    frame = pd.DataFrame({"ad": labels, "views": 100, "clicks": 10})
    return kb.analysis.advise(frame, arm="ad", trials="views", successes="clicks")


@pytest.mark.parametrize(
    ("label", "width"),
    [("日本語", 6), ("x\u0301y", 2), (FAMILY, 2), ("\u2764\ufe0f", 2), ("\U0001f44d\U0001f3fd", 2)],
)
def test_columns_line_up(label, width):
    _, own, plain, *_ = str(advice([label, "abcdefgh"])).splitlines()
    assert own == label + plain[width:].replace("abcdefgh"[width:], " " * (8 - width), 1)


def test_control_characters_still_go():
    assert text.one_line("a\n\x1b\u202eb") == "a   b"


def test_a_letter_that_the_default_font_lacks():
    """matplotlib brings a font that has it, and would warn of a missing glyph."""
    label = "\N{CIRCLED LATIN CAPITAL LETTER A}"
    advice([label, "b"]).plot(figure := Figure())
    figure.draw_without_rendering()
    assert len(figure.axes[0].get_yticklabels()[0].get_fontfamily()) == 2
    comparison = kb.compare({label: kb.KLUCB(2)}, kb.Bandit.bernoulli([0.1, 0.2]), 20, runs=2)
    legend = comparison.plot(ax=Figure().subplots()).get_legend()
    assert len(legend.get_texts()[0].get_fontfamily()) == 2
