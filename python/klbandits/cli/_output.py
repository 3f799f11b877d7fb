"""What the commands write: JSON, files and pictures."""

from __future__ import annotations

import io
import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from klbandits._util.files import write_atomically
from klbandits._util.optional import require
from klbandits.analysis import Report
from klbandits.cli import _values

PICTURE_FORMATS = ("png", "svg", "pdf")
NOT_KEYWORDS = ("command", "files", "json", "csv", "plot")

SomeReport = TypeVar("SomeReport", bound=Report)


def add_options(parser: ArgumentParser, *, plot: str | None, seed: bool = True) -> Any:
    """Add --seed, --plot if there is one, and --json; return the group of exclusive formats."""
    if seed:
        parser.add_argument(
            "--seed",
            metavar="N",
            type=_values.whole(0, 2**64 - 1),
            default=0,
            help="of all random draws (default: 0)",
        )
    if plot:
        kinds = ", ".join(f".{name}" for name in PICTURE_FORMATS)
        parser.add_argument("--plot", metavar="FILE", help=f"draw {plot} ({kinds})")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON in place of a table")
    return formats


def call(function: Callable[..., SomeReport], options: Namespace) -> SomeReport:
    """Call a command's function, with each flag that was given as the keyword of its name."""
    check_outputs(options, "plot")
    flags = {name: value for name, value in vars(options).items() if name not in NOT_KEYWORDS}
    keywords = {name: value for name, value in flags.items() if value is not None}
    return function(options.files or None, **keywords)


def show(
    report: SomeReport, options: Namespace, write: Callable[[SomeReport], None] = print
) -> None:
    try:
        if options.plot is not None:
            save_picture(options.plot, report.plot)
    finally:  # A file that cannot be written must not cost the answer.
        if options.json:
            print_json(report.to_dict())
        else:
            write(report)


def check_outputs(options: Namespace, *names: str) -> None:
    """Refuse now, before the work, any file of these options that cannot or must not be written."""
    taken = [("the input", file) for file in options.files]
    for name in names:
        if (path := getattr(options, name)) is None:
            continue
        for owner, other in taken:
            if _same_file(path, other):
                raise ValueError(f"--{name} {path} would overwrite {owner}; choose another name")
        taken.append((f"the file of --{name}", path))
        folder = os.path.dirname(os.path.realpath(path))
        if os.path.isdir(path) or not os.path.basename(path):
            raise ValueError(f"--{name} needs the name of a file, not the directory {path!r}")
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise ValueError(f"--{name} {path}: {folder} is not a directory that you can write to")
    if options.plot is not None:
        if _picture_format(options.plot) not in PICTURE_FORMATS:
            kinds = ", ".join(f".{name}" for name in PICTURE_FORMATS)
            raise ValueError(f"--plot {options.plot}: the name must end in one of {kinds}")
        require("matplotlib.figure", extra="plot")


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def _picture_format(path: str) -> str:
    return Path(path).suffix[1:].lower()


def save_picture(path: str, draw: Callable[[Any], object]) -> None:
    """`draw` sizes and fills a figure. Without pyplot, no window system is involved."""
    figure = require("matplotlib.figure", extra="plot").Figure(layout="constrained")
    draw(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format=_picture_format(path), dpi=150)
    write_atomically(path, picture.getvalue())


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, indent=2, allow_nan=False))
