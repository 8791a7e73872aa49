"""What the statistics answer with."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

from models.tolerances import Measure
from service.image_result import Rounded

# Significant digits, since a small area or a sigma of micrometres must not read as 0.
Fine = Annotated[float, PlainSerializer(lambda value: float(f"{value:.7g}"), return_type=float)]
Bucket = Literal["hour", "shift", "day", "week", "roll"]
NoCapability = Literal["uncalibrated", "no_limits", "too_few", "no_variation"]


class ParetoClass(BaseModel):
    label: str = Field(serialization_alias="class", description="The class after review")
    count: int
    share: Rounded = Field(description="0 to 1")
    cumulative_share: Rounded


class Pareto(BaseModel):
    total: int
    items: list[ParetoClass] = Field(description="The commonest first")


class DensityPoint(BaseModel):
    since: datetime
    until: datetime | None = Field(description="Null for the open roll")
    shift: str | None = Field(description="In buckets of a shift")
    roll_id: int | None = Field(description="In buckets of a roll")
    roll_name: str | None
    defects: int
    area_m2: Fine = Field(description="Inspected")
    per_m2: Fine | None = Field(description="Null where nothing was inspected, as are the limits")
    lower_limit: Fine | None
    upper_limit: Fine | None
    out_of_control: bool


class Density(BaseModel):
    bucket: Bucket
    time_zone: str
    defects: int
    area_m2: Fine
    per_m2: Fine | None = Field(description="Over all the points: the u chart's centre line")
    points: list[DensityPoint] = Field(description="Oldest first")


class Lane(BaseModel):
    across_from_mm: Rounded
    across_to_mm: Rounded
    defects: int = Field(description="That touch it")
    seen: bool = Field(description="False if none of it was inspected, so that 0 defects means nothing")
    seen_share: Rounded = Field(description="Its inspected area, over its width times the inspected length")
    area_m2: Fine
    per_m2: Fine | None


class Lanes(BaseModel):
    lane_mm: Rounded
    defects: int = Field(description="Each counted once")
    lanes: list[Lane]


class Product(BaseModel):
    """What one set of charts is about."""

    recipe: str
    recipe_version: str
    mm_per_px: float
    calibrated: bool
    stretches: int
    since: datetime
    until: datetime


class Subgroup(BaseModel):
    since: datetime
    until: datetime
    roll_id: int = Field(description="Of its first stretch")
    along_mm: Rounded = Field(description="Where that stretch starts")


class Specification(BaseModel):
    nominal_mm: Fine
    low_mm: Fine
    high_mm: Fine
    derived: bool = Field(description="From the pitch and wire limits: the recipe has no aperture_pct")


class Capability(BaseModel):
    """Of the stretches' means, not of single apertures."""

    cp: Rounded
    cpk: Rounded
    pp: Rounded
    ppk: Rounded


class Chart(BaseModel):
    measure: Measure
    values_mm: list[Fine] = Field(description="The mean of each of `subgroups`")
    centre_mm: Fine
    lower_limit_mm: Fine | None = Field(description="Null with too few points")
    upper_limit_mm: Fine | None
    out_of_control: list[int] = Field(description="Indexes into `values_mm`")
    specification: Specification | None
    out_of_specification: int | None = Field(
        description="How many of the answer's `stretches`, which may be fewer than are charted"
    )
    mean_mm: Fine = Field(description="Of those stretches, as are the next five")
    min_mm: Fine
    max_mm: Fine
    sigma_within_mm: Fine | None
    sigma_overall_mm: Fine | None
    capability: Capability | None
    no_capability: NoCapability | None = Field(description="Why `capability` is null")


class Control(BaseModel):
    method: Literal["individuals_moving_range"] = "individuals_moving_range"
    products: list[Product] = Field(description="All that the filters match, the latest first")
    product: Product | None = Field(description="The one charted: the latest, or that of `recipe_version`")
    unattributed: int = Field(description="Stretches left out because they were stored with no recipe")
    charted: int = Field(default=0, description="Stretches that the points were made from")
    stretches: int = Field(default=0, description="Those in the other figures: the latest, up to the limit")
    figures_since: datetime | None = Field(
        default=None,
        description="Where those begin, if earlier ones are left out of the figures",
    )
    subgroup_size: int = Field(default=0, description="Stretches in each point; past the limit, the least")
    subgroups: list[Subgroup] = Field(default=[], description="Oldest first")
    charts: list[Chart] = []
