"""The target for NVIDIA GPUs. Only `launch` needs numba-cuda."""
