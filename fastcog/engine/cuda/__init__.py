"""Running kernels on an NVIDIA GPU. Numba's CUDA target is imported only when one is asked for."""
