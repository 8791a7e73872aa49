"""The simulated line as a source of frames."""

import math
import time
from collections import deque
from collections.abc import Sequence

from acquisition.frame import Frame, SourceError
from acquisition.simulator.camera import FULL_FRAME_PX, Camera
from acquisition.simulator.look import Look
from acquisition.simulator.loop import Loop
from acquisition.simulator.motion import Motion, Move
from acquisition.simulator.roll import Roll
from acquisition.simulator.view import Truth, render, truths

MAX_FPS = 1000
SPEED_POLL_S = 0.05  # a waiting read notices a change of speed this soon


class SimulatedSource:
    """A camera over a moving roll. `travel_mm` is each frame's top edge, from `start_mm` on.

    It exposes `fps` times a second or, given `mm_per_frame`, at every encoder step in either direction.
    The line plays `script`, then runs at `m_per_min`. After `frames` exposures the source ends.
    With `loop_mm`, frames are cut from a `Loop` of about that length.
    Without a `roll` it makes a seeded one as wide as the view, with `anomalies_per_m`.
    The view's left edge lies at `across_mm`.
    Like a camera it holds `buffers` exposures for a late reader and loses older ones.
    If not `paced`, simulated time jumps to each exposure, and none is lost.
    """

    def __init__(
        self,
        roll: Roll | None = None,
        look: Look | None = None,
        *,
        fps: float = 10.0,
        size_px: tuple[int, int] = FULL_FRAME_PX,
        m_per_min: float = 0.4,
        start_mm: float = 0.0,
        across_mm: float = 0.0,
        script: Sequence[Move] = (),
        mm_per_frame: float | None = None,
        frames: int | None = None,
        loop_mm: float | None = None,
        buffers: int = 4,
        paced: bool = True,
        anomalies_per_m: float = 0.0,
    ) -> None:
        for name, value in (("fps", fps), ("mm_per_frame", mm_per_frame), ("buffers", buffers)):
            if value is not None and not 0 < value < math.inf:
                raise SourceError(f"the simulator's {name} must be above 0, not {value}")
        if fps > MAX_FPS:
            raise SourceError(f"the simulator's fps must be at most {MAX_FPS}, not {fps}")
        if roll and anomalies_per_m:
            raise SourceError("the simulator was given a roll; set anomalies_per_m on that Roll instead")
        self.look, self.size_px, self.start_mm = look or Look(), size_px, start_mm
        self._across_mm = across_mm
        try:
            self.roll = roll or Roll(
                width_mm=size_px[0] * self.look.mm_per_px, anomalies_per_m=anomalies_per_m
            )
            self._motion = Motion(m_per_min, script)
            self.truths(0)  # refuses a size or scale that cannot be rendered
            self._loop = None if loop_mm is None else Loop(self.roll, self.look, loop_mm, size_px, across_mm)
        except ValueError as error:
            raise SourceError(f"the simulator cannot start: {error}") from error
        if self._loop:
            self.roll, self.look = self._loop.roll, self._loop.look
        self._fps, self._mm_per_frame, self._paced = fps, mm_per_frame, paced
        self._frames = math.inf if frames is None else frames
        self._started_s: float | None = None
        self._held: deque[tuple[int, float, float]] = deque(maxlen=buffers)  # index, time, travel
        self._exposures, self._exposed_s, self._step = 0, 0.0, 0

    def read(self, timeout_s: float) -> Frame | None:
        deadline_s = time.monotonic() + timeout_s
        if self._started_s is None:
            self._started_s = time.monotonic()
        while True:
            due_s = self._expose_due()
            if self._held:
                break
            if self._exposures >= self._frames:
                raise EOFError
            left_s = deadline_s - time.monotonic()
            if left_s <= 0:
                return None
            time.sleep(max(0, min(left_s, due_s - self._now_s(), SPEED_POLL_S)))
        index, exposed_s, travel_mm = self._held.popleft()
        travel_mm += self.start_mm
        if self._loop is None:
            pixels = render(self.roll, self.look, travel_mm, self.size_px, index, self._across_mm).pixels
            return Frame(pixels, index, exposed_s, time.monotonic(), travel_mm=travel_mm)
        # A looped frame was in memory when it fell due, so time spent waiting for the reader is latency.
        arrived_s = self._started_s + exposed_s if self._paced else time.monotonic()
        return Frame(self._loop.pixels(travel_mm), index, exposed_s, arrived_s, travel_mm=travel_mm)

    def join(self, started_s: float) -> int:
        """Before the first read: falls in step with cameras that began at this time.monotonic().

        Gives the index of its first exposure, which is the latest that has fallen due.
        """
        self._started_s = started_s
        self._exposures = max(math.floor((time.monotonic() - started_s) * self._fps), 0)
        return self._exposures

    def set_speed(self, m_per_min: float) -> None:
        """Takes over from the script; 0 stops the line and negative reverses it. Any thread may call it."""
        self._motion.set_speed(self._now_s(), m_per_min)

    def truths(self, travel_mm: float) -> tuple[Truth, ...]:
        """The defects in the frame that has this `travel_mm`."""
        return truths(self.roll, Camera(self.look, travel_mm, self.size_px, self._across_mm))

    def close(self) -> None:
        self._frames = 0
        self._held.clear()

    def _now_s(self) -> float:
        if self._started_s is None or not self._paced:
            return self._exposed_s
        return time.monotonic() - self._started_s

    def _expose_due(self) -> float:
        """Takes the exposures that have fallen due, and tells when the next one does."""
        now_s = self._now_s()
        while self._exposures < self._frames:
            if self._mm_per_frame is None or not self._exposures:
                due_s, step = self._exposures / self._fps, 0
            else:
                due_s, step = self._motion.next_step(self._exposed_s, self._step, self._mm_per_frame)
            if due_s > now_s and (self._paced or self._held or due_s == math.inf):
                return due_s
            travel_mm = step * self._mm_per_frame if self._mm_per_frame else self._motion.travel_mm(due_s)
            self._held.append((self._exposures, due_s, travel_mm))
            self._exposures, self._exposed_s, self._step = self._exposures + 1, due_s, step
        return math.inf
