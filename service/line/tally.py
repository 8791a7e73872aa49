"""Counts and frame latencies over a whole run, in memory that does not grow."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.findings import Inspection

FLOOR_MS = 0.01
BIN_RATIO = 1.005  # a percentile reads at most 0.5% high
BINS = 4096  # up to two hours


@dataclass(slots=True)
class Tally:
    inspected: int = 0
    failed: int = 0
    uninspectable: int = 0
    net_runs: int = 0
    not_stored: int = 0  # frames whose findings found no room
    max_ms: float = 0.0
    _bins: NDArray[np.int64] = field(default_factory=lambda: np.zeros(BINS, np.int64))

    def count(self, inspection: Inspection, latency_ms: float) -> None:
        self.inspected += 1
        self.failed += inspection.verdict == "fail"
        self.uninspectable += inspection.verdict == "uninspectable"
        self.net_runs += inspection.net_runs
        self.max_ms = max(self.max_ms, latency_ms)
        self._bins[min(math.ceil(math.log(max(latency_ms / FLOOR_MS, 1), BIN_RATIO)), BINS - 1)] += 1

    def percentile_ms(self, percent: float) -> float:
        number = int(np.searchsorted(self._bins.cumsum(), self.inspected * percent / 100))
        return min(FLOOR_MS * BIN_RATIO**number, self.max_ms)
