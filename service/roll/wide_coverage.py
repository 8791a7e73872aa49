"""Coverage from several cameras: each lane's own, and the stretches that they come to together.

The roll reaches only as far as every lane has answered for, so a lane that is a frame behind is no gap.
"""

import math
from collections.abc import Sequence
from datetime import datetime

from models.findings import MeshMeasurement
from service.lanes import united
from service.records import Setup, Span, Stretch
from service.roll.belt import Sides
from service.roll.coverage import STRETCH_MM, Coverage
from service.roll.mount import Mount
from service.roll.tiling import Tiling
from service.roll.weave import weave

SILENT_MM = 500.0  # a lane that says nothing for this long has lost its frames


class WideCoverage:
    def __init__(self, mounts: list[Mount], final_mm: float | None, gap: Stretch | None) -> None:
        self.mounts = mounts
        self.down: dict[int, str] = {}  # the lanes that give no frames, and why
        self._setup: Setup | None = None
        self._tiling = Tiling()
        self._gap = Coverage(final_mm, gap) if gap else None
        self._begin(final_mm)

    @property
    def setup(self) -> Setup | None:
        return self._setup

    @setup.setter
    def setup(self, setup: Setup | None) -> None:
        self._setup = setup
        for lane in self.lanes:
            lane.setup = setup

    @property
    def end_mm(self) -> float:
        start_mm, end_mm = self._span
        return end_mm if start_mm < end_mm else self._final_mm

    @property
    def gap(self) -> Stretch | None:
        return self._gap.gap if self._gap else None

    def passed_mm(self, position_mm: float) -> float:
        """No lane will book mesh before this anew, unless the line reverses."""
        return min(position_mm, *self._tops_mm)

    def unseen_from(self, span: Span) -> float | None:
        return next((one.along_mm[0] for one in self._weave(span) if one.reason), None)

    def reach(self, lane: int, span: Span, reason: str, now: datetime) -> None:
        """Books as missed what the lane lacks to reach over `span`."""
        own = self.lanes[lane]
        start_mm, end_mm = own.start_mm, own.end_mm
        own.skip(span, reason, now)
        grown = [(own.start_mm, start_mm), (end_mm, own.end_mm)] if end_mm > -math.inf else [span]
        self._touch([(low, high) for low, high in grown if low < high])

    def start(self, lane: int, start_mm: float, top_mm: float | None, reason: str, now: datetime) -> None:
        """The lane owes an answer from `start_mm` on, whether or not it has a first frame, at `top_mm`."""
        end_mm = start_mm + self.mounts[lane].mm_per_px
        if self.lanes[lane].end_mm == -math.inf and (top_mm is None or top_mm > end_mm):
            self.reach(lane, (start_mm, end_mm if top_mm is None else top_mm), reason, now)

    def carry(
        self, old: "WideCoverage", lane: int, span: Span, shift_mm: float, reason: str, now: datetime
    ) -> None:
        """Takes over what a lane saw of `span` under the roll before, whose places lie `shift_mm` on."""
        for one in old.lanes[lane].over((span[0] + shift_mm, span[1] + shift_mm)):
            low, high = round(one.start_mm - shift_mm, 3), round(one.end_mm - shift_mm, 3)
            if (low := max(low, span[0])) >= (high := min(high, span[1])):
                continue
            self.start(lane, span[0], low, reason, now)
            if one.across_mm:
                low = min(low, max(self.lanes[lane].end_mm, span[0]))  # over a pixel's rounding
                self.inspect(lane, (low, high), one.across_mm, one.mesh, now, one.edges)
            else:
                self.reach(lane, (low, high), one.reason or reason, now)

    def approach(self, lane: int, span: Span, reason: str, now: datetime) -> Span:
        """Books what lies between the lane and its next frame. Returns the span to book the frame on."""
        own, (start_mm, end_mm) = self.lanes[lane], span
        if 0 < start_mm - own.end_mm < self.mounts[lane].mm_per_px:  # rounding in the settings, not a gap
            start_mm = own.end_mm
        reason = self.down.pop(lane, reason)
        if own.end_mm > -math.inf:
            self.reach(lane, (end_mm, start_mm), reason, now)
        elif start_mm - self.mounts[lane].along_mm > end_mm - start_mm:  # later than any step explains
            self.reach(lane, (self.mounts[lane].along_mm, start_mm), reason, now)
        self._tops_mm[lane] = start_mm
        return start_mm, end_mm

    def inspect(
        self,
        lane: int,
        span: Span,
        across_mm: Span,
        mesh: MeshMeasurement | None,
        now: datetime,
        edges: Sides,
    ) -> None:
        self.lanes[lane].inspect(span, across_mm, mesh, now, edges)
        self._touch([span])

    def overdue(self, position_mm: float, now: datetime) -> None:
        """Books the mesh that has gone by a lane with no frame of it."""
        for lane, mount in enumerate(self.mounts):
            late_mm = 0.0 if lane in self.down else SILENT_MM
            top_mm, own = position_mm + mount.along_mm, self.lanes[lane]
            if abs(top_mm - self._tops_mm[lane]) <= late_mm and own.end_mm > -math.inf:
                continue
            start_mm, end_mm = round(top_mm + late_mm, 3), round(top_mm - late_mm, 3)
            if own.end_mm == -math.inf:
                start_mm, end_mm = min(start_mm, mount.along_mm), max(end_mm, mount.along_mm)
                if start_mm == end_mm:
                    continue
            self.reach(lane, (start_mm, end_mm), self.down.get(lane, "lost"), now)
            self._tops_mm[lane] = min(max(self._tops_mm[lane], top_mm - late_mm), top_mm + late_mm)

    def close(self, position_mm: float, now: datetime) -> None:
        """The roll ends where the cameras that are up have all been. The others have missed that much."""
        here_mm = position_mm + min(mount.along_mm for mount in self.mounts)
        ends_mm = [own.end_mm for lane, own in enumerate(self.lanes) if lane not in self.down]
        end_mm = min((end_mm for end_mm in ends_mm if end_mm > here_mm), default=here_mm)
        start_mm = min(here_mm, *(own.start_mm for own in self.lanes))
        for lane, own in enumerate(self.lanes):
            from_mm = start_mm if own.end_mm == -math.inf else own.end_mm
            if from_mm < end_mm:
                self.reach(lane, (from_mm, end_mm), self.down.get(lane, "lost"), now)

    def lose_track(self, until_mm: float, reason: str, since: datetime, now: datetime) -> None:
        """The gap takes in what only some of the lanes have seen."""
        if self._gap is None:
            self._lay()
            self._tiling.forget(math.inf)
            self._gap = Coverage(None if self.end_mm == -math.inf else self.end_mm)
        self._gap.lose_track(until_mm, reason, since, now)
        self._tiling.note(self._gap.take_changes()[0])
        self._begin(self._gap.end_mm)

    def end_gap(self) -> float:
        self._gap = None
        return self._final_mm

    def forget(self, before_mm: float) -> None:
        self._lay()
        if (final_mm := self._tiling.forget(before_mm)) is not None:
            self._final_mm = final_mm
            for lane in self.lanes:
                lane.forget(final_mm)

    def take_changes(self) -> tuple[tuple[Stretch, ...], tuple[str, ...]]:
        self._lay()
        return self._tiling.take_changes()

    @property
    def _span(self) -> Span:
        """What every lane has answered for."""
        start_mm = max(self._final_mm, *(lane.start_mm for lane in self.lanes))
        return start_mm, min(lane.end_mm for lane in self.lanes)

    def _begin(self, final_mm: float | None) -> None:
        self._final_mm = -math.inf if final_mm is None else final_mm
        self.lanes = [Coverage(final_mm) for _ in self.mounts]
        self._tops_mm = [self._final_mm] * len(self.mounts)  # of each lane's latest frame
        self._touched: list[Span] = []
        self.setup = self._setup

    def _touch(self, spans: Sequence[Span]) -> None:
        """To the ends of their cells, whose measurements change with them."""
        for start_mm, end_mm in spans:
            cells = start_mm // STRETCH_MM * STRETCH_MM, (end_mm // STRETCH_MM + 1) * STRETCH_MM
            self._touched = united([*self._touched, cells])

    def _lay(self) -> None:
        (start_mm, end_mm), touched, self._touched = self._span, self._touched, []
        laid = self._tiling.span or (end_mm, end_mm)
        for lane in self.lanes:
            lane.drop_changes()
        for low, high in united(
            [*touched, (start_mm, laid[0]), (laid[1], end_mm)] if start_mm < end_mm else []
        ):
            low, high = max(low, start_mm), min(high, end_mm)
            if low < high:
                self._tiling.lay(self._weave(self._tiling.around((low, high))))

    def _weave(self, span: Span) -> list[Stretch]:
        start_mm, end_mm = self._span
        span = max(span[0], start_mm), min(span[1], end_mm)
        return weave(self.mounts, [lane.over(span) for lane in self.lanes], span) if span[0] < span[1] else []
