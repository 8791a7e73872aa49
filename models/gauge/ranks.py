"""Order statistics without numpy's interpolation, whose overhead would be a quarter of the gauge's time."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEW = 8000  # sightings in a full frame at a pitch of 24 px
_STRATA = (np.arange(4000) + np.random.default_rng(0).random(4000)) / 4000  # even steps would beat with wires


def quantile(values: NDArray[Any], share: float) -> float:
    rank = round(share * (values.size - 1))
    ranked = np.array(values, np.float32 if values.itemsize < 4 else None).ravel()  # narrower has no SIMD
    ranked.partition(rank)
    return float(ranked[rank])


def quantiles(greys: NDArray[np.uint8], shares: tuple[float, ...]) -> list[float]:
    ranked = np.sort(greys, axis=None, kind="stable")  # by counting
    return [float(ranked[round(share * (greys.size - 1))]) for share in shares]


def median(values: NDArray[Any]) -> float:
    return quantile(values, 0.5)


@lru_cache(16)
def sample(count: int) -> slice | NDArray[np.intp]:
    """Enough of this many values to tell what is usual among them. Defects are sought in all."""
    return slice(None) if count <= FEW else (_STRATA * count).astype(np.intp)


def sampled(values: NDArray[Any]) -> NDArray[Any]:
    return values[sample(len(values))]
