"""Lets the API see frames as the cascade saw them. While nobody asks, it costs the line one comparison."""

import threading
import time
from dataclasses import dataclass

from acquisition.frame import Frame
from acquisition.ring import FrameRing
from service.line.child import Feed
from service.live import Scene, Sight

LATE_S = 1.0  # a frame that came just after a caller gave up still serves the next one


@dataclass(frozen=True, slots=True)
class _Shown(Frame):
    scene: Scene | None = None


class Viewfinder:
    """The supervisor's end. The inspection process gets `ring`, and answers through `Showing`."""

    def __init__(self, feed: Feed) -> None:
        self.ring, self._feed = FrameRing(), feed
        self._turn = threading.Lock()

    def look(self, timeout_s: float) -> Sight | None:
        """For any thread; callers take turns."""
        began_s = time.monotonic()
        if not self._turn.acquire(timeout=timeout_s):
            return None
        try:
            while True:
                self._feed.looks += not self.ring.waiting
                shown = self.ring.read(max(began_s + timeout_s - time.monotonic(), 0))
                if not isinstance(shown, _Shown) or shown.pixels is None or shown.scene is None:
                    return None
                if shown.arrived_s > began_s - LATE_S:
                    return Sight(shown.pixels.copy(), shown.scene)
        finally:
            self._turn.release()


class Showing:
    """The inspection process's end. It copies one frame for each request, and never waits."""

    def __init__(self, ring: FrameRing, feed: Feed) -> None:
        self._ring, self._feed, self._answered = ring, feed, 0

    @property
    def wanted(self) -> bool:
        return bool(self._feed.looks != self._answered)

    def show(self, sight: Sight) -> None:
        looks = self._feed.looks  # before the frame is out, and its reader asks for the next
        if self._ring.put(_Shown(sight.pixels, 0, 0.0, time.monotonic(), scene=sight.scene)):
            self._answered = looks
