"""One defect, one record: merges each frame's findings into the roll's defects."""

import dataclasses
import math
from collections.abc import Sequence
from datetime import datetime

from models.calibration.optics import Optics
from models.findings import Finding, Inspection, Pixels
from models.recipe import Recipe
from service.records import DefectRecord, Span
from service.roll import landmarks
from service.roll.matching import Rules, Track
from service.roll.mount import Mount
from service.roll.sending import records
from service.roll.views import Area, View, context_px, cut_evidence

CELL_MM = 32.0  # tracks are filed by place, so that a frame meets only those near it
BORDER_PITCHES = 1.5
PLAIN_PITCH_PX = 4  # stands in for the pitch where the material is no lattice


class Tracker:
    """One camera's."""

    def __init__(
        self, recipe: Recipe, model_version: str, optics: Optics, mount: Mount | None = None
    ) -> None:
        self._optics = optics
        self.use(recipe, model_version, mount)
        self._rows: dict[int, dict[int, dict[Track, None]]] = {}  # dicts are sets that keep their order
        self._last_frame: Area | None = None
        self._in_view: dict[Track, None] = {}
        self._changed: dict[Track, None] = {}
        self.unsent_bytes = 0

    def use(self, recipe: Recipe, model_version: str, mount: Mount | None = None) -> None:
        self._versions = recipe.name, recipe.version, model_version
        self._left_mm, self._mm_per_px = (
            (mount.across_mm, mount.mm_per_px) if mount else (0.0, recipe.mm_per_px)
        )
        self._pitch_mm = recipe.mesh.weft_pitch_mm if recipe.mesh else PLAIN_PITCH_PX * recipe.mm_per_px
        self._context_px = context_px(recipe) * (recipe.mm_per_px / self._mm_per_px)

    @property
    def in_view(self) -> list[Track]:
        return list(self._in_view)

    @property
    def border_mm(self) -> float:
        return BORDER_PITCHES * self._pitch_mm

    @property
    def held(self) -> set[Track]:
        """Every track that a later frame may meet."""
        filed = (track for row in self._rows.values() for cell in row.values() for track in cell)
        return {track.survivor for track in (*filed, *self._in_view)}

    def between(self, start_mm: float, end_mm: float) -> list[Span]:
        """Along the roll, each defect that reaches into this length."""
        return [(track.area.start, track.area.end) for track in self.tracks_between(start_mm, end_mm)]

    def near(self, area: Area) -> list[Track]:
        rows, columns = _cells(area)
        filed = (track for row in rows for at in columns for track in self._rows.get(row, {}).get(at, ()))
        return list(dict.fromkeys(track.survivor for track in filed))

    def tracks_between(self, start_mm: float, end_mm: float) -> list[Track]:
        first, last = start_mm // CELL_MM, end_mm / CELL_MM
        few = last - first < len(self._rows)
        rows = (
            range(int(first), math.floor(last) + 1) if few else [n for n in self._rows if first <= n <= last]
        )
        tracks = {
            track.survivor for row in rows for cell in self._rows.get(row, {}).values() for track in cell
        }
        return [track for track in tracks if track.area.start < end_mm and track.area.end > start_mm]

    def locate(self, inspection: Inspection, pixels: Pixels, top_mm: float, brief: bool) -> float | None:
        """After a gap: how far from `top_mm` this frame lies, if it shows a defect that the last one did."""
        if not (self._last_frame and inspection.findings):
            return None
        frame, views = self._place(inspection, pixels, top_mm)
        # Books that were taken up in mid-gap know only where the last frame ended.
        last = self._last_frame._replace(
            start=min(self._last_frame.start, self._last_frame.end - frame.length)
        )
        tracks = {
            track.survivor: None for row in self._rows.values() for cell in row.values() for track in cell
        }
        return landmarks.shift_mm(views, list(tracks), last, self._pitch_mm / 2, brief)

    def observe(
        self, inspection: Inspection, pixels: Pixels, top_mm: float, approximate: bool, now: datetime
    ) -> None:
        frame, views = self._place(inspection, pixels, top_mm)
        unseen_mm = max(-frame.shared(self._last_frame or frame).length, 0.0)
        rules = Rules(frame, self._pitch_mm / 2, BORDER_PITCHES * self._pitch_mm, unseen_mm)
        nearby = [self._near(view, rules) for view in views]
        paired = _pair(views, nearby, rules)
        seen = dict.fromkeys(paired.values())
        for number, view in enumerate(views):
            track = paired.get(number)
            if track is None:
                if any(_adds_nothing(view, other.survivor, rules) for other in nearby[number]):
                    continue
                track = Track(view, view.area, view.cut_start, view.cut_end, now, now, approximate)
                self._take_picture(track, view, pixels, inspection.heat)
                seen[track] = None
            outgrown = not track.area.holds(view.area, rules.border_mm)
            for other in nearby[number]:
                bridged = outgrown and rules.same_class(view, other)
                if other not in seen and not other.merged_into and (bridged or rules.was_part(other, view)):
                    track = self._merge(track, other)
                    seen[track] = None
            self._update(track, view, rules, pixels, inspection.heat)
            track.last_seen = max(now, track.first_seen)  # the clock may have been set back
        self._changed.update((track, None) for track in self._in_view if track not in seen)  # for last_seen
        self._last_frame, self._in_view = frame, {track.survivor: None for track in seen}

    def recall(self, defects: Sequence[DefectRecord], top_mm: float, end_mm: float) -> list[Track]:
        """Takes up stored defects, on a roll whose last frame lay at `top_mm`, seen up to `end_mm`."""
        self._last_frame = Area(0.0, top_mm, math.inf, end_mm)
        tracks = []
        for defect in defects:
            (left, right), (start, end) = defect.across_mm, defect.along_mm
            area, cut = Area(left, start, right, end), end_mm - end <= BORDER_PITCHES * self._pitch_mm
            answers = defect.gauge_label, defect.net_label, defect.detail
            finding = Finding(defect.label, defect.confidence, (0, 0, 0, 0), None, *answers)
            best = View(finding, area, cut_start=False, cut_end=cut, clarity=int(not cut))
            times = defect.first_seen, defect.last_seen
            versions = defect.recipe, defect.recipe_version, defect.model_version
            track = Track(
                best, area, False, cut, *times, defect.approximate, versions, sent=True, id=defect.id
            )
            self._file(track, area)
            if cut:
                self._in_view[track] = None
            tracks.append(track)
        return tracks

    def adopt(self, tracks: Sequence[Track]) -> None:
        for track in tracks:
            self._file(track, track.area)
            self._changed[track] = None

    def let_go(self) -> None:
        """Later frames cannot be placed against earlier ones, or there will be none."""
        self._changed.update(self._in_view)
        self._rows, self._last_frame, self._in_view = {}, None, {}

    def forget(self, before_mm: float) -> None:
        for row in [row for row in self._rows if (row + 1) * CELL_MM < before_mm]:
            del self._rows[row]

    def take_changes(self) -> tuple[DefectRecord, ...]:
        return records(self.take_tracks())

    def take_tracks(self) -> list[Track]:
        """Those that are new or have changed."""
        tracks, self._changed, self.unsent_bytes = list(self._changed), {}, 0
        return tracks

    def _place(self, inspection: Inspection, pixels: Pixels, top_mm: float) -> tuple[Area, list[View]]:
        rows, columns = pixels.shape
        right_mm, end_mm = self._left_mm + columns * self._mm_per_px, top_mm + rows * self._mm_per_px
        frame = Area(self._left_mm, top_mm, right_mm, end_mm)
        settings = (
            self._mm_per_px,
            BORDER_PITCHES * self._pitch_mm,
            inspection.mesh.warp_skew_deg if inspection.mesh else 0.0,
        )
        return frame, [View.place(finding, frame, *settings, self._optics) for finding in inspection.findings]

    def _near(self, view: View, rules: Rules) -> list[Track]:
        filed = self.near(view.area.grown(2 * rules.border_mm))
        if rules.unseen_mm and not view.clarity:
            filed += self._in_view
        return list(dict.fromkeys(track.survivor for track in filed))

    def _update(self, track: Track, view: View, rules: Rules, pixels: Pixels, heat: Pixels | None) -> None:
        before = track.area
        first_whole = view.clarity and not track.best.clarity and 2 * view.area.length >= track.area.length
        if first_whole and rules.frame.holds(track.area, 0.0):  # cut views may have boxed it wrongly
            track.area, track.cut_start, track.cut_end = view.area, False, False
        track.grow(view)
        if track.is_bettered_by(view):
            self._take_picture(track, view, pixels, heat)
        if track.area != before:
            self._changed[track] = None
        self._file(track, view.area)

    def _file(self, track: Track, area: Area) -> None:
        rows, columns = _cells(area)
        for row in rows:
            for at in columns:
                self._rows.setdefault(row, {}).setdefault(at, {})[track] = None

    def _take_picture(self, track: Track, view: View, pixels: Pixels, heat: Pixels | None) -> None:
        track.best = dataclasses.replace(view, finding=dataclasses.replace(view.finding, mask=None))
        self.unsent_bytes -= track.evidence.size_bytes if track.evidence else 0
        track.evidence = cut_evidence(view.finding, pixels, self._context_px, heat)
        track.versions = self._versions
        self.unsent_bytes += track.evidence.size_bytes
        self._changed[track] = None

    def _merge(self, one: Track, other: Track) -> Track:
        """The id that people may already know survives."""
        kept, gone = sorted((one, other), key=lambda track: (not track.sent, track.first_seen))
        kept.grow(gone)
        gone.merged_into = kept
        self._changed.update({kept: None, gone: None})
        return kept


