"""A camera that gives no frames while the others do. By itself it could not tell that from a standstill."""

import time

from service.alarms import Condition

MISSED_FRAMES = 3  # of another camera's; one or two may only be ahead in the queue
LEAST_S = 1.0
STANDSTILL_S = 8.0  # then the fault lapses, so that a line that it has stopped can start again
SILENT = Condition("no_frames", "fault", "it gives no frames while the others do; check its trigger cable")


class Silence:
    def __init__(self, rates_fps: list[float | None]) -> None:
        self._least_s = [max(LEAST_S, MISSED_FRAMES / (fps or MISSED_FRAMES)) for fps in rates_fps]
        self._given = [0] * len(rates_fps)
        self._marks: dict[int, tuple[list[int], float]] = {}  # what all had given at its last frame, and when
        self._latest_s = self._taken_s = 0.0

    def hear(self, lane: int, arrived_s: float) -> None:
        self._latest_s, self._taken_s = arrived_s, time.monotonic()
        self._given[lane] += 1
        mark = self._given.copy(), arrived_s
        self._marks = dict.fromkeys(range(len(self._given)), mark) | self._marks | {lane: mark}

    def excuse(self, lane: int) -> None:
        self._marks.pop(lane, None)

    def stand(self) -> None:
        if time.monotonic() - self._taken_s > STANDSTILL_S:
            self._marks = {}

    @property
    def lanes(self) -> set[int]:
        return {
            lane
            for lane, (given, since_s) in self._marks.items()
            if self._latest_s - since_s >= self._least_s[lane]
            and any(now - then >= MISSED_FRAMES for now, then in zip(self._given, given, strict=True))
        }
