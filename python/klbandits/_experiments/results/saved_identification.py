"""What a file holds of an identification, and the checks that it is consistent."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from klbandits._experiments.results.archive import Archive, read, write
from klbandits._experiments.results.saved_results import (
    Fields,
    add_up_to,
    describe,
    read_horizon,
    read_records,
    read_regret,
)
from klbandits._experiments.running.experiment import changes_of
from klbandits._experiments.running.record import IdentificationRecord
from klbandits._policies.options import checked_confidence, checked_tolerance

_KIND = "Identification"


def save(path: str | os.PathLike[str], record: IdentificationRecord) -> None:
    header, arrays = describe([record], record.horizon)
    header.update(confidence=record.confidence, tolerance=record.tolerance)
    for name in ("rounds", "decided", "best", "regret"):
        arrays[f"{name}_0"] = getattr(record, name)
    write(path, _KIND, header, arrays)


def load(path: str | os.PathLike[str]) -> Fields:
    return read(path, _KIND, _read_fields)


def _read_fields(archive: Archive, header: dict[str, Any]) -> Fields:
    (fields,) = read_records(archive, header, _KIND)
    horizon, (runs, arms) = read_horizon(header), fields["pulls"].shape
    rounds, best = (archive.array(name, np.int64, runs) for name in ("rounds_0", "best_0"))
    decided = archive.array("decided_0", np.bool_, runs)
    if changes_of(fields["bandit"]):
        raise ValueError("its bandit is piecewise, which has no one best arm")
    if not add_up_to(fields["pulls"], rounds):
        raise ValueError("each run's pulls in pulls_0 must add up to its rounds")
    if not np.where(decided, rounds <= horizon, rounds == horizon).all():
        raise ValueError("rounds_0 must be the horizon, or less for a run that was decided")
    if not ((best >= np.where(decided, 0, -1)) & (best < arms)).all():
        raise ValueError("best_0 must be positions of arms, or -1 for a run with no reward")
    return fields | {
        "horizon": horizon,
        "confidence": checked_confidence(header.get("confidence")),
        "tolerance": checked_tolerance(header.get("tolerance")),
        "rounds": rounds,
        "decided": decided,
        "best": best,
        "regret": read_regret(archive, 0, runs),
    }
