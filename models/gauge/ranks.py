"""Order statistics without numpy's interpolation, whose overhead would be a quarter of the gauge's time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile(values: NDArray[Any], share: float) -> float:
    rank = round(share * (values.size - 1))
    ranked = np.array(values, np.float32 if values.itemsize < 4 else None).ravel()  # narrower has no SIMD
    ranked.partition(rank)
    return float(ranked[rank])


def median(values: NDArray[Any]) -> float:
    return quantile(values, 0.5)
