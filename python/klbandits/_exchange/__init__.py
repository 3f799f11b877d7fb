"""How the workers of a group share data, for both Replica and Decider.

A worker sends its new events as numbered *batches*, which never change. The group has one *total*:
the result of applying batches, with a cursor for each worker that marks the last one applied. Any
worker may apply batches to a *draft* and commit that as the next total, by compare-and-set. A batch
at or below its cursor is skipped, so it counts once however often, and by whomever, it is sent.

If a server loses its latest writes, there can be two *rival* totals. The one with more commits
wins, cursors included, and batches that only the other had are applied again from the workers'
copies. docs/sharing.md describes what this means for users.
"""
