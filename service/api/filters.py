"""The filters that the defect list, the exports and the statistics share."""

from datetime import UTC, datetime
from typing import Annotated, Self, cast

from fastapi import HTTPException
from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, Connection, func, select

from models.findings import ANOMALY, MESH_CLASSES
from service import plant_time
from service.api.inputs import Moment, Name, Serial, Strict
from service.api.names import station_id, unknown
from service.api.rolls import find_roll
from service.settings.plant import Plant
from service.store import defects, tables
from service.store.matching import PLACES
from service.store.recipes import recipes

CLASSES = (*MESH_CLASSES, ANOMALY)
FAR_MM = 1e15
RANGES = (
    ("since", "until"),
    ("min_size_mm", "max_size_mm"),
    ("along_from_mm", "along_to_mm"),
    ("across_from_mm", "across_to_mm"),
)

Size = Annotated[float, Field(ge=0)]


class Ranges(Strict):
    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for start, end in RANGES:
            low, high = getattr(self, start, None), getattr(self, end, None)
            if low is not None and high is not None and low > high:
                raise ValueError(f"{start} lies after {end}")
        return self


class DefectFilters(Ranges):
    station: Name | None = Field(None, description="In a plant's database, a station's name")
    roll_id: Serial | None = None
    label: Name | None = Field(
        None, alias="class", description=f"The machine's finding: {', '.join(CLASSES)}, or the plant's own"
    )
    final_class: Name | None = Field(None, description="The class after review")
    since: Moment | None = Field(None, description="First seen at or after; with no zone, the plant's time")
    until: Moment | None = Field(None, description="First seen before")
    shift: Name | None = Field(None, description="First seen in this shift of the plant's, on any day")
    recipe: Name | None = Field(None, description="The recipe's name")
    lot: Name | None = None
    order: Name | None = None
    min_size_mm: Size | None = Field(None, description="Its longer side is at least this")
    max_size_mm: Size | None = Field(None, description="Its longer side is at most this")
    review: defects.ReviewState | None = Field(
        None, description="`disputed`: those of the unreviewed on which gauge and classifier disagree"
    )
    along_from_mm: float | None = Field(None, description="Some part lies at or past this")
    along_to_mm: float | None = Field(None, description="Some part lies at or before this")
    across_from_mm: float | None = None
    across_to_mm: float | None = None

    def checked(self, connection: Connection, plant: Plant) -> defects.Filters:
        """A name that nothing bears is an error: an empty list would read as good mesh."""
        if self.roll_id is not None:
            find_roll(connection, self.roll_id)
        self._check_names(connection)
        given = self.model_dump(include=set(DefectFilters.model_fields), exclude_none=True)
        for name in given.keys() & PLACES:  # PostgreSQL refuses a product that underflows or overflows
            given[name] = min(max(round(given[name], 9), -FAR_MM), FAR_MM)
        if self.station is not None:
            given["station_id"] = station_id(connection, given.pop("station"))
        if self.shift is not None:
            if self.shift not in plant.shifts:
                known = ", ".join(plant.shifts)
                raise HTTPException(422, f"shift: there is no shift {self.shift!r}; the plant has {known}")
            given["shift"] = plant_time.shift_hours(self.shift, plant.zone, plant.shifts, _years(connection))
        return cast(defects.Filters, given)

    def _check_names(self, connection: Connection) -> None:
        def borne(column: ColumnElement[str], name: str) -> bool:
            # Asked whether one exists, PostgreSQL would expect to meet a common name soon in the table.
            return connection.scalar(select(func.min(column)).where(column >= name)) == name

        label, recipe = tables.defects.c["label", "recipe"]
        own = self.label if self.label not in CLASSES else None
        if own and not borne(label, own) and borne(defects.FINAL_LABEL, own):
            raise HTTPException(422, f"class: only reviews give the class {own!r}; use final_class")
        for field, name in (("class", self.label), ("final_class", self.final_class)):
            if name not in (None, *CLASSES) and name not in (known := defects.classes(connection)):
                problem = f"{field}: no defect has the class {name!r}; mesh has {', '.join(CLASSES)}"
                raise unknown(problem, str(name), known)
        if self.recipe is not None and not (borne(recipe, self.recipe) or borne(recipes.c.name, self.recipe)):
            known = [*defects.distinct(connection, recipe), *connection.scalars(select(recipes.c.name))]
            raise unknown(f"recipe: no recipe has the name {self.recipe!r}", self.recipe, known)
        for field, name in (("lot", self.lot), ("order", self.order)):
            if name is not None and not borne(column := tables.rolls.c[field], name):
                latest = select(column).where(column.is_not(None)).order_by(tables.rolls.c.id.desc())
                known = list(connection.scalars(latest.limit(200)))
                raise unknown(f"{field}: no roll has the {field} {name!r}", name, known)


def _years(connection: Connection) -> range:
    """Those that have records, and the next, into which an export may run on."""
    seen, now = tables.defects.c.first_seen, datetime.now(UTC)
    ends = (func.min(seen), func.max(seen), func.min(tables.rolls.c.opened))
    years = [now.year, *((connection.scalar(select(end)) or now).year for end in ends)]
    return range(min(years), max(years) + 2)
