"""Turning a kernel into code for one task. No kernel imports it."""
