"""One roll's books: each frame's place, findings and coverage, gathered into entries for the recorder."""

import dataclasses
import math
from collections.abc import Sequence
from datetime import UTC, datetime

from models.calibration.optics import PLAIN, Optics
from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.records import REWIND_MM, Entry, Setup, Span
from service.roll.bookmark import Bookmark
from service.roll.look import Look
from service.roll.matching import Track
from service.roll.mount import Mount
from service.roll.pace import Pace
from service.roll.references import References
from service.roll.regaining import Regaining
from service.roll.single import Single
from service.roll.wide import Wide

FORGET_EVERY_MM = 1_000.0
BRIEF_S = 60.0  # through a longer gap, the last speed says too little to place frames by


class Books:
    """Call `move` for each step, then `inspected` or `missed` for each camera's frame."""

    def __init__(
        self,
        bookmark: Bookmark,
        recipe: Recipe,
        model_version: str,
        *,
        placed: bool = False,
        optics: Optics = PLAIN,
        calibrated: bool = False,
        mounts: Sequence[Mount] = (),
        before: "Books | None" = None,
    ) -> None:
        """`placed` says that the next step counts from the bookmark's position.

        `mounts` are of several cameras, and `before` is then the closed books of the last roll.
        """
        self.roll_id = bookmark.roll_id
        self.approximate, self.replayed = bookmark.approximate, bookmark.replayed
        self.pace = Pace(bookmark.known, bookmark.mm_per_s)
        self.doubt: str | None = None  # the reason for a gap that is owed, should the roll end now
        self._mm_per_px, self._calibrated = recipe.mm_per_px, calibrated
        self._wide = wide = Wide(bookmark, recipe, model_version, mounts) if len(mounts) > 1 else None
        if wide and before and before._wide:
            wide.follow(before._wide, None if before.adrift else before._position_mm)
        self._cameras = wide or Single(bookmark, recipe, model_version, optics)
        self._coverage, self._tracker, gap = self._cameras.coverage, self._cameras.tracker, bookmark.gap
        self._stamp(recipe, model_version)
        if bookmark.end_mm is not None:
            self._tracker.recall(
                bookmark.defects, bookmark.position_mm, gap.along_mm[0] if gap else bookmark.end_mm
            )
        self._position_mm: float = bookmark.position_mm
        self._placed = placed and not gap
        self._lost_s = (gap.ended - gap.started).total_seconds() if gap else None  # None once placed
        self._forgotten_mm = bookmark.position_mm - REWIND_MM
        self._sent: tuple[float, bool] | None = bookmark.position_mm, bookmark.mm_per_s == 0
        self._references = References(len(mounts) or 1)
        self._waiting: Regaining | None = None
        self.taken_up_mm = bookmark.position_mm  # before a restart's gap is reckoned in
        self.losses = 0  # how often track was lost
        self.unplaced: list[Span] = []  # the defects before the last gap, if they lie no known way back

    @property
    def position_mm(self) -> float:
        """Whole micrometres, so that frames which lie end to end meet exactly."""
        return round(self._position_mm, 3)

    @property
    def passed_mm(self) -> float:
        """Mesh before this has left every view."""
        return self._wide.coverage.passed_mm(self.position_mm) if self._wide else self.position_mm

    @property
    def adrift(self) -> bool:
        """Track was lost, and no frame has come since."""
        return self._lost_s is not None

    @property
    def in_view(self) -> list[Track]:
        return self._tracker.in_view

    @property
    def unsent_bytes(self) -> int:
        return self._tracker.unsent_bytes

    @property
    def bookmark(self) -> Bookmark:
        """Without defects: whoever takes the entries has them."""
        end_mm = None if self._coverage.end_mm == -math.inf else self._coverage.end_mm
        place = self.pace.known, self._position_mm, end_mm, self.pace.mm_per_s, self.approximate
        return Bookmark(self.roll_id, *place, self.replayed, gap=self._coverage.gap)

    def defects_between(self, start_mm: float, end_mm: float) -> list[Span]:
        return self._tracker.between(start_mm, end_mm)

    def unseen_from(self, start_mm: float, end_mm: float) -> float | None:
        """Leaves out gaps of unknown length, which `losses` counts."""
        return self._coverage.unseen_from((start_mm, end_mm)) if start_mm < end_mm else None

    def use(self, recipe: Recipe, model_version: str, mounts: Sequence[Mount] = ()) -> None:
        self._mm_per_px = recipe.mm_per_px
        self._cameras.use(recipe, model_version, mounts)
        self._stamp(recipe, model_version)

    def lead_in(self, unseen_mm: float, reason: str, now: datetime) -> None:
        """Mesh between the last frame and this one. Where this is the roll's first, it lies before 0."""
        if isinstance(self._cameras, Single):  # several take it over from the last roll's books
            self._cameras.lead_in(unseen_mm, reason, now)

    def move(self, step_mm: float, now: datetime) -> None:
        if self._placed:
            self._position_mm += step_mm
            self.pace.step(step_mm, now)
        self._placed, self.pace.known = True, now
        if self._wide and not self.adrift:
            self._wide.move(step_mm, self.position_mm, now)
        if self._position_mm - REWIND_MM > self._forgotten_mm + FORGET_EVERY_MM:
            self._forgotten_mm = self._position_mm - REWIND_MM
            self._coverage.forget(self._forgotten_mm)
            self._tracker.forget(self._forgotten_mm)
            self._references.forget(self._forgotten_mm)

    def lose_track(self, reason: str, now: datetime) -> None:
        """Mesh may be passing uncounted. Call it for as long as that lasts."""
        since = self.pace.known
        self._lose(reason, *self.pace.coast(now), since, now)

    def slip(self, reason: str, travel_mm: float | None, now: datetime) -> None:
        """Pictures show that mesh has passed uncounted: this much, or more than they can follow."""
        since = self.pace.known
        _, guess_mm = self.pace.coast(now)
        if travel_mm is None:
            self._lose(reason, math.inf, guess_mm, since, now)
        else:
            self._lose(reason, 0.0, travel_mm, since, now)

    def inspected(
        self,
        inspection: Inspection,
        pixels: Pixels,
        passed_over: str,
        now: datetime,
        lane: int = 0,
        shift_mm: float = 0.0,
    ) -> None:
        """`passed_over` is the reason for any mesh between the lane so far and this frame.

        `shift_mm` is how far the mesh stood from the position when one of several cameras took it.
        """
        view_mm, picture = len(pixels) * self._cameras.mm_per_px(lane), (inspection, pixels)
        self._look(Look(lane, self._position_mm + shift_mm, view_mm, passed_over, now, picture=picture))

    def missed(
        self,
        reason: str,
        view_mm: float,
        passed_over: str,
        now: datetime,
        lane: int = 0,
        shift_mm: float = 0.0,
    ) -> None:
        self._look(Look(lane, self._position_mm + shift_mm, view_mm, passed_over, now, reason))

    def lane_down(self, lane: int, reason: str, now: datetime) -> None:
        """One of several cameras gives no frames until its next one, while the position is counted."""
        assert self._wide
        self._wide.lane_down(lane, reason)

    def close(self) -> None:
        """The next entry goes out even if nothing has changed: its time is where a restart's gap begins."""
        self._regain()
        if self.doubt:
            self.slip(self.doubt, None, datetime.now(UTC))
        self._cameras.close(self.position_mm, datetime.now(UTC))
        self._sent = None

    def take_entry(self) -> Entry | None:
        """Everything that changed since the last call, findings and coverage together."""
        if self._waiting and self._waiting.overdue:
            self._regain()
        elif self._waiting:
            self._waiting.overdue = True
        if self._wide:
            self._wide.tracker.release(self.passed_mm)
        defects = self._tracker.take_changes()
        stretches, removed = self._coverage.take_changes()
        references, standing = self._references.take(), self.pace.mm_per_s == 0
        still = (
            self._sent
            and abs(self.position_mm - self._sent[0]) < self._mm_per_px
            and standing == self._sent[1]
        )
        if still and not (defects or stretches or removed or references):
            return None
        self._sent = self.position_mm, standing
        changes = defects, stretches, removed, self.replayed, self.pace.mm_per_s, references
        return Entry(self.roll_id, self.position_mm, self.approximate, *changes)

    @property
    def _brief(self) -> bool:
        return (self._lost_s or 0.0) <= BRIEF_S

    def _stamp(self, recipe: Recipe, model_version: str) -> None:
        versions = recipe.version, model_version
        self._coverage.setup = Setup(recipe.name, *versions, recipe.mm_per_px, self._calibrated)

    def _lose(self, reason: str, blind_s: float, travel_mm: float, since: datetime, now: datetime) -> None:
        self._regain()
        if self._wide:
            self._wide.lose_track()
        self._position_mm += travel_mm
        self._lost_s = (self._lost_s or 0.0) + blind_s
        self._coverage.lose_track(self._position_mm, reason, min(since, now), now)
        self.approximate, self._placed = True, False
        self.losses += 1

    def _look(self, look: Look) -> None:
        if self.adrift:
            self._waiting = self._waiting or Regaining(self._cameras)
            if self._waiting.add(look, self._brief):
                self._regain()
            return
        self._cameras.book(look, self.approximate)
        if look.picture and look.picture[0].verdict == "pass":
            camera = self._wide.mounts[look.lane].name if self._wide else None
            self._references.offer(self._cameras.top_mm(look), look.picture[1], look.now, look.lane, camera)

    def _regain(self) -> None:
        """Places the first frames after a gap, so that a defect that stayed in view keeps its one record.

        A defect that is known again gives the place. Failing that, the estimate stands after a brief gap;
        after a long one, and in a replay, the frames lie past all that the roll holds.
        """
        if not (waiting := self._waiting):
            return
        brief, self._lost_s, self._waiting = self._brief, None, None
        end_mm = self._coverage.end_gap() - self._cameras.last_mm
        guess_mm = max(look.position_mm for look in waiting.looks)
        place_mm = min(guess_mm + (waiting.shift_mm or 0.0), end_mm)
        if self.replayed or (waiting.shift_mm is None and not brief):
            place_mm, self.unplaced = end_mm, self.defects_between(end_mm - REWIND_MM, math.inf)
            self._tracker.let_go()
        self._position_mm = place_mm + (self._position_mm - guess_mm)
        for look in waiting.looks:
            self._look(dataclasses.replace(look, position_mm=place_mm + (look.position_mm - guess_mm)))
