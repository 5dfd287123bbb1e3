"""Proving that a policy never fails, or finding a start from which it does."""
