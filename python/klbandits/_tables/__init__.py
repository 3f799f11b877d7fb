"""Tables of past rewards, read as people save them.

`containers` opens a file as a `Sheet`, which gives its rows in batches. `summing` reads their cells
and sums them by label, `totals` finds the labels that are no arms, and `reader` makes the `Table`.
"""

from .reader import Table, read_table

__all__ = ["Table", "read_table"]
