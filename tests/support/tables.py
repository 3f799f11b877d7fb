"""Small tables, read from text."""

import io

from klbandits._tables import reader
from klbandits._tables.options import TableOptions

TOTALS = {"arm": "variant", "trials": "views", "successes": "clicks"}
LOG = {"arm": "arm", "reward": "reward"}


def read_table(source, **options):
    return reader.read_table(source, TableOptions(**options))


def laws(table):
    assert all(list(values) == sorted(set(values)) for values in table.values)
    return {
        label: dict(zip(values, weights, strict=True))
        for label, values, weights in zip(table.labels, table.values, table.weights, strict=True)
    }


def table_of(text, columns, **options):
    """A bar stands for a line end."""
    return read_table(io.StringIO(text.replace("|", "\n"), newline=""), **columns, **options)


def read(text, columns, **options):
    return laws(table_of(text, columns, **options))
