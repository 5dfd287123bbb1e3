"""The target for NVIDIA cards. Only `launch` needs numba-cuda."""
