"""[position]: how a frame is placed along the roll."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models.toml_file import Section
from service.settings.sources import Rate

SAFE_PITCHES = 0.4  # the longest step that image motion measures; at 0.5 forward and backward look alike
MM_PER_S = 1000 / 60  # in one m/min


class Counted(Section):
    check: bool = Field(True, strict=True, repr=False)  # the repr is part of a replayed folder's stored key


class Trigger(Counted):
    kind: Literal["trigger"]
    mm_per_frame: float = Field(ge=0.001, le=100_000, strict=True)


class Speed(Counted):
    kind: Literal["speed"]
    m_per_min: Rate


class Image(Section):
    kind: Literal["image"]
    max_m_per_min: Rate = 0.5


class PlcPosition(Section):
    stale_s: float = Field(0.5, ge=0.05, le=10, strict=True)  # an older value places no frame
    max_m_per_min: Rate = 10  # anything faster is a fault of the PLC's


class PlcSpeed(PlcPosition):
    kind: Literal["plc_speed"]


class PlcEncoder(PlcPosition):
    kind: Literal["plc_encoder"]
    mm_per_count: float = Field(ge=-1000, le=1000, strict=True)  # negative if it counts down as mesh is wound
    bits: int = Field(32, ge=8, le=32, strict=True)  # where the count wraps

    @model_validator(mode="after")
    def _check(self) -> Self:
        half_mm = abs(self.mm_per_count) * 2 ** (self.bits - 1)
        if half_mm <= 2 * self.stale_s * self.max_m_per_min * MM_PER_S:
            raise ValueError(
                f"half the count's range is {half_mm:g} mm, so a wrap could look like a reverse; "
                "check mm_per_count, raise bits, or lower stale_s or max_m_per_min"
            )
        return self
