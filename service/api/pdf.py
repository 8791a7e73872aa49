"""Roll reports as PDF."""

import asyncio
from collections.abc import Callable
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from service.api.grades import SURVEYS
from service.api.inputs import Serial, Strict, TheService, TheStation, TheStore
from service.api.turns import Places
from service.grading import release
from service.line.apart import apart
from service.line.child import Parcel
from service.live import RecipeRefused
from service.pdf.order import Language, Order, fill
from service.running import Running
from service.store import reports

MAX_WAITING = 16
LIMIT_S = 90.0  # at low priority, on a machine that the line may fill

router = APIRouter(tags=["reports"])


class PdfQuery(Strict):
    lang: Language = Field("en", description="English or Simplified Chinese")


class Drawings(Places):
    def __init__(self) -> None:
        super().__init__(MAX_WAITING, "PDFs")
        self.turn = asyncio.Lock()


class Pdf(Response):
    media_type = "application/pdf"


@router.get("/rolls/{roll_id}/report.pdf", response_class=Pdf)
async def get_roll_pdf(
    request: Request,
    store: TheStore,
    station: TheStation,
    service: TheService,
    roll_id: Serial,
    query: Annotated[PdfQuery, Query()],
) -> Response:
    """The latest released report if it still holds, else one that is marked provisional."""
    return await _in_turn(request, service, lambda: _order(release.current(store, station, roll_id), query))


@router.get("/reports/{number}/pdf", response_class=Pdf)
async def get_report_pdf(
    request: Request,
    store: TheStore,
    service: TheService,
    number: Serial,
    query: Annotated[PdfQuery, Query()],
) -> Response:
    """A released report: the same bytes each time, until a later one of its roll marks it superseded."""

    def look_up() -> Order:
        found = release.released(store, number)
        with store.database.read() as connection:
            return _order(found, query, reports.last_successor(connection, number))

    return await _in_turn(request, service, look_up)


def _order(found: release.Illustrated, query: PdfQuery, superseded_by: int | None = None) -> Order:
    pictures = {name: (picture.jpeg, picture.mask_png) for name, picture in found.pictures.items()}
    return Order(found.report, pictures, query.lang, superseded_by)


async def _in_turn(request: Request, service: Running, look_up: Callable[[], Order]) -> Response:
    drawings: Drawings = request.app.state.pdfs
    with drawings.take():
        async with drawings.turn:
            if await request.is_disconnected():
                raise HTTPException(400, "the request was broken off")
            return await run_in_threadpool(_drawn, await SURVEYS.run(look_up), service)


def _drawn(order: Order, service: Running) -> Response:
    """In a process of its own: in this one, drawing would take Python's lock from the recorder."""
    try:
        content = apart("report", fill, (Parcel(order),), service, LIMIT_S)
    except RecipeRefused as error:
        raise HTTPException(503, f"the PDF could not be drawn: {error}") from error
    names = f"filename=\"{order.file_name(ascii_only=True)}\"; filename*=UTF-8''{quote(order.file_name())}"
    return Pdf(content, headers={"content-disposition": f"inline; {names}"})
