"""Decisions and rewards as packed rows, and the ids that point into them.

An id is the name of a block (8 characters), a row of it (3, hexadecimal) and that row's token: its
deadline in seconds (8, hexadecimal) and 78 random bits (13). So no table of ids is needed, and any
worker can tell that an id is late.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._util.hints import Label

from ._records import Segment

Rows = NDArray[Any]

# As klbandits/service/own_decisions.hpp packs them.
DECISION = np.dtype(
    [("token", "S21"), ("time", "<f8"), ("probability", "<f8"), ("segment", "<u2"), ("arm", "<u4")]
)
REWARD = np.dtype(
    [("block", "S8"), ("row", "<u2"), ("token", "S21"), ("time", "<f8"), ("value", "<f8")]
)
#: A decision is OPEN, then perhaps ANSWERED while it waits for its deadline, then SETTLED.
PROGRESS = np.dtype([("state", "u1"), ("value", "<f8")])
OPEN, ANSWERED, SETTLED = range(3)


def encode(rows: bytes) -> str:
    return base64.b64encode(rows).decode()


def decode(text: str, kind: np.dtype[Any]) -> Rows:
    return np.frombuffer(base64.b64decode(text), kind)


def block_numbers(rewards: Rows) -> Rows:
    """The names of the rewards' blocks as integers, which sort much faster."""
    return rewards["block"].view("<u8")


def block_text(
    packed: bytes,
    segments: Sequence[Segment],
    arms: Sequence[Label],
    timeout: float,
    silence: float | None,
) -> str:
    """Encode rows that index into these lists. The text names only the labels it uses."""
    rows, names = np.frombuffer(packed, DECISION).copy(), []
    for column, all_names in (("segment", segments), ("arm", arms)):
        used, rows[column] = np.unique(rows[column], return_inverse=True)
        names.append([all_names[number] for number in used.tolist()])
    return (
        f"{json.dumps([timeout, silence, *names], separators=(',', ':'))} {encode(rows.tobytes())}"
    )


class Block:
    """Decisions as the group has them. They keep the timeout and silence they were made with."""

    def __init__(self, text: str) -> None:
        header, _, rows = text.rpartition(" ")
        timeout, silence, segments, arms = json.loads(header)
        self.silence: float | None = silence
        self.segments: list[Segment] = segments
        self.arms: list[Label] = arms
        self.rows = decode(rows, DECISION)
        self.deadlines = self.rows["time"] + timeout


def progress_text(block: Block, progress: Rows) -> str:
    """The block's next deadline, followed by its rows unless all of them are settled."""
    waiting = block.deadlines[progress["state"] != SETTLED]
    if not waiting.size:
        return repr(float(block.deadlines.max()))
    packed = encode(zlib.compress(progress.tobytes(), 1))
    return f"{float(waiting.min())!r} {packed}"


def due_time(progress: str) -> float:
    return float(progress.partition(" ")[0])


def progress_rows(progress: str | None) -> Rows | None:
    """None once every decision of the block is settled."""
    packed = (progress or "").partition(" ")[2]
    if not packed:
        return None
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), PROGRESS).copy()
