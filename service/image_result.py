"""One image's result as JSON, the same from the command line and from the API."""

from dataclasses import asdict, replace
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from models.findings import Box, Inspection, MeshMeasurement, Verdict

DECIMALS = 4
_SCALE = 10.0**DECIMALS


def rounded(value: float) -> float:
    """Just what `round` gives. That goes through decimal digits, which only a value near a tie needs."""
    scaled = value * _SCALE
    whole = (scaled + 0.5) // 1.0
    if whole and -1e12 < whole < 1e12 and -0.49 < scaled - whole < 0.49:
        return whole / _SCALE
    return round(value, DECIMALS)


def _round_mesh(mesh: MeshMeasurement) -> MeshMeasurement:
    figures = {name: value for name, value in asdict(mesh).items() if name.endswith(("_mm", "_deg"))}
    return replace(mesh, **{name: round(value, DECIMALS) for name, value in figures.items()})


Rounded = Annotated[float, PlainSerializer(rounded, return_type=float)]
RoundedMesh = Annotated[MeshMeasurement, PlainSerializer(_round_mesh)]


class ImageDefect(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    label: str = Field(serialization_alias="class")
    confidence: Rounded
    box_px: Box = Field(description="x0, y0, x1, y1 in the upright image; the far edges are exclusive")
    gauge_label: str | None
    net_label: str | None
    needs_review: bool = Field(description="The gauge and the classifier disagree")
    detail: str | None = Field(description="The measurement that was out of tolerance")


class ImageResult(BaseModel):
    source: str
    verdict: Verdict
    reason: str | None = Field(description="Why the image is uninspectable")
    score: Rounded = Field(description="Grows with how abnormal the image is; 1 is the limit")
    anomaly_score: Rounded | None = Field(
        description="The anomaly stage's own score; null where it did not run"
    )
    elapsed_ms: Rounded = Field(description="Leaves out decoding")
    mesh: RoundedMesh | None
    seen_px: tuple[int, int] = Field(
        description="The x range that the verdict is about: no belt, no selvedge"
    )
    defects: list[ImageDefect]

    @classmethod
    def of(cls, source: str, inspection: Inspection) -> Self:
        return cls(
            source=source,
            verdict=inspection.verdict,
            reason=inspection.reason,
            score=inspection.score,
            anomaly_score=inspection.anomaly_score,
            elapsed_ms=inspection.elapsed_ms,
            mesh=inspection.mesh,
            seen_px=(round(inspection.seen_px[0]), round(inspection.seen_px[1])),
            defects=[ImageDefect.model_validate(finding) for finding in inspection.findings],
        )
