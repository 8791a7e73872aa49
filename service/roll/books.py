"""One roll's books: each frame's place, findings and coverage, gathered into entries for the recorder."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.records import DefectRecord, Entry, OpenRoll, Replayed, Span
from service.roll.coverage import Coverage
from service.roll.tracking import Tracker

REWIND_MM = 100_000.0  # how far back mesh is known again; it bounds memory on a roll that is never closed
FORGET_EVERY_MM = 1_000.0
PACE_WINDOW_S = 1.0


@dataclass(frozen=True, slots=True)
class Bookmark:
    """All that the next process needs to go on with a roll."""

    roll_id: int
    known: datetime  # when the position was last known
    position_mm: float = 0.0
    end_mm: float | None = None  # of the last stretch; None before the first frame
    mm_per_s: float = 0.0  # for estimating a gap
    approximate: bool = False
    replayed: Replayed | None = None  # None unless the source is a folder
    defects: tuple[DefectRecord, ...] = ()  # those that the rest of an interrupted replay may show again

    @classmethod
    def of(cls, roll: OpenRoll, replayed: Replayed | None) -> Self:
        if not roll.stretches:
            return cls(roll.id, roll.updated, replayed=replayed)
        mm_per_s, end_mm = 0.0, roll.stretches[-1].along_mm[1]
        defects: tuple[DefectRecord, ...] = ()
        if replayed and replayed.frames:
            gap_mm = max((s.along_mm[1] for s in roll.stretches if not s.length_known), default=-math.inf)
            defects = tuple(defect for defect in roll.defects if defect.along_mm[1] > gap_mm)
        # In a replay no mesh passes while the service is down.
        if not replayed and len(roll.stretches) > 2 and (full := roll.stretches[-2]).length_known:
            taken_s = (full.ended - full.started).total_seconds()
            mm_per_s = (full.along_mm[1] - full.along_mm[0]) / taken_s if taken_s > 0 else 0.0
        return cls(
            roll.id, roll.updated, roll.position_mm, end_mm, mm_per_s, roll.approximate, replayed, defects
        )


class Books:
    """Call `move` for each frame, then `inspected` or `missed`."""

    def __init__(self, bookmark: Bookmark, recipe: Recipe, model_version: str) -> None:
        self.roll_id = bookmark.roll_id
        self.approximate, self.replayed = bookmark.approximate, bookmark.replayed
        self._mm_per_px = recipe.mm_per_px
        self._coverage = Coverage(bookmark.end_mm)
        self._tracker = Tracker(recipe, model_version)
        self._tracker.recall(bookmark.defects, self._coverage.end_mm)
        self._position_mm = bookmark.position_mm
        self._known = bookmark.known, bookmark.position_mm
        self._pace_from = self._known
        self._mm_per_s = bookmark.mm_per_s
        self._placed = False  # whether the next step counts from a frame on this roll
        self._forgotten_mm = bookmark.position_mm - REWIND_MM
        self._sent_mm = bookmark.position_mm

    @property
    def position_mm(self) -> float:
        """Whole micrometres, so that frames which lie end to end meet exactly."""
        return round(self._position_mm, 3)

    @property
    def unsent_bytes(self) -> int:
        return self._tracker.unsent_bytes

    @property
    def bookmark(self) -> Bookmark:
        end_mm = None if self._coverage.end_mm == -math.inf else self._coverage.end_mm
        return Bookmark(self.roll_id, *self._known, end_mm, self._mm_per_s, self.approximate, self.replayed)

    def move(self, step_mm: float, now: datetime) -> None:
        if self._placed:
            self._position_mm += step_mm
        else:
            self._pace_from = now, self._position_mm
        self._placed = True
        self.stand(now)
        since, from_mm = self._pace_from
        if (taken_s := (now - since).total_seconds()) >= PACE_WINDOW_S:
            self._mm_per_s, self._pace_from = (self._position_mm - from_mm) / taken_s, self._known
        if self._position_mm - REWIND_MM > self._forgotten_mm + FORGET_EVERY_MM:
            self._forgotten_mm = self._position_mm - REWIND_MM
            self._coverage.forget(self._forgotten_mm)
            self._tracker.forget(self._forgotten_mm)

    def stand(self, now: datetime) -> None:
        """The position still holds."""
        self._known = now, self._position_mm

    def lose_track(self, reason: str, now: datetime) -> None:
        """Mesh may be passing uncounted. The next frame is placed past all that the roll holds."""
        since, from_mm = self._known
        guess_mm = from_mm + self._mm_per_s * (now - since).total_seconds()
        self._position_mm = self._coverage.lose_track(guess_mm, reason, since, now)
        self._tracker.let_go()
        self.approximate, self._placed = True, False

    def inspected(self, inspection: Inspection, pixels: Pixels, passed_over: str, now: datetime) -> None:
        """`passed_over` is the reason for any mesh between the roll so far and this frame."""
        span = self._approach(len(pixels) * self._mm_per_px, passed_over, now)
        left_px, right_px = inspection.seen_px
        self._tracker.observe(inspection, pixels, self.position_mm, self.approximate, now)
        across_mm = left_px * self._mm_per_px, right_px * self._mm_per_px
        self._coverage.inspect(span, across_mm, inspection.mesh, now)

    def missed(self, reason: str, view_mm: float, passed_over: str, now: datetime) -> None:
        self._coverage.skip(self._approach(view_mm, passed_over, now), reason, now)

    def close(self) -> None:
        self._tracker.let_go()

    def take_entry(self) -> Entry | None:
        """Everything that changed since the last call, findings and coverage together."""
        defects = self._tracker.take_changes()
        stretches, removed = self._coverage.take_changes()
        if not (defects or stretches or removed) and abs(self.position_mm - self._sent_mm) < self._mm_per_px:
            return None
        self._sent_mm = self.position_mm
        return Entry(
            self.roll_id, self.position_mm, self.approximate, defects, stretches, removed, self.replayed
        )

    def _approach(self, view_mm: float, passed_over: str, now: datetime) -> Span:
        start_mm, end_mm = self.position_mm, round(self._position_mm + view_mm, 3)
        if 0 < start_mm - self._coverage.end_mm < self._mm_per_px:  # rounding in the settings, not a gap
            start_mm = self._coverage.end_mm
        self._coverage.approach((start_mm, end_mm), passed_over, now)
        return start_mm, end_mm
