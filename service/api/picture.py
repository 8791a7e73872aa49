"""The live picture. One frame is fetched and encoded for all viewers, and none while nobody looks."""

import asyncio
import math
import time
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import uuid4

import cv2
import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from models.findings import Pixels, Verdict
from models.toml_file import ConfigError
from service.api.defects import Jpeg
from service.api.inputs import Name, Strict
from service.heat import tint
from service.image_result import ImageDefect, Rounded
from service.live import Line, Still
from service.station import Station

FRESH_S = 0.3
MAX_SIDE_PX = 1280
QUALITY = 75
UNCACHED = {"cache-control": "no-store"}

router = APIRouter(tags=["line"])


class LivePicture(BaseModel):
    frame: str = Field(description="Send it back as `after`")
    camera: str | None = Field(description="Null without [[cameras]]")
    taken: datetime
    age_s: Rounded
    roll_id: int
    along_mm: Rounded = Field(description="Its top edge")
    verdict: Verdict
    reason: str | None = Field(description="Why it is uninspectable")
    size_px: tuple[int, int] = Field(description="The whole frame's, which all pixel figures refer to")
    mm_per_px: float
    seen_px: tuple[int, int] = Field(description="The x range that the verdict is about")
    findings: list[ImageDefect]
    image: str | None = Field(description="A reduced JPEG as a data URL; null if `frame` is still `after`")
    heat: str | None = Field(description="A PNG to stretch over it, likewise; null where it would be clear")


class CameraQuery(Strict):
    camera: Name | None = Field(None, description="One of the status's `cameras`; the middle one by default")


class LiveQuery(CameraQuery):
    after: Name | None = Field(None, description="The `frame` that the client already shows")


@dataclass(frozen=True, slots=True)
class _Encoded:
    picture: LivePicture
    jpeg: bytes
    taken_s: float


class Pictures:
    """One camera's. For the event loop's thread."""

    def __init__(self, line: Line, lane: int, name: str) -> None:
        self._line, self._lane, self._name = line, lane, name
        self._latest: _Encoded | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._began_s = -math.inf

    async def latest(self) -> _Encoded | None:
        now_s = time.monotonic()
        if self._fetching is None or (self._fetching.done() and now_s - self._began_s >= FRESH_S):
            # Not in the routes' threads, which may all be waiting for the database.
            self._fetching, self._began_s = asyncio.create_task(asyncio.to_thread(self._fetch)), now_s
        await asyncio.shield(self._fetching)
        return self._latest

    def _fetch(self) -> None:
        if still := self._line.latest(self._lane):
            self._latest = _encode(still, self._name or None)


def pictures_of(line: Line, station: Station) -> list[Pictures]:
    return [Pictures(line, lane, name) for lane, name in enumerate(station.names)]


def lane_of(request: Request, camera: str | None) -> int:
    station: Station = request.app.state.station
    try:
        return station.lane(camera)
    except ConfigError as error:
        raise HTTPException(422, f"camera: {error}") from None


@router.get("/live", response_model=LivePicture | None)
async def get_live(request: Request, query: Annotated[LiveQuery, Query()]) -> Response:
    """The latest frame with its findings, however old it is. Null until there has been one."""
    pictures: Pictures = request.app.state.pictures[lane_of(request, query.camera)]
    body = "null"
    if latest := await pictures.latest():
        known = {"image": None, "heat": None} if latest.picture.frame == query.after else {}
        now = latest.picture.model_copy(update={"age_s": time.monotonic() - latest.taken_s} | known)
        body = now.model_dump_json(by_alias=True)
    return Response(body, media_type="application/json", headers=UNCACHED)


@router.get("/live/image", response_class=Jpeg)
async def get_live_image(request: Request, query: Annotated[CameraQuery, Query()]) -> Response:
    """The same frame as a plain picture."""
    pictures: Pictures = request.app.state.pictures[lane_of(request, query.camera)]
    if latest := await pictures.latest():
        return Jpeg(latest.jpeg, headers=UNCACHED)
    raise HTTPException(404, "no frame has come since the service started; /status says why")


def reduced(pixels: Pixels) -> Pixels:
    """Halved behind a low-pass filter: a box filter lets the weave beat against the new grid."""
    while max(pixels.shape) > MAX_SIDE_PX:
        pixels = np.asarray(cv2.pyrDown(pixels), np.uint8)
    return pixels


def _encode(still: Still, camera: str | None) -> _Encoded:
    pixels, inspection = still.sight.pixels, still.sight.scene.inspection
    jpeg = cv2.imencode(".jpg", reduced(pixels), (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].tobytes()
    heat = None
    if inspection.heat is not None and (colours := tint(reduced(inspection.heat)))[..., 3].any():
        heat = _data_url("png", cv2.imencode(".png", cv2.cvtColor(colours, cv2.COLOR_RGBA2BGRA))[1].tobytes())
    age_s = time.monotonic() - still.taken_s
    picture = LivePicture(
        frame=uuid4().hex,
        camera=camera,
        taken=datetime.now(UTC) - timedelta(seconds=age_s),
        age_s=age_s,
        roll_id=still.roll_id,
        along_mm=still.along_mm,
        verdict=inspection.verdict,
        reason=inspection.reason,
        size_px=(pixels.shape[1], pixels.shape[0]),
        mm_per_px=still.sight.scene.mm_per_px,
        seen_px=(round(inspection.seen_px[0]), round(inspection.seen_px[1])),
        findings=[ImageDefect.model_validate(finding) for finding in inspection.findings],
        image=_data_url("jpeg", jpeg),
        heat=heat,
    )
    return _Encoded(picture, jpeg, still.taken_s)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
