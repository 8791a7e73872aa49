"""The filters that the defect list and the spreadsheet share."""

from typing import Self, cast

from fastapi import HTTPException
from pydantic import Field, model_validator
from sqlalchemy import Connection

from models.findings import ANOMALY, MESH_CLASSES
from service.api.inputs import Moment, Name, Serial, Strict
from service.api.rolls import find_roll
from service.store import defects

CLASSES = (*MESH_CLASSES, ANOMALY)
RANGES = (("since", "until"), ("along_from_mm", "along_to_mm"), ("across_from_mm", "across_to_mm"))


class DefectFilters(Strict):
    roll_id: Serial | None = None
    label: Name | None = Field(None, alias="class", description=f"{', '.join(CLASSES)}, or the plant's own")
    since: Moment | None = Field(None, description="First seen at or after; with no zone, the station's time")
    until: Moment | None = Field(None, description="First seen before")
    along_from_mm: float | None = Field(None, description="Some part lies at or past this")
    along_to_mm: float | None = Field(None, description="Some part lies at or before this")
    across_from_mm: float | None = None
    across_to_mm: float | None = None

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for start, end in RANGES:
            low, high = getattr(self, start), getattr(self, end)
            if low is not None and high is not None and low > high:
                raise ValueError(f"{start} lies after {end}")
        return self

    def checked(self, connection: Connection) -> defects.Filters:
        """A roll or class that does not exist is an error: an empty list would read as good mesh."""
        if self.roll_id is not None:
            find_roll(connection, self.roll_id)
        if self.label not in (None, *CLASSES) and not defects.has_class(connection, str(self.label)):
            raise HTTPException(
                422, f"class: no defect has the class {self.label!r}; mesh has {', '.join(CLASSES)}"
            )
        given = self.model_dump(include=set(DefectFilters.model_fields), exclude_none=True)
        return cast(defects.Filters, given)
