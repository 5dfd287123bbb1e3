"""Small dense linear algebra. BLAS and LAPACK would round differently on each processor."""

import numpy as np


def product(*matrices: np.ndarray) -> np.ndarray:
    result = matrices[0]
    for matrix in matrices[1:]:
        result = (result[:, :, None] * matrix).sum(axis=1)
    return result


def solve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """X with AX = B, by Gauss-Jordan elimination with partial pivoting."""
    both, size = np.concatenate([a, b], axis=1), len(a)
    for column in range(size):
        pivot = column + np.abs(both[column:, column]).argmax()
        row = both[pivot] / both[pivot, column]
        both[pivot] = both[column]
        both -= both[:, column, None] * row
        both[column] = row
    return both[:, size:]


def least_squares(a: np.ndarray, b: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """X with AX near B. `ridge` is a share of the largest sum of squares in a column of A."""
    normal = product(a.T, a)
    damping = np.eye(len(normal)) * ridge * (normal.max() or 1.0)
    return solve(normal + damping, product(a.T, b))


def regulator(dynamics: np.ndarray, cost: np.ndarray, horizon: int) -> np.ndarray:
    """The gains K of the best u = Kx, where [x, u] costs its quadratic form and moves to
    `dynamics` · [x, u].

    The Riccati equation is solved by doubling the horizon (Anderson 1978), so it need not have a
    steady solution: x may hold a constant, or a set-point that no input moves.
    """
    size = len(dynamics)
    a, b = dynamics[:, :size], dynamics[:, size:]
    q, n, r = cost[:size, :size], cost[size:, :size], cost[size:, size:]
    shift = solve(r, n)  # completing the square removes the cross term
    f, g, p = a - product(b, shift), product(b, solve(r, b.T)), q - product(n.T, shift)
    for _ in range(horizon.bit_length()):
        w = solve(np.eye(size) + product(g, p), np.concatenate([f, g], axis=1))
        w_f, w_g = w[:, :size], w[:, size:]
        f, g, p = product(f, w_f), g + product(f, w_g, f.T), p + product(f.T, p, w_f)
    return -solve(r + product(b.T, p, b), n + product(b.T, p, a))
