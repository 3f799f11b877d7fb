"""Results as a file: an uncompressed NumPy .npz archive with a JSON header, and no pickle."""

from __future__ import annotations

import io
import json
import math
import os
import reprlib
import zipfile
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from klbandits._bandit.bandit import Bandit, _checked_labels
from klbandits._bandit.laws import RANGES, discrete_law, joined_atoms
from klbandits._experiments.checkpoints import resolve
from klbandits._experiments.overrides import is_native
from klbandits._experiments.record import RegretRecord
from klbandits._policies.loading import from_json
from klbandits._util.checks import LONGEST_HORIZON, vector, whole_number
from klbandits._util.files import write_atomically
from klbandits._util.memory import require_room

FORMAT = 1
_LARGEST_HEADER = 2**28
# What zipfile and NumPy raise on a damaged archive, besides ValueError.
_DAMAGE = (zipfile.BadZipFile, EOFError, NotImplementedError, RecursionError, OverflowError)


def save(path: str | os.PathLike[str], kind: str, results: Sequence[RegretRecord]) -> None:
    """Write results that share their setting. `kind` names the class that will load them."""
    first = results[0]
    bandit = first.bandit
    header = {
        "type": f"klbandits.{kind}",
        "format": FORMAT,
        "horizon": first.horizon,
        "runs": first.runs,
        "seed": first.seed,
        "batch": first.batch,
        "bandit": {
            "law": bandit._laws[0][0],
            "labels": bandit.labels,
            "bounds": [end if math.isfinite(end) else None for end in bandit.bounds],
        },
        "results": [
            {
                "name": each.name,
                "arms": each.arms,
                "sampling": each.sampling,
                "version": each.version,
            }
            for each in results
        ],
    }
    text = json.dumps(header, allow_nan=False)
    if len(text) > _LARGEST_HEADER:
        raise ValueError(f"names and labels take {len(text):,} bytes, over {_LARGEST_HEADER:,}")
    arrays: dict[str, Any] = {"header": _as_bytes(text), "checkpoints": first.checkpoints}
    arrays.update(_bandit_arrays(bandit))
    for index, result in enumerate(results):
        arrays[f"regret_{index}"] = result.regret
        arrays[f"pulls_{index}"] = result.pulls
        arrays[f"policy_{index}"] = _as_bytes(_policy_text(result.policy))
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def load(path: str | os.PathLike[str], kind: str) -> list[dict[str, Any]]:
    """Read what `save` wrote for this `kind`: the fields of each result."""
    name = os.fsdecode(path)
    with open(name, "rb") as file:
        try:
            return _read(_Archive(file), kind)
        except _DAMAGE as error:
            cause = f"it is truncated, damaged or not a saved result ({error})"
        except (ValueError, TypeError) as error:
            cause = str(error)
    raise ValueError(f"cannot load a {kind} from {name}: {cause}")


