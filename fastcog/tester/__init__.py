"""Section 6.1.2: a fresh controller on a frozen partition."""

REVISION = 2
"""Raise it when a run of `evaluate` changes, so that no sweep mixes old with new."""
