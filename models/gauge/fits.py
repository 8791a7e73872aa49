"""A least-squares fit that outliers do not pull."""

import numpy as np

from models.compiled import DoubleRows, Doubles, compiled, step
from models.gauge.ranks import median
from models.gauge.wires import Floats

TERMS = 4  # with the constant


def robust_fit(terms: list[Floats], values: Floats) -> tuple[list[float], float]:
    """A constant and three terms' weights, refitted without outliers. Also the last weight's variance."""
    basis = np.array([np.ones(len(values)), *terms])
    misfit: Floats = np.zeros(len(values))
    spread = 1.0
    for _ in range(2):
        weights, misfit, last_pivot = _fit(basis, values, misfit, 4 * spread)
        spread = 1.48 * median(misfit) + 1e-6
    return weights.tolist(), spread**2 / last_pivot


@compiled
def _fit(basis: DoubleRows, values: Doubles, misfit: Doubles, limit: float) -> tuple[Floats, Floats, float]:
    """To the values whose last misfit is under the limit. Returns the weights and the new misfits."""
    sums, largest = np.zeros((TERMS, TERMS + 1)), np.zeros(TERMS)
    for at in range(len(values)):
        for i in range(TERMS):
            largest[i] = max(largest[i], abs(basis[i, at]))
            kept = basis[i, at] * (misfit[at] < limit)
            for j in range(i, TERMS):
                sums[i, j] += kept * basis[j, at]
            sums[i, TERMS] += kept * values[at]
    for i in range(TERMS):
        sums[i, i] += 1e-6 * (largest[i] + 1e-9) ** 2
    weights, misfits = np.zeros(TERMS), np.zeros(len(values))
    last_pivot = _solve(sums, weights)
    for at in range(len(values)):
        rest = values[at]
        for i in range(TERMS):
            rest -= weights[i] * basis[i, at]
        misfits[at] = abs(rest)
    return weights, misfits, last_pivot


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
