"""A defect as the record has it: the parts that each camera has tracked, and the best of their pictures."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Self

from service.records import Evidence
from service.roll.matching import LARGER_VIEW, Track
from service.roll.seams import SLIVER_MM, Seam
from service.roll.views import Area


@dataclass(eq=False, slots=True)
class Part:
    lane: int
    track: Track
    whole: "Whole"
    partners: list["Part"] = field(default_factory=list)  # in other lanes

    def pair(self, other: "Part") -> None:
        if other not in self.partners:
            self.partners.append(other)
            other.partners.append(self)

    def has_room(self, new: "Part", seam: Seam) -> bool:
        """What one camera shows apart stays apart, unless this one's view holds both."""
        rivals = (one.track.survivor for one in self.partners if one.lane == new.lane)
        return all(rival is new.track or seam.holds_both(self.track, rival, new.track) for rival in rivals)


@dataclass(eq=False, slots=True)
class Whole(Track):
    parts: list[Part] = field(default_factory=list)
    shown: Track | None = None  # the part that gives `best`
    side_cut: bool = False  # a view's side cuts `best`
    picture: Evidence | None = None  # of `best`, sent or not, for as long as a camera may see the defect
    stored: Area | None = None  # from before a restart

    @classmethod
    def of(cls, track: Track) -> Self:
        place = track.best, track.area, track.cut_start, track.cut_end
        return cls(*place, track.first_seen, track.last_seen, track.approximate, track.versions)

    @property
    def clarity(self) -> int:
        if self.side_cut and self.best.area.width < SLIVER_MM:
            return 0
        return self.shown.clarity if self.shown else self.best.clarity

    def is_outdone_by(self, track: Track, side_cut: bool) -> bool:
        """Clear of all borders first, then no sliver, then as within one camera."""
        offered, held = _rank(track, side_cut), _rank(self.shown or self, self.side_cut)
        return offered > held or (
            offered == held and track.best.area.size > LARGER_VIEW * self.best.area.size
        )

    def show(self, track: Track, camera: str | None, side_cut: bool, picture: Evidence) -> None:
        self.shown, self.best, self.versions = track, track.best, track.versions
        self.camera, self.side_cut = camera, side_cut
        self.evidence = self.picture = picture

    def absorb(self, gone: "Whole") -> None:
        for part in gone.parts:
            part.whole = self
        self.parts += gone.parts
        self.stored = gone.stored.joined(self.stored or gone.stored) if gone.stored else self.stored
        gone.merged_into, gone.parts = self, []
        self.gather()

    def gather(self) -> None:
        tracks = [part.track.survivor for part in self.parts]
        self.area = reduce(Area.joined, (track.area for track in tracks), self.stored or tracks[0].area)
        self.last_seen = max(self.last_seen, *(track.last_seen for track in tracks))


def _rank(track: Track, side_cut: bool) -> tuple[bool, bool, int, bool]:
    telling = not side_cut or track.best.area.width >= SLIVER_MM
    return (
        bool(track.clarity) and not side_cut,
        telling,
        track.clarity,
        track.best.finding.net_label is not None,
    )
