"""Running kernels on an NVIDIA card. Numba's CUDA target is imported only when one is asked for."""
