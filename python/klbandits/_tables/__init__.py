"""Tables of past rewards, read as people save them.

`sources` opens a file or a frame as a sheet, which gives `blocks` of columns. `summing` takes each
block through the rules for labels, numbers and times, and into `sums`. Then `arms` drops the labels
that are totals, and `reader` makes the `Table`.
"""
