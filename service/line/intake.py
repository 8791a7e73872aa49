"""Takes frames from the cameras' rings in the order that they came."""

import time
from collections.abc import Callable, Sequence

from acquisition.frame import Frame
from acquisition.ring import FrameRing, wait_for_any


class Intake:
    def __init__(self, rings: Sequence[FrameRing], in_step: bool, patience_s: Callable[[int], float]) -> None:
        """`in_step` is for a replay: every camera's nth frame comes before any other's next."""
        self._rings, self._in_step, self._patience_s = rings, in_step, patience_s
        self._heads: dict[int, Frame] = {}
        self._lane = 0

    def read(self, timeout_s: float, first: Sequence[int] = ()) -> tuple[int, Frame | None]:
        """The next frame and its lane. Those with an index below their lane's in `first` go first.

        Its pixels are valid until the next call. Raises `EOFError` once every ring has ended.
        """
        if len(self._rings) == 1:
            return 0, self._rings[0].read(timeout_s)
        self._rings[self._lane].release()
        deadline_s = time.monotonic() + timeout_s
        while True:
            empty = self._peek()
            if not (self._heads or empty):
                raise EOFError
            now_s, until_s = time.monotonic(), deadline_s
            if self._heads and not (self._in_step and empty):
                _, due_s, lane = min(self._rank(lane, frame, first) for lane, frame in self._heads.items())
                if self._in_step or due_s <= now_s or not empty:
                    self._lane = lane
                    del self._heads[lane]
                    return lane, self._rings[lane].read(0)
                until_s = min(due_s, deadline_s)
            if now_s >= deadline_s:
                return self._lane, None
            wait_for_any(empty, until_s - now_s)

    def _peek(self) -> list[FrameRing]:
        """Gives the rings that have no frame yet."""
        empty = []
        for lane, ring in enumerate(self._rings):
            if lane not in self._heads:
                ended = ring.ended  # first, or a last frame could slip in between
                if frame := ring.peek():
                    self._heads[lane] = frame
                elif not ended:
                    empty.append(ring)
        return empty

    def _rank(self, lane: int, frame: Frame, first: Sequence[int]) -> tuple[bool, float, int]:
        if self._in_step:
            return False, frame.index, lane
        return bool(first) and frame.index >= first[lane], frame.arrived_s + self._patience_s(lane), lane
