"""The grade and the cut plan, as the API gives them. Frozen reports hold them: add fields with defaults."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.image_result import Rounded

Outcome = Literal["pass", "fail", "withheld"]
ReasonCode = Literal[
    "within_limit",  # grade, value, limit
    "over_limit",  # grade (the lowest), value, limit
    "failing_class",  # class, count
    "failing_size",  # count, size_mm (the largest), limit_mm
    "uninspected",  # length_mm, allowed_mm
    "unknown_gap",  # count
    "nothing_inspected",
    "other_recipe",  # recipe: it also ran, and its rules give no pass
    "default_rules",  # the recipe has no [grade]
    "no_recipe",  # none is on record for some of the roll, so the default rules apply
    "roll_open",
    "not_arrived",  # at the plant: its station has yet to forward some of its records
    "narrow",  # several cameras saw both edges, and less mesh between them than `width_mm`
]


class Shape(BaseModel):
    model_config = ConfigDict(
        serialize_by_alias=True, validate_by_name=True, json_schema_serialization_defaults_required=True
    )


class Place(Shape):
    along_mm: Rounded = Field(description="As in the roll's books and on its map")
    from_start_mm: Rounded = Field(description="From the end that was wound first, at the core")
    from_end_mm: Rounded = Field(description="From the outer end, which the customer unwinds first")
    counter_mm: Rounded = Field(description="The station's position while this place is under the cutter")


class Reason(Shape):
    code: ReasonCode
    values: dict[str, str | int | float] = {}


class GradeLimit(Shape):
    name: str
    limit: float = Field(description="The highest `value` that earns it")


class SizePoints(Shape):
    from_mm: float
    points: float


class Rules(Shape):
    recipe: str | None = Field(description="Whose rules these are; null with no recipe on record")
    recipe_number: int | None
    default: bool = Field(description="No `[grade]` was given: any defect fails the roll")
    method: Literal["density", "points"] = Field(description="Defects per 10 m², or points per 100 m")
    grades: list[GradeLimit] = Field(description="Best first")
    points: list[SizePoints]
    section_mm: float = Field(description="A running defect counts again for each such length begun")
    fail_classes: list[str]
    fail_size_mm: float | None
    max_uninspected_mm: float


class Grade(Shape):
    roll_id: int
    outcome: Outcome = Field(description="`withheld`: nothing fails the roll, but it cannot be vouched for")
    name: str | None = Field(description="The grade that it earned; null unless the outcome is `pass`")
    provisional: bool = Field(description="The roll is still open")
    value: Rounded | None = Field(description="In the unit of `rules.method`; null with nothing inspected")
    total: Rounded = Field(description="The counts or points behind `value`")
    defects: int = Field(description="Those that count: not rejected, and not on a leader")
    reasons: list[Reason] = Field(description="What decided it first, then notes")
    rules: Rules
    length_mm: Rounded = Field(description="Without a marked leader, like the figures below")
    inspected_mm: Rounded
    uninspected_mm: Rounded
    uninspected_by_camera_mm: dict[str, Rounded] = Field(default={}, description="Where there are several")
    inspected_m2: Rounded = Field(description="With what some cameras saw of uninspected stretches")
    seen_width_mm: Rounded = Field(description="The grade vouches for this strip only")
    width_mm: float | None = Field(description="The roll's full width, as the operator gave it")


class CutSettings(Shape):
    min_piece_mm: int
    max_piece_mm: int | None
    margin_mm: float = Field(description="Kept clear on both sides of all that is bad")
    trim_mm: float = Field(description="Taken off both ends of the roll")
    tolerate_classes: list[str]
    tolerate_size_mm: float = Field(description="Defects up to this size may stay in a piece")
    measured_from: Literal["start", "end", "either"] = Field(description="The end that the margins allow for")
    uncertainty_pct: float = Field(description="Of the distance from that end; added to the margin")
    gap_uncertainty_mm: float = Field(description="Added past each gap of unknown length, with its estimate")


class Piece(Shape):
    number: int
    start: Place
    end: Place
    length_mm: int
    tolerated: int = Field(description="Defects that stay in it")


class Cut(Shape):
    place: Place
    before: int | None = Field(description="The number of the piece that ends here; null is waste")
    after: int | None = Field(description="That of the piece that starts here")
    uncertainty_mm: Rounded = Field(description="How far off a place may be here; the margins include it")


class CutPlan(Shape):
    roll_id: int
    provisional: bool = Field(description="The roll is still open, so its far end moves")
    settings: CutSettings
    camera_to_cutter_mm: float
    approximate: bool = Field(description="The roll has a gap whose length or place is an estimate")
    length_mm: Rounded
    good_mm: int
    waste_mm: Rounded
    yield_pct: Rounded
    seen_width_mm: Rounded = Field(description="Pieces are good within this strip; the rest was not seen")
    piece_count: int = Field(description="More than `pieces` lists, if that was cut short")
    pieces: list[Piece]
    cuts: list[Cut]
