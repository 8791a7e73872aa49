"""One defect, one record, from several cameras: each tracks its own view, and the tracks are joined."""

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from uuid import uuid4

from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.records import DefectRecord, Span
from service.roll.matching import Track
from service.roll.mount import Mount
from service.roll.seams import OFF_MM, Seam
from service.roll.sending import records
from service.roll.tracking import Tracker
from service.roll.views import Area
from service.roll.wholes import Part, Whole

NEIGHBOURS = 2  # to each side: a weft is joined past one camera that is dead, or has yet to see it
SKEW_REACH = 0.1  # of the distance between two views


class Stitcher:
    def __init__(self, recipe: Recipe, model_version: str, mounts: list[Mount]) -> None:
        self.mounts = mounts
        self.trackers = [Tracker(recipe, model_version, mount.optics, mount) for mount in mounts]
        self._order = sorted(range(len(mounts)), key=lambda lane: mounts[lane].across_mm)
        self._parts: dict[Track, Part] = {}
        self._changed: dict[Whole, None] = {}
        self._pictured: dict[Whole, None] = {}  # those that hold a `picture`
        self._shown: dict[int, list[Track]] = {}  # by each lane's latest frame
        self._skew_deg = 0.0

    @property
    def in_view(self) -> list[Track]:
        return list({self._part(track).whole: None for shown in self._shown.values() for track in shown})

    @property
    def unsent_bytes(self) -> int:
        return sum(whole.evidence.size_bytes for whole in self._changed if whole.evidence)

    def use(self, recipe: Recipe, model_version: str) -> None:
        for tracker, mount in zip(self.trackers, self.mounts, strict=True):
            tracker.use(recipe, model_version, mount)

    def between(self, start_mm: float, end_mm: float) -> list[Span]:
        tracks = (track for tracker in self.trackers for track in tracker.tracks_between(start_mm, end_mm))
        return [(whole.area.start, whole.area.end) for whole in {self._part(one).whole for one in tracks}]

    def observe(
        self,
        lane: int,
        inspection: Inspection,
        pixels: Pixels,
        top_mm: float,
        approximate: bool,
        now: datetime,
    ) -> None:
        tracker = self.trackers[lane]
        tracker.observe(inspection, pixels, top_mm, approximate, now)
        self._skew_deg = inspection.mesh.weft_skew_deg if inspection.mesh else 0.0
        self._shown[lane] = tracker.in_view
        self._take_in(lane)
        self._stitch(lane, self._shown[lane], (top_mm, top_mm + len(pixels) * self.mounts[lane].mm_per_px))

    def rest(self, lane: int) -> None:
        """Its camera shows nothing any more."""
        for track in self._shown.pop(lane, ()):
            self._change(self._part(track).whole)

    def rest_all(self) -> None:
        for lane in list(self._shown):
            self.rest(lane)

    def recall(self, defects: Sequence[DefectRecord], position_mm: float, end_mm: float) -> None:
        """Each camera takes up its own part of each stored defect."""
        wholes: dict[str, Whole] = {}
        last_mm = min(mount.along_mm for mount in self.mounts)
        for lane, (tracker, mount) in enumerate(zip(self.trackers, self.mounts, strict=True)):
            own = {
                defect.id: defect
                for defect in defects
                if defect.across_mm[0] < mount.right_mm and defect.across_mm[1] > mount.across_mm
            }
            place = position_mm + mount.along_mm, end_mm + mount.along_mm - last_mm
            for track in tracker.recall([_within(defect, mount) for defect in own.values()], *place):
                if (whole := wholes.get(track.id)) is None:
                    whole, defect = wholes.setdefault(track.id, Whole.of(track)), own[track.id]
                    (left, right), (start, end) = defect.across_mm, defect.along_mm
                    whole.area = whole.stored = Area(left, start, right, end)
                    whole.id, whole.sent, whole.camera = defect.id, True, defect.camera
                if whole.camera == mount.name:
                    whole.shown, whole.best = track, track.best
                part = self._add(lane, track, whole)
                for other in whole.parts[:-1]:
                    part.pair(other)
            self._shown[lane] = tracker.in_view

    def carry(self, old: "Stitcher", lane: int, span: Span, shift_mm: float) -> None:
        """Takes over what a lane found in `span` under the roll before, whose places lie `shift_mm` on."""
        copies = []
        for track in old.trackers[lane].tracks_between(span[0] + shift_mm, span[1] + shift_mm):
            area, whole = _shifted(track.area, shift_mm, span[0]), old._part(track).whole
            best = dataclasses.replace(whole.best, area=_shifted(track.best.area, shift_mm, span[0]))
            copy = dataclasses.replace(track, id=uuid4().hex, area=area, best=best, approximate=False)
            copy.evidence, copy.camera = whole.picture, whole.camera
            copies.append(copy)
        self.trackers[lane].adopt(copies)
        self._take_in(lane)
        for copy in copies:
            self._stitch(lane, [copy], (copy.area.start, copy.area.end))

    def let_go(self) -> None:
        self.rest_all()
        for lane, tracker in enumerate(self.trackers):
            tracker.let_go()
            self._take_in(lane)

    def forget(self, before_mm: float) -> None:
        for tracker in self.trackers:
            tracker.forget(before_mm)
        held = {track for tracker in self.trackers for track in tracker.held}
        self._parts = {track: part for track, part in self._parts.items() if track in held}

    def release(self, passed_mm: float) -> None:
        """Frees the pictures of defects that have left every view."""
        for whole in [whole for whole in self._pictured if whole.area.end < passed_mm or whole.merged_into]:
            whole.picture = None
            del self._pictured[whole]

    def take_changes(self) -> tuple[DefectRecord, ...]:
        changed, self._changed = self._changed, {}
        return records(changed)

    def _change(self, whole: Whole) -> None:
        whole.gather()
        self._changed[whole] = None

    def _part(self, track: Track) -> Part:
        return self._parts[track.survivor]

    def _add(self, lane: int, track: Track, whole: Whole) -> Part:
        whole.parts.append(self._parts.setdefault(track, Part(lane, track, whole)))
        return whole.parts[-1]

    def _take_in(self, lane: int) -> None:
        tracks, mount = self.trackers[lane].take_tracks(), self.mounts[lane]
        for track in tracks:
            whole = (self._parts.get(track) or self._add(lane, track, Whole.of(track))).whole
            if picture := track.evidence:
                track.evidence, side_cut = None, self._side_cut(lane, track.best.area)
                if not whole.camera or whole.shown is track or whole.is_outdone_by(track, side_cut):
                    whole.show(track, track.camera or mount.name, side_cut, picture)
                    self._pictured[whole] = None
                track.camera = None
        for track in tracks:
            part, kept = self._parts[track], self._part(track)
            if kept is not part:
                for other in part.partners:
                    kept.pair(other)
                self._merge(kept.whole, part.whole)
            self._change(kept.whole)

    def _side_cut(self, lane: int, area: Area) -> bool:
        mount, border_mm = self.mounts[lane], self.trackers[lane].border_mm
        left = lane != self._order[0] and area.left <= mount.across_mm + border_mm
        return left or (lane != self._order[-1] and area.right >= mount.right_mm - border_mm)

    def _stitch(self, lane: int, tracks: Sequence[Track], along_mm: Span) -> None:
        at = self._order.index(lane)
        for step in (step for n in range(1, NEIGHBOURS + 1) for step in (-n, n)) if tracks else ():
            if 0 <= at + step < len(self._order):
                self._stitch_seam(lane, self._order[at + step], step > 0, tracks, along_mm)

    def _stitch_seam(
        self, lane: int, other: int, leftmost: bool, tracks: Sequence[Track], along_mm: Span
    ) -> None:
        """The surest pairs first, so that each of two close defects finds its own."""
        views = [(mount.across_mm, mount.right_mm) for mount in (self.mounts[lane], self.mounts[other])]
        seam = Seam(views[not leftmost], views[leftmost], self.trackers[lane].border_mm, self._skew_deg)
        (low, high), reach_mm = sorted(seam.overlap_mm), seam.border_mm + OFF_MM
        zone = Area(low, along_mm[0], high, along_mm[1]).grown(reach_mm)
        offers = []
        for track in (track for track in tracks if track.area.shared(zone).width >= 0):
            near = track.area.shared(zone)._replace(left=low, right=high)
            for candidate in self.trackers[other].near(near.grown(reach_mm + SKEW_REACH * (high - low))):
                if fit := seam.fit(track, candidate) if leftmost else seam.fit(candidate, track):
                    offers.append((fit, self._part(track), self._part(candidate)))
        for _, mine, theirs in sorted(offers, key=lambda offer: offer[0], reverse=True):
            if theirs not in mine.partners and mine.has_room(theirs, seam) and theirs.has_room(mine, seam):
                mine.pair(theirs)
                self._merge(mine.whole, theirs.whole)

    def _merge(self, one: Whole, other: Whole) -> None:
        """The id that people may already know survives."""
        if one is other:
            return
        kept, gone = sorted((one, other), key=lambda whole: (not whole.sent, whole.first_seen))
        if gone.shown and gone.picture and kept.is_outdone_by(gone.shown, gone.side_cut):
            kept.show(gone.shown, gone.camera, gone.side_cut, gone.picture)
            self._pictured[kept] = None
        kept.absorb(gone)
        self._changed.update({kept: None, gone: None})


def _within(defect: DefectRecord, mount: Mount) -> DefectRecord:
    left, right = defect.across_mm
    return dataclasses.replace(defect, across_mm=(max(left, mount.across_mm), min(right, mount.right_mm)))


def _shifted(area: Area, shift_mm: float, start_mm: float) -> Area:
    return area._replace(start=max(area.start - shift_mm, start_mm), end=max(area.end - shift_mm, start_mm))
