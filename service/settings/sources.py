"""[source] and [calibration] in station.toml: where one camera's pictures come from, and their scale."""

import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from acquisition.camera.settings import CameraSettings
from models.calibration.optics import LIGHT_TERMS, Optics
from models.recipe import Positive
from models.toml_file import RelativePath, Section

Rate = Annotated[float, Field(ge=0.001, le=1000, strict=True)]
Side = Annotated[int, Field(ge=64, le=8192, strict=True)]
Weight = Annotated[float, Field(ge=-20, le=20, strict=True)]
Offset = Annotated[float, Field(ge=-20_000, le=20_000, strict=True)]
MeshMoves = Literal["up", "down", "left", "right"]


class Folder(Section):
    kind: Literal["folder"]
    path: RelativePath
    fps: Rate = 20


class Camera(CameraSettings):
    kind: Literal["genicam"]

    @field_validator("cti")
    @classmethod
    def _beside_file(cls, cti: str, info: ValidationInfo) -> str:
        """A bare name that is not beside the file is left for GENICAM_GENTL64_PATH."""
        path = (info.context or {}).get("folder", Path()) / Path(cti).expanduser()
        return str(path) if Path(cti).name != cti or path.is_file() else cti


class Simulator(Section):
    kind: Literal["simulator"]
    fps: Rate = 5
    m_per_min: float | None = Field(None, ge=-1000, le=1000, strict=True)
    defects_per_m: float = Field(4, ge=0, strict=True)
    anomalies_per_m: float = Field(0, ge=0, strict=True)
    light: Literal["front", "back"] = "front"
    size_px: tuple[Side, Side] = (2048, 1088)
    seed: int = Field(0, strict=True)
    frames: int | None = Field(None, ge=1, strict=True)
    loop_mm: Positive | None = None
    edges_mm: tuple[Offset, Offset] | None = None  # the roll's; without them it is wider than the views


class Calibration(Section):
    mm_per_px: Positive
    date: datetime.date = Field(strict=True)
    # The rest is of pictures as the camera takes them, so that `mesh_moves` may change.
    size_px: tuple[Side, Side] | None = None
    distortion_pct: float | None = Field(None, ge=-10, le=10, strict=True)
    light: tuple[Weight, ...] | None = Field(None, min_length=LIGHT_TERMS, max_length=LIGHT_TERMS)

    @property
    def optics(self) -> Optics:
        return Optics(self.size_px, self.distortion_pct, self.light or ())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size_px is None and (self.distortion_pct is not None or self.light):
            raise ValueError("distortion_pct and light need size_px; `wiresight calibrate` writes all three")
        return self
