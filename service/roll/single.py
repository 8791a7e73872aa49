"""The books' side of one camera, whose view is the roll's coordinates. `Wide` is its like for several."""

import math
from collections.abc import Sequence
from datetime import datetime

from models.calibration.optics import Optics
from models.recipe import Recipe
from service.roll.bookmark import Bookmark
from service.roll.coverage import Coverage
from service.roll.look import Look
from service.roll.mount import Mount
from service.roll.tracking import Tracker


class Single:
    last_mm = 0.0

    def __init__(self, bookmark: Bookmark, recipe: Recipe, model_version: str, optics: Optics) -> None:
        self.coverage = Coverage(bookmark.end_mm, bookmark.gap)
        self.tracker = Tracker(recipe, model_version, optics)
        self._mm_per_px = recipe.mm_per_px

    def use(self, recipe: Recipe, model_version: str, mounts: Sequence[Mount]) -> None:
        self._mm_per_px = recipe.mm_per_px
        self.tracker.use(recipe, model_version)

    def mm_per_px(self, lane: int) -> float:
        return self._mm_per_px

    def top_mm(self, look: Look) -> float:
        return round(look.position_mm, 3)

    def lead_in(self, unseen_mm: float, reason: str, now: datetime) -> None:
        if self.coverage.end_mm == -math.inf and unseen_mm > self._mm_per_px:
            self.coverage.skip((-round(unseen_mm, 3), 0.0), reason, now)

    def locate(self, look: Look, brief: bool) -> float | None:
        return self.tracker.locate(*look.picture, self.top_mm(look), brief) if look.picture else None

    def book(self, look: Look, approximate: bool) -> None:
        start_mm = top_mm = self.top_mm(look)
        if 0 < start_mm - self.coverage.end_mm < self._mm_per_px:  # rounding in the settings, not a gap
            start_mm = self.coverage.end_mm
        span = start_mm, round(look.position_mm + look.view_mm, 3)
        self.coverage.approach(span, look.passed_over, look.now)
        if look.picture is None:
            self.coverage.skip(span, look.reason, look.now)
            return
        inspection, pixels = look.picture
        self.tracker.observe(inspection, pixels, top_mm, approximate, look.now)
        left_mm, right_mm = (px * self._mm_per_px for px in inspection.seen_px)
        self.coverage.inspect(span, (left_mm, right_mm), inspection.mesh, look.now)

    def close(self, position_mm: float, now: datetime) -> None:
        self.tracker.let_go()
