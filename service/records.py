"""What tracking hands to the recorder: a roll's books, in roll coordinates."""

from dataclasses import dataclass
from datetime import datetime

from models.findings import MeshMeasurement, Pixels
from service.heat import HeatCut

Span = tuple[float, float]  # from, to, in millimetres
REWIND_MM = 100_000.0  # how far back mesh is known again; it bounds memory on a roll that is never closed


@dataclass(frozen=True, slots=True)
class Evidence:
    picture: Pixels  # the defect and some mesh around it
    mask: Pixels  # the picture's size; 0 or 255
    heat: HeatCut | None = None  # an anomaly's

    @property
    def size_bytes(self) -> int:
        return self.picture.nbytes + self.mask.nbytes + (self.heat.cells.nbytes if self.heat else 0)


@dataclass(frozen=True, slots=True)
class DefectRecord:
    """The whole current state of one physical defect; it replaces the last one with this id."""

    id: str  # permanent, and unique across stations
    label: str
    confidence: float
    along_mm: Span
    across_mm: Span
    first_seen: datetime
    last_seen: datetime
    gauge_label: str | None
    net_label: str | None
    needs_review: bool
    detail: str | None
    approximate: bool  # it lies past a gap of unknown length
    recipe: str
    recipe_version: str
    model_version: str
    evidence: Evidence | None = None  # None keeps the stored picture
    merged_into: str | None = None
    camera: str | None = None  # whose picture it shows, where there are several


@dataclass(frozen=True, slots=True)
class Setup:
    """What the line ran with. Each field is a column of the stretches."""

    recipe: str
    recipe_version: str
    model_version: str
    mm_per_px: float
    calibrated: bool  # the scale was measured, or is the simulator's


@dataclass(frozen=True, slots=True)
class Lane:
    """One camera's part of a stretch."""

    camera: str
    across_mm: Span  # what it vouches for; where it saw nothing, what it should have seen
    reason: str | None = None  # why it is uninspected; None where it was inspected
    view_mm: Span | None = None  # the camera's whole view, where it inspected
    mm_per_px: float | None = None
    warp_pitch_mm: float | None = None
    weft_pitch_mm: float | None = None


@dataclass(frozen=True, slots=True)
class Stretch:
    """A length of roll that was inspected, or was not. A roll's stretches tile it with no overlap."""

    id: str
    along_mm: Span
    started: datetime
    ended: datetime
    reason: str | None = None  # why it is uninspected; None where it was inspected
    across_mm: Span | None = None  # the width vouched for, where it was inspected
    length_known: bool = True  # False: `along_mm` is an estimate
    frames: int = 0
    mesh: MeshMeasurement | None = None  # the mean over those frames
    setup: Setup | None = None  # None from before it was recorded, and on a gap that no frame booked
    lanes: tuple[Lane, ...] | None = None  # left to right; None with one camera, and where none was counting


@dataclass(frozen=True, slots=True)
class Reference:
    """A frame that passed: one for each metre of a roll. A restart may send a metre's a second time."""

    metre: int  # `along_mm` // 1000
    along_mm: float  # its top edge
    taken: datetime
    picture: Pixels
    camera: str | None = None


@dataclass(frozen=True, slots=True)
class Replayed:
    """How much of which folder is in a roll's books."""

    key: str  # stands for the files, and the settings that placed and judged them
    frames: int = 0


@dataclass(frozen=True, slots=True)
class Entry:
    """Changes to one roll that commit together, so that coverage is never stored without its findings."""

    roll_id: int
    position_mm: float  # where the top edge of the latest frame lies
    approximate: bool
    defects: tuple[DefectRecord, ...] = ()  # new or changed
    stretches: tuple[Stretch, ...] = ()  # new or changed
    removed_stretches: tuple[str, ...] = ()  # ids; a later look covered them
    replayed: Replayed | None = None
    mm_per_s: float = 0.0  # the line's recent speed, for estimating a gap
    references: tuple[Reference, ...] = ()


@dataclass(frozen=True, slots=True)
class RollDetails:
    """What an operator says about a roll. One that opens by itself has none of it."""

    name: str | None = None
    order: str | None = None
    lot: str | None = None
    width_mm: float | None = None


@dataclass(frozen=True, slots=True)
class OpenRoll:
    """The open roll's books as last committed, back to `REWIND_MM`: what a restart goes on from."""

    id: int
    position_mm: float
    approximate: bool
    mm_per_s: float
    updated: datetime  # the last commit; the opening, if there was none
    defects: tuple[DefectRecord, ...]  # without evidence; merged ones are left out
    stretches: tuple[Stretch, ...]  # in order along the roll; empty if it has seen no frame
    replayed: Replayed | None