class _Archive:
    """Arrays by name. None is allocated before its size is checked against the file's."""

    def __init__(self, file: IO[bytes]) -> None:
        size = os.fstat(file.fileno()).st_size
        require_room(size // 8, "the file")
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if any(member.compress_type or member.flag_bits & 1 for member in members):
            raise ValueError("it is compressed or encrypted, and a saved result is neither")
        if sum(member.file_size for member in members) > size or any(
            not 0 <= member.header_offset < size for member in members
        ):
            raise zipfile.BadZipFile("its parts do not fit in it")

    def array(self, name: str, dtype: type[np.generic], *shape: int | None) -> NDArray[Any]:
        """Read an array of this type and shape, in which None stands for any length."""
        try:
            member = self._zip.getinfo(f"{name}.npy")
        except KeyError:
            raise ValueError(f"it has no array {name!r}") from None
        # Reading it whole verifies its checksum before any of it is interpreted.
        data = self._zip.read(member)
        stream = io.BytesIO(data)
        np.lib.format.read_magic(stream)
        found, by_column, stored = np.lib.format.read_array_header_1_0(stream)
        if (
            stored.newbyteorder("=") != dtype
            or len(found) != len(shape)
            or any(wanted not in (None, size) for wanted, size in zip(shape, found, strict=True))
            or math.prod(found) * stored.itemsize != len(data) - stream.tell()
        ):
            wanted = tuple("any" if size is None else size for size in shape)
            raise ValueError(
                f"{name} must be {dtype.__name__} of shape {wanted}, got {stored} of shape "
                f"{found} in {len(data) - stream.tell():,} bytes"
            )
        array = np.frombuffer(data, stored, offset=stream.tell())
        return array.reshape(found, order="F" if by_column else "C").astype(dtype, order="C")


def _read(archive: _Archive, kind: str) -> list[dict[str, Any]]:
    header = _read_header(archive, kind)
    horizon = whole_number("horizon", header.get("horizon"), 1, LONGEST_HORIZON)
    runs = whole_number("runs", header.get("runs"), 1, 2**63 - 1)
    checkpoints = archive.array("checkpoints", np.int64, None)
    if not np.array_equal(checkpoints, resolve(checkpoints, horizon)):
        raise ValueError(f"checkpoints must increase and end at the horizon, {horizon:,}")
    bandit = _read_bandit(archive, _field(header, "bandit", dict))
    entries = _field(header, "results", list)
    names = {_field(entry, "name", str) for entry in entries}
    if not entries or len(names) != len(entries) or (kind == "Result" and len(entries) > 1):
        raise ValueError(f"its {len(entries)} results do not make a {kind}")
    results = []
    for index, entry in enumerate(entries):
        regret = archive.array(f"regret_{index}", np.float64, runs, len(checkpoints))
        pulls = archive.array(f"pulls_{index}", np.int64, runs, len(bandit))
        if not (np.isfinite(regret) & (regret >= 0)).all():
            raise ValueError(f"regret_{index} must be finite and at least 0")
        if ((pulls < 0) | (pulls > horizon)).any() or (pulls.sum(axis=1) != horizon).any():
            raise ValueError(f"each run's pulls in pulls_{index} must add up to the horizon")
        sampling = _field(entry, "sampling", str)
        if sampling not in ("stream", "aggregate"):
            raise ValueError(f"sampling must be stream or aggregate, got {reprlib.repr(sampling)}")
        state = archive.array(f"policy_{index}", np.uint8, None).tobytes()
        results.append(
            {
                "name": entry["name"],
                "checkpoints": checkpoints.copy(),
                "regret": regret,
                "pulls": pulls,
                "arms": _checked_labels(_field(entry, "arms", list), len(bandit)),
                "policy": from_json(state) if state else None,
                "bandit": bandit,
                "seed": whole_number("seed", header.get("seed"), 0, 2**64 - 1),
                "sampling": sampling,
                "batch": whole_number("batch", header.get("batch"), 1, LONGEST_HORIZON),
                "version": _field(entry, "version", str),
            }
        )
    return results


def _read_header(archive: _Archive, kind: str) -> dict[str, Any]:
    text = archive.array("header", np.uint8, None)
    if len(text) > _LARGEST_HEADER:
        raise ValueError(f"its header has {len(text):,} bytes, over {_LARGEST_HEADER:,}")
    try:
        header: dict[str, Any] = json.loads(text.tobytes())
    except ValueError as error:
        raise ValueError(f"its header is not JSON ({error})") from None
    tag, number = _field(header, "type", str), _field(header, "format", int)
    if number != FORMAT:
        advice = "; it is newer, so upgrade klbandits" if number > FORMAT else ""
        raise ValueError(f"its format is {number}, and this version reads format {FORMAT}{advice}")
    if tag != f"klbandits.{kind}":
        known = tag in ("klbandits.Result", "klbandits.Comparison")
        raise ValueError(f"it holds a {reprlib.repr(tag)}" + (f"; use {tag}.load" if known else ""))
    return header


def _field(record: Any, name: str, kind: type) -> Any:
    value = record.get(name) if isinstance(record, dict) else None
    if type(value) is not kind:
        raise ValueError(f"the field {name!r} must be a {kind.__name__}, got {reprlib.repr(value)}")
    return value


def _as_bytes(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def _policy_text(policy: Any) -> str:
    """Hours of results are not to be lost because their policy is code: it is left out."""
    if not is_native(policy) or any(map(callable, policy._options.values())):
        return ""
    return str(policy.to_json())


def _bandit_arrays(bandit: Bandit) -> dict[str, NDArray[Any]]:
    kinds, *columns = zip(*bandit._laws, strict=True)
    if kinds[0] != "discrete":
        return {"parameters": np.array(columns, dtype=np.float64)}
    return dict(zip(("sizes", "values", "weights"), joined_atoms(bandit._laws), strict=True))


def _read_bandit(archive: _Archive, record: dict[str, Any]) -> Bandit:
    law, labels = _field(record, "law", str), _field(record, "labels", list)
    if law in RANGES:
        rows = 2 if law in ("beta", "gaussian") else 1
        parameters = archive.array("parameters", np.float64, rows, len(labels))
        bandit: Bandit = getattr(Bandit, law)(*parameters, labels=labels)
        return bandit
    if law != "discrete":
        raise ValueError(f"the bandit's law {reprlib.repr(law)} is unknown")
    sizes = archive.array("sizes", np.int64, len(labels))
    if (sizes < 1).any():
        raise ValueError(f"sizes must be at least 1, got {sizes.min()}")
    total, cuts = sum(sizes.tolist()), np.cumsum(sizes)[:-1]
    values = np.split(vector("values", archive.array("values", np.float64, total)), cuts)
    weights = np.split(archive.array("weights", np.float64, total), cuts)
    laws = (discrete_law(*atoms, "weights") for atoms in zip(values, weights, strict=True))
    ends = _field(record, "bounds", list)
    if len(ends) != 2:
        raise ValueError(f"bounds must be a pair, got {reprlib.repr(ends)}")
    bounds = -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]
    return Bandit._from_laws(laws, labels, bounds)
