"""Which pulse of the one encoder a frame belongs to. Each camera counts only its own frames.

The frames of one pulse come at one time, which ties a camera's count to the others'. Every frame is held to
that, since a camera can miss a pulse and never know.
"""

import math
from dataclasses import dataclass

SKEW_S = 0.25  # between the frames of one pulse, at most
SKEW_SHARE = 1 / 3  # and of the time between two pulses
NEAR_MM = 0.5  # pulses that lie this close need not be told apart
KEPT = 64


@dataclass(slots=True)
class _Last:
    index: int
    at_s: float
    pulse: int | None


class Pulses:
    def __init__(self, step_mm: float) -> None:
        self._step_mm = step_mm
        self._times_s: dict[int, float] = {}
        self._last: dict[int, _Last] = {}
        self._period_s = math.inf

    def forget(self, lane: int) -> None:
        self._last.pop(lane, None)

    def number(self, lane: int, index: int, at_s: float) -> tuple[int | None, int | None]:
        """The frame's pulse, and that of the camera's last frame if its own count joins the two."""
        last, before = self._last.get(lane), None
        own_s = max(at_s - last.at_s, 0.0) / (index - last.index) if last else math.inf
        period_s = min(own_s, self._period_s)  # its own is too long where it has missed pulses
        apart_s = min(SKEW_SHARE * period_s, SKEW_S)
        near_s = own_s * NEAR_MM / self._step_mm if self._step_mm <= NEAR_MM else 0.0
        window_s = min(apart_s + near_s, SKEW_S)
        if last:  # a frame that came before its fellows is tied now
            before = self._nearest(last.at_s, window_s) if last.pulse is None else last.pulse
        pulse = before + index - last.index if last and before is not None else None
        if pulse is None or not self._fits(pulse, at_s, window_s, apart_s - min(near_s, SKEW_S)):
            pulse, before = self._nearest(at_s, window_s) if self._times_s else 0, None
        if pulse is not None and pulse not in self._times_s:
            if (latest := max(self._times_s, default=pulse)) < pulse:
                self._period_s = max(at_s - self._times_s[latest], 0.0) / (pulse - latest)
            self._times_s[pulse] = at_s
            if len(self._times_s) > KEPT:
                del self._times_s[min(self._times_s)]
        self._last[lane] = _Last(index, at_s, pulse)
        return pulse, before

    def _fits(self, pulse: int, at_s: float, window_s: float, apart_s: float) -> bool:
        if pulse in self._times_s:
            nearest = self._nearest(at_s, window_s)
            return nearest is not None and abs(nearest - pulse) * self._step_mm <= NEAR_MM
        return all(
            (at_s - then_s if other < pulse else then_s - at_s) > apart_s
            for other, then_s in self._times_s.items()
        )

    def _nearest(self, at_s: float, window_s: float) -> int | None:
        off_s, pulse = min(((abs(at_s - s), pulse) for pulse, s in self._times_s.items()), default=(0, None))
        return pulse if off_s <= window_s else None
