"""How the workers of a group share what they learn: the mechanism under Replica and Decider.

A worker seals its news into numbered *batches*, which never change. The group has one *total*: the
result of applying batches, with a cursor for each worker that says how far. Any worker may apply
batches and commit the next total, by compare-and-set. A batch at or below its cursor is skipped,
so it can be sent twice, late, or by a third party, and counts once.

A server that loses its latest writes can give rise to rival totals. The one with more commits wins
whole, cursors included, and the batches that only the other had are applied again from the copies
that workers keep. docs/sharing.md tells users what follows from this.
"""
