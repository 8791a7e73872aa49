"""All that a roll's report shows.

A released one is stored as this JSON and must open in every later release: add fields with defaults, and for
any other change raise `format` and go on reading the old one.
"""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from models.tolerances import Measure
from service.grading.shapes import CutPlan, Grade, Place, Shape
from service.image_result import Rounded

Class = Annotated[str, Field(serialization_alias="class", validation_alias=AliasChoices("class", "label"))]


class ReportPlant(Shape):
    name: str | None
    line: str | None
    time_zone: str = Field(description="Show the report's times in it")
    camera_to_cutter_mm: float
    station: str | None = Field(default=None, description="Its name, in a report that the plant made")


class ReportRoll(Shape):
    id: int
    name: str | None
    order: str | None
    lot: str | None
    width_mm: float | None
    opened: datetime
    closed: datetime | None
    station_roll_id: int | None = Field(default=None, description="At the plant: its id at its station")


class Gap(Shape):
    start: Place
    end: Place
    length_mm: Rounded
    reason: str = Field(description="A stretch's reason, or `before_camera`")
    length_known: bool
    cameras: list[str] = Field(default=[], description="Those that missed it, where there are several")


class Coverage(Shape):
    length_mm: Rounded = Field(description="The sum of the next three")
    inspected_mm: Rounded
    uninspected_mm: Rounded
    leader_mm: Rounded
    length_known: bool
    inspected_m2: Rounded
    seen_from_mm: Rounded | None = Field(description="Across, from the left side of the view")
    seen_to_mm: Rounded | None
    seen_width_mm: Rounded
    edge: Literal["left", "right"] | None = Field(description="The mesh's edge that was in view, if any")
    uninspected_by_reason_mm: dict[str, Rounded]
    gap_count: int = Field(description="More than `gaps` lists, if only the longest are")
    gaps: list[Gap]


class ClassCount(Shape):
    label: Class
    count: int


class Measurement(Shape):
    quantity: Measure
    recipe: str | None = Field(description="A roll that ran under several has a row for each")
    mean: Rounded
    min: Rounded = Field(description="Of the means over stretches of up to 100 mm")
    max: Rounded
    nominal: Rounded | None
    low: Rounded | None
    high: Rounded | None
    within: bool | None = Field(description="`min` and `max` both are; null with no limits on record")
    derived: bool = Field(description="The limits follow from those of pitch and wire")


class MapBox(Shape):
    label: Class
    from_start_mm: tuple[Rounded, Rounded]
    across_mm: tuple[Rounded, Rounded]
    count: int = Field(description="On a crowded roll, neighbours of one class share a box")


class MapLane(Shape):
    from_start_mm: tuple[Rounded, Rounded]
    across_mm: tuple[Rounded, Rounded]


class ReportMap(Shape):
    """Along, it runs from 0 to `coverage.length_mm`. It leaves out no defect and no gap."""

    across_mm: tuple[Rounded, Rounded]
    defects: list[MapBox]
    uninspected: list[tuple[Rounded, Rounded]] = Field(description="From the roll's start")
    partly_seen: list[MapLane] = Field(default=[], description="What some cameras saw there, unless crowded")


class ReportDefect(Shape):
    number: int = Field(description="In order along the roll")
    id: str
    label: Class = Field(description="After review")
    found_as: str = Field(description="The machine's class")
    review: Literal["unreviewed", "confirmed", "relabelled"]
    place: Place = Field(description="Its centre")
    across_mm: Rounded = Field(description="Its centre, from the left side of the view")
    from_edge_mm: Rounded | None = Field(description="From `coverage.edge`; null where that was not in view")
    length_mm: Rounded
    width_mm: Rounded
    score: Rounded = Field(description="What it adds to `grade.total`")
    approximate: bool


class ReportMark(Shape):
    kind: Literal["leader", "splice"]
    start: Place
    end: Place


class ReportRecipe(Shape):
    name: str | None = Field(description="Null if it is not on record")
    number: int | None
    version: str | None
    inspected_mm: Rounded


class Release(Shape):
    number: int = Field(description="Counts all of the station's reports, with no gaps")
    revision: int = Field(description="Counts this roll's, from 1")
    supersedes: int | None = Field(description="The number of this roll's report before it")
    by: str
    at: datetime


class Report(Shape):
    format: Literal[1] = 1
    provisional: bool = Field(description="It is not released, and may change")
    release: Release | None
    outdates: int | None = Field(description="If provisional: the released report that no longer holds")
    on_hold: bool
    made: datetime
    wiresight: str = Field(description="The version that made it")
    plant: ReportPlant
    roll: ReportRoll
    grade: Grade
    coverage: Coverage
    classes: list[ClassCount] = Field(description="Of the defects that count, most frequent first")
    rejected: int = Field(description="Findings that a review rejected; they appear nowhere else")
    unreviewed: int
    calibrated: bool = Field(description="All of the roll was measured at the station's calibrated scale")
    calibration_date: date | None
    measurements: list[Measurement]
    map: ReportMap
    defects: list[ReportDefect] = Field(
        description="Along the roll; the worst, if fewer than `grade.defects`"
    )
    pictures: list[str] = Field(description="Ids of the listed defects that are pictured, worst first")
    cut_plan: CutPlan
    marks: list[ReportMark]
    recipes: list[ReportRecipe]
    model_versions: list[str]
