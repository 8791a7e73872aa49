"""Order statistics without numpy's interpolation, whose overhead would be a quarter of the gauge's time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile(values: NDArray[Any], share: float) -> float:
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def median(values: NDArray[Any]) -> float:
    return quantile(values, 0.5)
