"""The books' side of several cameras: each frame goes to its own lane, in roll coordinates."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from models.recipe import Recipe
from service.roll.bookmark import Bookmark
from service.roll.look import Look
from service.roll.mount import Mount
from service.roll.stitching import Stitcher
from service.roll.wide_coverage import SILENT_MM, WideCoverage


@dataclass(slots=True)
class _Before:
    """The last roll's books. A camera upstream, or a frame ahead, has seen this roll's first mesh there."""

    wide: "Wide"
    position_mm: float | None  # where they stood; None if track was lost since
    lanes: set[int]  # those that have yet to take over from them
    shift_mm: float | None = None  # their place of this roll's 0, once its first step is known


class Wide:
    def __init__(
        self, bookmark: Bookmark, recipe: Recipe, model_version: str, mounts: Sequence[Mount]
    ) -> None:
        self.mounts = list(mounts)  # shared, so that all learn a view's width together
        self.coverage = WideCoverage(self.mounts, bookmark.end_mm, bookmark.gap)
        self.tracker = Stitcher(recipe, model_version, self.mounts)
        self.last_mm = min(mount.along_mm for mount in mounts)  # of the view that mesh leaves last
        self._before: _Before | None = None
        self._moved = False

    @property
    def up(self) -> set[int]:
        return set(range(len(self.mounts))) - self.coverage.down.keys()

    def mm_per_px(self, lane: int) -> float:
        return self.mounts[lane].mm_per_px

    def follow(self, old: "Wide", position_mm: float | None) -> None:
        self.coverage.down.update(old.coverage.down)
        for lane, mount in enumerate(old.mounts):
            self._fit(lane, self.mounts[lane].width_mm or mount.width_mm)
        if old._before and not old._moved:  # that roll saw no frame
            self._before = dataclasses.replace(old._before, lanes=set(old._before.lanes))
            self._before.position_mm = None if position_mm is None else self._before.position_mm
        elif old._moved or position_mm is None:
            self._before = _Before(old, position_mm, set(range(len(self.mounts))))
        old._before = None

    def use(self, recipe: Recipe, model_version: str, mounts: Sequence[Mount]) -> None:
        self.mounts[:] = mounts or self.mounts
        self.tracker.use(recipe, model_version)

    def move(self, step_mm: float, position_mm: float, now: datetime) -> None:
        if (before := self._before) and not self._moved and before.position_mm is not None:
            before.shift_mm = round(before.position_mm + step_mm, 3)
        self._moved = True
        for lane in list(before.lanes) if before else ():
            if lane in self.coverage.down or abs(position_mm) > SILENT_MM:
                self._take_over(lane, None, self.coverage.down.get(lane, "lost"), now)
        self.coverage.overdue(position_mm, now)

    def lose_track(self) -> None:
        self._before = None

    def lane_down(self, lane: int, reason: str) -> None:
        self.coverage.down[lane] = reason
        self.tracker.rest(lane)

    def top_mm(self, look: Look) -> float:
        return round(look.position_mm + self.mounts[look.lane].along_mm, 3)

    def locate(self, look: Look, brief: bool) -> float | None:
        tracker = self.tracker.trackers[look.lane]
        return tracker.locate(*look.picture, self.top_mm(look), brief) if look.picture else None

    def book(self, look: Look, approximate: bool) -> None:
        lane, now, top_mm = look.lane, look.now, self.top_mm(look)
        self._moved = True
        self._take_over(lane, top_mm, self.coverage.down.get(lane, look.passed_over), now)
        span = self.coverage.approach(lane, (top_mm, round(top_mm + look.view_mm, 3)), look.passed_over, now)
        if look.picture is None:
            self.coverage.reach(lane, span, look.reason, now)
        else:
            (inspection, pixels), mount = look.picture, self.mounts[lane]
            self._fit(lane, pixels.shape[1] * mount.mm_per_px)
            self.tracker.observe(lane, inspection, pixels, top_mm, approximate, now)
            left, right = (round(mount.across_mm + px * mount.mm_per_px, 3) for px in inspection.seen_px)
            edges = inspection.edges_px[0] is not None, inspection.edges_px[1] is not None
            self.coverage.inspect(lane, span, (left, right), inspection.mesh, now, edges)

    def close(self, position_mm: float, now: datetime) -> None:
        if self._moved and not self.coverage.gap:
            for lane in range(len(self.mounts)):
                self._take_over(lane, None, self.coverage.down.get(lane, "lost"), now)
            self.coverage.close(position_mm, now)
        self.tracker.rest_all()

    def _fit(self, lane: int, width_mm: float | None) -> None:
        if self.mounts[lane].width_mm != width_mm:
            self.mounts[lane] = dataclasses.replace(self.mounts[lane], width_mm=width_mm)

    def _take_over(self, lane: int, top_mm: float | None, reason: str, now: datetime) -> None:
        """Books the roll from its start to the lane's first frame, if one has come, by the last roll's."""
        if not (before := self._before) or lane not in before.lanes:
            return
        before.lanes.remove(lane)
        self._before = before if before.lanes else None
        start_mm, old, shift_mm = self.last_mm, before.wide, before.shift_mm
        if shift_mm is not None:
            if old.coverage.end_mm > -math.inf:  # no mesh may fall between the two rolls
                start_mm = min(start_mm, round(old.coverage.end_mm - shift_mm, 3))
            span = start_mm, math.inf if top_mm is None else top_mm
            self.coverage.carry(old.coverage, lane, span, shift_mm, reason, now)
            self.tracker.carry(old.tracker, lane, span, shift_mm)
        self.coverage.start(lane, start_mm, top_mm, reason, now)
