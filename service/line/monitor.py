"""The latest frame, for people. Unlike the viewfinder it also has one after frames have stopped.

It has a ring of its own, so that viewers take no frames from a lesson.
"""

from dataclasses import dataclass, replace

from acquisition.frame import Frame
from acquisition.ring import FrameRing
from service.line.child import Feed
from service.live import Scene, Sight, Still

WAIT_S = 0.15  # an answer that comes later serves the next call


@dataclass(frozen=True, slots=True)
class _Placed(Frame):
    scene: Scene | None = None
    roll_id: int = 0
    along_mm: float = 0.0


class Monitor:
    """The supervisor's end, for one thread at a time. The inspection process answers through `Screen`."""

    def __init__(self, feed: Feed) -> None:
        self.ring, self._feed = FrameRing(), feed

    def latest(self) -> Still | None:
        waiting = [self._read(0) for _ in range(self.ring.waiting)]
        self._feed.peeks += 1
        return self._read(WAIT_S) or (waiting[-1] if waiting else None)

    def _read(self, timeout_s: float) -> Still | None:
        shown = self.ring.read(timeout_s)
        if not isinstance(shown, _Placed) or shown.pixels is None or shown.scene is None:
            return None
        return Still(Sight(shown.pixels.copy(), shown.scene), shown.roll_id, shown.along_mm, shown.arrived_s)


class Screen:
    """The inspection process's end. It copies a frame on request or when it has nothing else to do."""

    def __init__(self, ring: FrameRing, frames: FrameRing, feed: Feed) -> None:
        self._ring, self._frames, self._feed, self._answered = ring, frames, feed, 0
        self._lent: Still | None = None  # not yet shown; its pixels lie in `frames`
        self._kept: Still | None = None  # not yet shown; a copy

    def see(self, still: Still | None) -> None:
        """After each frame; None if it had no picture."""
        self._lent = still
        if still and self._feed.peeks != self._answered:
            self._show(still)

    def rest(self, leaving: bool = False) -> None:
        """No frame has come for a while, so the last one may be the last for long."""
        if lent := self._lent:
            copy, self._lent = replace(lent.sight, pixels=lent.sight.pixels.copy()), None
            if self._frames.untouched:  # asked after the copy, which a new frame may have torn
                self._kept = replace(lent, sight=copy)
        if self._kept and (leaving or self._feed.peeks != self._answered):
            self._show(self._kept)

    def _show(self, still: Still) -> None:
        peeks, sight = self._feed.peeks, still.sight
        shown = _Placed(
            sight.pixels,
            0,
            0.0,
            still.taken_s,
            scene=sight.scene,
            roll_id=still.roll_id,
            along_mm=still.along_mm,
        )
        if self._ring.put(shown):
            self._answered, self._lent, self._kept = peeks, None, None
