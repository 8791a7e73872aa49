"""What the inspection process and the supervisor tell each other."""

from dataclasses import dataclass, field

from models.findings import MeshMeasurement, Verdict
from models.recipe import Recipe
from service.alarms import Condition
from service.line.tally import Tally
from service.line.wide.placing import Placing
from service.line.wide.trace import Point
from service.records import Entry
from service.roll.bookmark import Bookmark
from service.roll.position import Odometer
from service.status import TaughtDrift


@dataclass(frozen=True, slots=True)
class Count:
    """Where the counting of frames stood. With it, a new process knows how far the mesh has moved since."""

    index: int
    odometer: Odometer

    @property
    def indices(self) -> tuple[int]:
        return (self.index,)


@dataclass(frozen=True, slots=True)
class Counts:
    """The same for several cameras."""

    indices: tuple[int | None, ...]
    placing: Placing
    head: Point | None  # where the books stand


@dataclass(frozen=True, slots=True)
class Glimpse:
    """One camera's latest picture."""

    trouble: str | None = None  # why it vouches for nothing
    verdict: Verdict | None = None
    mesh: MeshMeasurement | None = None
    drift: TaughtDrift | None = None
    outside: bool = False  # it looks past the roll's edge


@dataclass(frozen=True, slots=True)
class Handover:
    """What an inspection process starts from."""

    bookmark: Bookmark
    count: Count | Counts | None = None
    tally: Tally = field(default_factory=Tally)


@dataclass(frozen=True, slots=True)
class Report:
    entries: list[Entry]
    handover: Handover
    moved_s: float | None  # time.monotonic() when the mesh last moved
    glimpses: list[Glimpse]
    conditions: tuple[Condition, ...]
    provider: str
    warnings: tuple[str, ...]
    model_version: str
    slowest_s: float  # the longest that a recent frame's inspection has taken
    answer: Recipe | str | None  # to a change of recipe: the one now in use, or why it was refused
