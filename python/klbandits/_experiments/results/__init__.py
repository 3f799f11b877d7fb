"""What the runs return, with their summaries and files."""
