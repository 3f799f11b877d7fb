"""Running policies on bandits, and what comes of it: results, files and plots."""
