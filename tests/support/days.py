"""Tables of daily totals, and the analyses of them."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from klbandits import analysis

SHAPE = {"arm": "page", "trials": "views", "successes": "clicks"}


def days(counts, successes=None):
    """Each has a row for each day. The arms are a, b, ..., and by default a tenth succeed."""
    counts = np.array(counts)
    day, arm = np.indices(counts.shape).reshape(2, -1)
    clicks = counts // 10 if successes is None else np.array(successes)
    pages = [chr(ord("a") + each) for each in arm]
    columns = {"page": pages, "views": counts.ravel(), "clicks": clicks.ravel()}
    return pd.DataFrame({"date": np.datetime64("2026-03-02") + day, **columns})


def totals(counts, successes=None):
    return days([counts], None if successes is None else [successes]).drop(columns="date")


def ask(name, frame, **options):
    """The notes are in the answer, so their warnings are left out."""
    with warnings.catch_warnings():
        for kind in (analysis.Note, analysis.Caveat):
            warnings.simplefilter("ignore", kind)
        return getattr(analysis, name)(frame, **SHAPE | options)


def texts_of(report):
    report.plot(figure := Figure(layout="constrained"))
    figure.draw_without_rendering()
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())
