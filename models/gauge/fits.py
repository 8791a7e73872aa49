"""A least-squares fit that outliers do not pull."""

import numpy as np

from models.compiled import DoubleRows, Doubles, compiled, step
from models.gauge.wires import Floats

TERMS = 4  # with the constant


def robust_fit(terms: list[Floats], values: Floats) -> tuple[list[float], float]:
    """A constant and three terms' weights, refitted without outliers. Also the last weight's variance."""
    weights, variance = _fit(np.array([np.ones(len(values)), *terms]), values)
    return weights.tolist(), variance


@compiled
def _fit(basis: DoubleRows, values: Doubles) -> tuple[Floats, float]:
    count = len(values)
    scale, weights, misfit = np.zeros(TERMS), np.zeros(TERMS), np.zeros(count)
    for i in range(TERMS):
        for at in range(count):
            scale[i] = max(scale[i], abs(basis[i, at]) + 1e-9)
    spread = last_pivot = 1.0
    for _ in range(2):
        sums = np.zeros((TERMS, TERMS + 1))
        for at in range(count):
            if misfit[at] < 4 * spread:
                for i in range(TERMS):
                    for j in range(i, TERMS):
                        sums[i, j] += basis[i, at] * basis[j, at]
                    sums[i, TERMS] += basis[i, at] * values[at]
        for i in range(TERMS):
            sums[i, i] += 1e-6 * scale[i] ** 2
        last_pivot = _solve(sums, weights)
        for at in range(count):
            fitted = 0.0
            for i in range(TERMS):
                fitted += weights[i] * basis[i, at]
            misfit[at] = abs(values[at] - fitted)
        middle = round((count - 1) / 2)
        spread = 1.48 * np.partition(misfit, middle)[middle] + 1e-6
    return weights, spread**2 / last_pivot


@step
def _solve(sums: Floats, weights: Floats) -> float:
    """Normal equations, given by their upper triangle. Numba's own solver would need SciPy."""
    for i in range(TERMS):
        for below in range(i + 1, TERMS):
            for j in range(below, TERMS + 1):
                sums[below, j] -= sums[i, below] / sums[i, i] * sums[i, j]
    for i in range(TERMS - 1, -1, -1):
        rest = sums[i, TERMS]
        for j in range(i + 1, TERMS):
            rest -= sums[i, j] * weights[j]
        weights[i] = rest / sums[i, i]
    return float(sums[TERMS - 1, TERMS - 1])
