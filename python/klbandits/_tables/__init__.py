"""Tables of past rewards, read as people save them.

`containers` opens a source as a `Sheet`, which gives its rows a few hundred at a time. `summing`
parses their cells and sums them by label, `totals` finds the labels that are not arms, and `reader`
makes the `Table`.
"""
