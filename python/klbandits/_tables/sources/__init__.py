"""Files and frames, each opened as a `Sheet` that gives blocks of columns."""
