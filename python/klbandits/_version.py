"""The release, which results and commands record."""

__version__ = "0.2.0"
