"""Parsing the values of flags."""

from __future__ import annotations

import csv
import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from decimal import Decimal, InvalidOperation

from klbandits._util.checks import LONGEST_HORIZON


def whole(least: int = 1, most: int = LONGEST_HORIZON) -> Callable[[str], int]:
    """A parser of whole numbers, which takes 1e5 too."""

    def parse(text: str) -> int:
        try:
            value = Decimal(text)  # A float would round a large seed.
            if least <= value <= most and value == int(value):
                return int(value)
        except InvalidOperation:
            pass
        raise ArgumentTypeError(f"must be a whole number from {least} to {most:,}, not {text!r}")

    return parse


def number(text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"must be a number, such as 0.5, not {text.strip()!r}")


def number_or_percentage(text: str) -> float:
    value = number(text.strip().removesuffix("%"))
    return float(Decimal(repr(value)).scaleb(-2)) if text.strip().endswith("%") else value


def numbers(text: str) -> list[float]:
    return [number_or_percentage(piece) for piece in text.strip(", ").split(",")]


def names(text: str) -> list[str]:
    """Separated by commas, and quoted as in CSV where a name holds one."""
    if found := [name for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]:
        return found
    raise ArgumentTypeError("must name at least one column")


def rewards_by_column(text: str) -> dict[str, float]:
    """COL=VALUE,... A name may hold commas and equals signs: an item ends at `=number,`."""
    rewards: dict[str, float] = {}
    item = ""
    for piece in text.split(","):
        column, equals, value = (item + piece).rpartition("=")
        try:
            reward = float(value if equals and column.strip() else "")
        except ValueError:
            item += piece + ","
            continue
        if column.strip() in rewards:
            raise ArgumentTypeError(f"names the column {column.strip()!r} twice")
        rewards[column.strip()], item = reward, ""
    if item.strip(", ") or not rewards:
        raise ArgumentTypeError(
            f"must be COL=VALUE,... as in bad=0,fair=0.5,good=1, but has {item[:-1]!r}"
        )
    return rewards


def shares(text: str) -> list[float] | dict[str, float]:
    """As 90,10 or 90/10, or as old=90,new=10. Each may end in a percent sign."""
    text = re.sub(r"%(?=\s*([,/:]|$))", "", text)
    if "=" not in text:
        return numbers(re.sub("[/:]", ",", text))
    try:
        return rewards_by_column(text)
    except ArgumentTypeError:
        raise ArgumentTypeError(
            f"must name each arm once, as in old=90,new=10, not {text!r}"
        ) from None