def _pair(views: list[View], nearby: list[list[Track]], rules: Rules) -> dict[int, Track]:
    """One view to a track, so what one frame shows apart stays apart. A track's own class comes first."""
    offers = [
        (same, rules.likeness(view, track), number, track)
        for number, view in enumerate(views)
        for track in nearby[number]
        if (same := rules.same_class(view, track)) or rules.retyped(view, track)
    ]
    paired: dict[int, Track] = {}
    taken: set[Track] = set()
    for _, _, number, track in sorted(offers, key=lambda offer: offer[:2], reverse=True):
        if number not in paired and track not in taken and not _mistyped(views[number], track, rules):
            paired[number] = track
            taken.add(track)
    return paired


def _mistyped(view: View, track: Track, rules: Rules) -> bool:
    """The view is a cut piece, under another class, of a defect that was seen whole."""
    return view.finding.label != track.label and track.clarity > 0 and rules.is_part(view, track)


def _adds_nothing(view: View, track: Track, rules: Rules) -> bool:
    """For a view that is left over once each track has its own."""
    telling = view.finding.label != track.label and view.area.length > rules.stub_mm
    piece = rules.is_part(view, track) and (track.clarity > 0 or not telling)
    return piece or rules.is_stub(view, track)


def _cells(area: Area) -> tuple[range, range]:
    left, start, right, end = (math.floor(edge / CELL_MM) for edge in area)
    return range(start, end + 1), range(left, right + 1)
