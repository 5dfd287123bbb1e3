"""From a Python function to its graph, by running its bytecode once with the arguments unknown.

Whatever is known, such as shapes, slices, globals and most loops, is worked out during the run.
Each array becomes its separate numbers, and each helper is written out in place. Both sides of an
unknown branch are followed, and their values are selected where they meet (if-conversion).
"""
