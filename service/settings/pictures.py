"""The plant's [storage] section: how long its database keeps pictures."""

from typing import Self

from pydantic import Field, model_validator

from models.toml_file import Section

MOST_DAYS = 36_500


class PictureKeeping(Section):
    """With no key, every picture stays. Those of a roll on hold always do, and are not counted."""

    keep_pictures_days: int | None = Field(None, ge=1, le=MOST_DAYS, strict=True)  # of the unreviewed
    keep_reviewed_days: int | None = Field(None, ge=1, le=MOST_DAYS, strict=True)
    max_pictures_gb: float | None = Field(None, gt=0, le=1e6, strict=True)

    @model_validator(mode="after")
    def _reviewed_go_last(self) -> Self:
        if self.keep_reviewed_days and self.keep_reviewed_days < (self.keep_pictures_days or MOST_DAYS + 1):
            raise ValueError("reviewed pictures go last; set keep_pictures_days to as many days or fewer")
        return self
