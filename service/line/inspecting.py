"""What the inspection loop works with, be it for one camera or for several."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime

from acquisition.frame import Frame
from models.cascade import Cascade
from models.findings import Inspection
from service.alarms import Condition
from service.line.eye import Eye
from service.line.report import Count, Counts, Glimpse, Handover
from service.live import Scene, Sight
from service.roll.books import Books

MAX_UNSENT_BYTES = 128 << 20  # of pictures; past this, frames are booked as not stored


class Inspecting(ABC):
    """A `lane` is a camera's place in `eyes`."""

    books: Books

    def __init__(self, cascade: Cascade, eyes: Sequence[Eye], handover: Handover) -> None:
        self.cascade, self.eyes, self.tally = cascade, eyes, handover.tally
        self.lane = 0  # of the frame just taken
        self.moved_s: float | None = None  # time.monotonic() when the mesh last moved
        self.travel_mm = 0.0  # all the steps that this process has counted, over rolls too
        self._moved_mm = math.inf
        self._followed = True  # the latest frame's step is known

    @property
    @abstractmethod
    def count(self) -> Count | Counts | None: ...

    @property
    def top_mm(self) -> float:
        """Where the frame just taken lies."""
        return self.books.position_mm

    @property
    def slowest_s(self) -> float:
        return max(eye.judge.slowest_s for eye in self.eyes)

    @property
    def sight(self) -> Sight | None:
        """The frame just taken, if it had a picture. Its pixels last as long as the frame's."""
        if (eye := self.eyes[self.lane]).seen is None:
            return None
        pixels, inspection, glance = eye.seen
        travel_mm = self.travel_mm if self._followed else None
        return Sight(pixels, Scene(inspection, eye.mm_per_px, travel_mm, glance))

    def glimpses(self) -> list[Glimpse]:
        return [
            Glimpse(eye.trouble, eye.latest.verdict, eye.latest.mesh, eye.judge.drift)
            if eye.latest
            else Glimpse(eye.trouble, None, None, eye.judge.drift)
            for eye in self.eyes
        ]

    def outside(self) -> set[int]:
        """The cameras that look past the roll's edge."""
        return set()

    def patience_s(self, lane: int) -> float:
        """For how long this camera's next frame should let the others' go first."""
        return 0.0

    @abstractmethod
    def take(self, frame: Frame, lane: int = 0) -> None: ...

    @abstractmethod
    def open(self, roll_id: int) -> None:
        """Its first frame lies at 0."""

    @abstractmethod
    def use(self, cascade: Cascade) -> None:
        """From the next frame on. The roll, its position and its defects go on."""

    @abstractmethod
    def take_conditions(self) -> tuple[Condition, ...]: ...

    @abstractmethod
    def finish(self, *offered: int) -> None:
        """`offered` is one past each camera's last index on the roll."""

    @abstractmethod
    def away(self, reasons: dict[int, str]) -> None:
        """Why these cameras give no frames. Call it for as long as that lasts."""

    def stand(self) -> None:
        """No frame came, though one could have."""
        self.books.pace.stand(datetime.now(UTC))

    def _move(self, step_mm: float, now: datetime) -> None:
        self.books.move(step_mm, now)
        self.travel_mm += step_mm
        if abs(self.books.position_mm - self._moved_mm) > self.cascade.recipe.mm_per_px:
            self.moved_s, self._moved_mm = time.monotonic(), self.books.position_mm

    def _book(
        self,
        frame: Frame,
        inspection: Inspection | None,
        passed_over: str,
        now: datetime,
        shift_mm: float = 0.0,
    ) -> None:
        eye = self.eyes[self.lane]
        if self.books.unsent_bytes > MAX_UNSENT_BYTES:
            eye.trouble = "not_stored"
            self.tally.not_stored += 1
        if eye.trouble:
            self.books.missed(eye.trouble, eye.view_mm, passed_over, now, self.lane, shift_mm)
        elif inspection and frame.pixels is not None:
            self.books.inspected(inspection, frame.pixels, passed_over, now, self.lane, shift_mm)

    def _tally(self, frame: Frame, inspection: Inspection, queue_ms: float, outside: bool = False) -> None:
        self.eyes[self.lane].latest = inspection
        latency_ms = (time.monotonic() - frame.arrived_s) * 1000
        self.tally.count(inspection, latency_ms, queue_ms, self.lane, outside)
