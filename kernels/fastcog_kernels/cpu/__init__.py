"""Turning a kernel and a task's graphs into code for the processor. No kernel imports it."""
