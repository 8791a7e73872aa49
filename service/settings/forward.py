"""The station's [forward] section."""

import re
import unicodedata
from typing import ClassVar

from pydantic import Field, field_validator

from service.settings.database import DatabaseSettings

NAME = re.compile(r"\w([\w .-]*[\w.])?")


class Forward(DatabaseSettings):
    section: ClassVar[str] = "forward"

    name: str = Field(max_length=60)  # the station's, at the plant
    take_over: str | None = Field(None, max_length=60)  # the code from the plant's refusal; it works once

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if not NAME.fullmatch(name := unicodedata.normalize("NFC", name)):
            raise ValueError('use letters and digits, with "-", "_", "." or spaces between them: "line-3"')
        return name
