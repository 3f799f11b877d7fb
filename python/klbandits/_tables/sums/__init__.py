"""Rewards summed as they are read: by value, by period and by visitor."""
