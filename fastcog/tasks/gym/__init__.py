"""A Gymnasium environment as a task."""

REVISION = 4
"""Raise it when a run on a real environment changes, so that no sweep mixes old with new."""
