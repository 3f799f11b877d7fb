"""The makers of `Bandit` that read a table."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from klbandits._bandit.laws import Law, sample_laws
from klbandits._tables.reader import read_table

Made = TypeVar("Made", bound="TableMakers")


class TableMakers:
    """A base of `Bandit`, which supplies `_from_laws`."""

    __slots__ = ()

    @classmethod
    def _from_laws(
        cls: type[Made],
        laws: Iterable[Law],
        labels: Iterable[str | int] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Made:
        raise NotImplementedError

    @classmethod
    def read_csv(
        cls: type[Made],
        source: Any,
        *,
        arm: str | None = None,
        reward: str | None = None,
        weight: str | None = None,
        trials: str | None = None,
        successes: str | None = None,
        total: str | None = None,
        counts: Mapping[str, float] | None = None,
        wide: bool | Sequence[str] = False,
        bounds: tuple[float, float] | None = None,
        cap: float | None = None,
        blank: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
        sheet: str | None = None,
    ) -> Made:
        """Arms that draw from the rewards in a table, or in a list of tables.

        A table is the path of a CSV, .gz, .xlsx or .parquet file, a file open as text, or a
        DataFrame. `arm` names the column of labels, which stay text. Name the rewards in one way:

        - `reward`: a row per reward, or per `weight` equal rewards.
        - `trials` with `successes`; or with `total`, the sum of their rewards, which is taken as
          the widest law within `bounds`.
        - `counts`, which maps each column of counts to the reward that it counts.
        - `wide`, with no `arm`: a column per arm. It is True, or the list of those columns.

        `bounds` is as in `discrete`. `cap` lowers larger rewards to itself, and is the upper bound.
        `blank` says what a blank reward means: "zero" or "skip". `decimal` is "point" or "comma",
        for a table whose numbers do not show it. `sheet` names a workbook's sheet.

        A `UserWarning` tells of rows that were skipped or changed, such as totals. A missing column
        or a bad cell raises a `ValueError` that names it.
        """
        table = read_table(
            source,
            arm=arm,
            reward=reward,
            weight=weight,
            trials=trials,
            successes=successes,
            total=total,
            counts=counts,
            wide=wide,
            bounds=bounds,
            cap=cap,
            blank=blank,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
        )
        for note in table.notes:
            warnings.warn(note, stacklevel=2)
        return cls._from_laws(
            sample_laws(table.labels, table.values, table.weights), table.labels, table.bounds
        )
