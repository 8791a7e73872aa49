"""Counts and frame latencies over a whole run, in memory that does not grow."""

import math
import time
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.findings import Inspection

BUDGET_MS = 27.5
FLOOR_MS = 0.01
BIN_RATIO = 1.005  # a percentile reads at most 0.5% high
BINS = 4096  # up to two hours
RECENT_FRAMES = 1000
STAGES = ("queue", "gauge", "nets", "books", "frame")  # the last is the sum of the others
BOUNDS_MS = (0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 13.75, 16, 18, 20, 24, BUDGET_MS, 40, 60, 100, 250, 1000)


@dataclass(slots=True)
class Histogram:
    counts: list[int] = field(
        default_factory=lambda: [0] * (len(BOUNDS_MS) + 1)
    )  # the last is past all bounds
    total_ms: float = 0.0

    def add(self, taken_ms: float) -> None:
        self.counts[bisect_left(BOUNDS_MS, taken_ms)] += 1
        self.total_ms += taken_ms


@dataclass(slots=True)
class Verdicts:
    inspected: int = 0
    failed: int = 0
    uninspectable: int = 0
    over_budget: int = 0


@dataclass(slots=True)
class Tally(Verdicts):
    budget_ms: float = BUDGET_MS
    lanes: dict[int, Verdicts] = field(default_factory=dict)
    failed_s: float = 0.0  # time.monotonic() at the latest frame that failed
    failed_with: frozenset[str] = frozenset()  # its classes
    net_runs: int = 0
    not_stored: int = 0  # frames whose findings found no room
    max_ms: float = 0.0
    stages: dict[str, Histogram] = field(default_factory=lambda: {stage: Histogram() for stage in STAGES})
    _bins: NDArray[np.int64] = field(default_factory=lambda: np.zeros(BINS, np.int64))
    _recent_ms: NDArray[np.float32] = field(default_factory=lambda: np.zeros(RECENT_FRAMES, np.float32))

    @property
    def recent_ms(self) -> NDArray[np.float32]:
        """The latest frames' latencies, in no order."""
        return self._recent_ms[: self.inspected]

    def of(self, lane: int) -> Verdicts:
        return self.lanes.get(lane) or Verdicts()

    def count(
        self,
        inspection: Inspection,
        latency_ms: float,
        queue_ms: float = 0.0,
        lane: int = 0,
        outside: bool = False,
    ) -> None:
        """A frame from `outside` the roll has nothing to inspect."""
        self._recent_ms[self.inspected % RECENT_FRAMES] = latency_ms
        self.lanes[lane] = self.of(lane)
        for counts in (self, self.lanes[lane]):
            counts.inspected += 1
            counts.failed += inspection.verdict == "fail"
            counts.uninspectable += inspection.verdict == "uninspectable" and not outside
            counts.over_budget += latency_ms > self.budget_ms
        if inspection.verdict == "fail":
            self.failed_s = time.monotonic()
            self.failed_with = frozenset(finding.label for finding in inspection.findings)
        self.net_runs += inspection.net_runs
        self.max_ms = max(self.max_ms, latency_ms)
        self._bins[min(math.ceil(math.log(max(latency_ms / FLOOR_MS, 1), BIN_RATIO)), BINS - 1)] += 1
        gauge_ms, books_ms = (
            inspection.elapsed_ms - inspection.nets_ms,
            latency_ms - queue_ms - inspection.elapsed_ms,
        )
        for stage, taken_ms in zip(
            STAGES, (queue_ms, gauge_ms, inspection.nets_ms, books_ms, latency_ms), strict=True
        ):
            self.stages[stage].add(taken_ms)

    def percentile_ms(self, percent: float) -> float:
        number = int(np.searchsorted(self._bins.cumsum(), self.inspected * percent / 100))
        return min(FLOOR_MS * BIN_RATIO**number, self.max_ms)
