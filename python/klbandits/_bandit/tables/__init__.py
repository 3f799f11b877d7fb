"""Tables of past rewards, read as people save them."""

from .reader import MAX_ARMS, MAX_VALUES, Table, read_table

__all__ = ["MAX_ARMS", "MAX_VALUES", "Table", "read_table"]
