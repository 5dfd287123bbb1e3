"""Names in stored files that reports read. They are here so that a report need not load Numba."""

DELAY, NOISE = CONDITIONS = "delay", "sensor_noise"
PARAM_PREFIX = "task."
OWN = "own:"  # marks a user's task in a file, so that it is never taken for a built-in one
