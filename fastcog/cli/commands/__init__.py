"""One module a command, each holding a function of its own name."""
