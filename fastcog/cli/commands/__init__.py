"""The commands. Each is a function of its own name."""
