"""What openpyxl does not tell when it streams a worksheet."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

from klbandits._util.optional import require

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROW, _FORMULA, _VALUE, _MERGE = (_MAIN + tag for tag in ("row", "f", "v", "mergeCell"))
_TRUE = ("1", "true")


@dataclass
class Layout:
    """Rows count from 1, and columns from 0."""

    last_row: int = 0
    hidden_rows: list[int] = field(default_factory=list)
    #: By row, the columns of its formulas that were never calculated.
    uncalculated: dict[int, list[int]] = field(default_factory=dict)
    #: By row, the cells that reach down from it, each as its column and last row.
    merged: dict[int, list[tuple[int, int]]] = field(default_factory=dict)


def awaits_calculation(archive: zipfile.ZipFile) -> bool:
    """A library that cannot calculate leaves such a setting, and a spreadsheet clears it."""
    parts = (name for name in archive.namelist() if name.endswith("/workbook.xml"))
    settings = (fromstring(archive.read(name)).find(_MAIN + "calcPr") for name in parts)
    return any(
        each.get("fullCalcOnLoad") in _TRUE or each.get("calcOnSave") in ("0", "false")
        for each in settings
        if each is not None
    )


def layout_of(part: IO[bytes], *, doubts_zeros: bool, on_row: Callable[[], None]) -> Layout:
    """Merged cells are listed below the rows, so this takes a pass of its own."""
    places, layout = require("openpyxl.utils.cell", extra="excel"), Layout()
    for _, element in iterparse(part):
        if element.tag == _ROW:
            layout.last_row = row = int(float(element.get("r", layout.last_row + 1)))
            layout.hidden_rows += [row] * (element.get("hidden") in _TRUE)
            for at, cell in enumerate(element):
                if cell.find(_FORMULA) is not None and _has_no_result(cell, doubts_zeros):
                    column = (
                        places.coordinate_to_tuple(name)[1] - 1 if (name := cell.get("r")) else at
                    )
                    layout.uncalculated.setdefault(row, []).append(column)
            element.clear()
            on_row()
        elif element.tag == _MERGE:
            left, top, _, bottom = places.range_boundaries(element.get("ref"))
            if top is not None and bottom > top:
                layout.merged.setdefault(top, []).append((left - 1, bottom))
    return layout


def _has_no_result(cell: Element, doubts_zeros: bool) -> bool:
    if not (result := cell.findtext(_VALUE)):
        return cell.get("t") not in ("str", "inlineStr")  # Those may give an empty text.
    return doubts_zeros and result == "0"  # XlsxWriter stores 0 in place of a result.
