"""`learn` and `prune`."""

REVISION = 5
"""Raise it when a run of `learn` changes, under any preset, so that no sweep mixes old with new."""
