"""Evaluating a step over sets of states. docs/verify.md has the argument that they follow."""
