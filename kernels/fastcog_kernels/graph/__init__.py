"""A task's function as plain data: a graph of typed nodes, with its tracer and its interpreter."""
