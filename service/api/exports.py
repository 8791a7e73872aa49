"""Downloads of any size: the defect list, and the reviewed pictures as a data set."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, Field
from sqlalchemy import RowMapping

from service import plant_time, posix
from service.api import spreadsheet
from service.api.defects import Defect
from service.api.filters import DefectFilters
from service.api.inputs import TheStation, TheStore
from service.api.turns import Workers
from service.dataset.archive import zipped
from service.dataset.examples import examples
from service.settings.plant import Plant
from service.station import Station
from service.store import AnyStore, defects, reviewed

MAX_EXPORTS = 4
ROWS_PER_READ = 500
MAX_PICTURES = 20_000  # the zip's directory stays in memory until the end
MAX_REFERENCES = 5_000
LINE_ENDS = {ord(end): f"\\u{ord(end):04x}" for end in "\x85\u2028\u2029"}  # to some readers, not to JSON

router = APIRouter(tags=["defects"])


class Exports(Workers):
    """They share one thread of low priority, so that four cost the line no more than one."""

    def __init__(self) -> None:
        super().__init__(MAX_EXPORTS, "exports", 1, posix.yield_to_the_line)

    async def stream(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while (chunk := await self.run(lambda: next(chunks, None))) is not None:
            yield chunk


async def _take_a_place(request: Request) -> AsyncIterator[Exports]:
    """Held until the last byte is sent or the client has gone."""
    exports: Exports = request.app.state.exports
    with exports.take():
        yield exports


Place = Annotated[Exports, Depends(_take_a_place)]
Filtered = Annotated[DefectFilters, Query()]


class Csv(StreamingResponse):
    media_type = "text/csv"


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


class Zip(StreamingResponse):
    media_type = "application/zip"


class ExportedDefect(Defect):
    shift: str
    first_seen_local: AwareDatetime


class DatasetQuery(DefectFilters):
    references: int = Field(
        0, ge=0, le=MAX_REFERENCES, description="Adds up to this many pieces of frames that passed, as normal"
    )


@router.get("/defects.csv", response_class=Csv)
def export_defects(store: TheStore, station: TheStation, query: Filtered, place: Place) -> Csv:
    """Every matching defect, oldest first, with its latest review."""
    chunks = spreadsheet.chunks(_pages(store, _checked(store, query, station.plant)), station.plant)
    return Csv(place.stream(chunks), headers=_saved_as("defects.csv"))


@router.get("/defects.jsonl", response_class=JsonLines)
def export_lines(store: TheStore, station: TheStation, query: Filtered, place: Place) -> JsonLines:
    """A line for each matching defect, oldest first: as in the list, with `shift` and `first_seen_local`."""
    pages = _pages(store, _checked(store, query, station.plant))
    chunks = (_lines(rows, station.plant) for rows in pages)
    return JsonLines(place.stream(chunks), headers=_saved_as("defects.jsonl"))


@router.get("/dataset.zip", response_class=Zip)
def export_dataset(
    request: Request,
    store: TheStore,
    station: TheStation,
    query: Annotated[DatasetQuery, Query()],
    place: Place,
) -> Zip:
    """The pictures of the matching defects that were reviewed. Unzipped, `wiresight train` reads it."""
    filters = _checked(store, query, station.plant)
    with store.database.read() as connection:
        defect_ids = reviewed.ids(connection, filters, MAX_PICTURES + 1)
    if not defect_ids:
        raise HTTPException(404, "no matching defect has a review and a picture; review some, or filter less")
    if len(defect_ids) > MAX_PICTURES:
        problem = f"over {MAX_PICTURES:,} reviewed pictures match, the most for one data set"
        raise HTTPException(422, f"{problem}; narrow it with since, recipe or another filter")
    scale = request.app.state.recipes.current.mm_per_px if isinstance(station, Station) else None
    found = examples(store, defect_ids, filters, query.references, scale)
    return Zip(place.stream(zipped(found)), headers=_saved_as("dataset.zip"))


def _checked(store: AnyStore, query: DefectFilters, plant: Plant) -> defects.Filters:
    with store.database.read() as connection:
        return query.checked(connection, plant)


def _pages(store: AnyStore, filters: defects.Filters) -> Iterator[Sequence[RowMapping]]:
    """Each has its own transaction, so that a slow client holds none open."""
    after = None
    while True:
        with store.database.read() as connection:
            rows = defects.page(connection, filters, after, ROWS_PER_READ, newest_first=False)
        if not rows:
            return
        yield rows
        after = (rows[-1]["first_seen"], rows[-1]["id"])


def _lines(rows: Sequence[RowMapping], plant: Plant) -> bytes:
    zone, lines = plant.zone, []
    for row in rows:
        seen = row["first_seen"].astimezone(zone)
        line = ExportedDefect.of(
            row, first_seen_local=seen, shift=plant_time.shift_at(seen, zone, plant.shifts)
        )
        lines.append(line.model_dump_json(by_alias=True) + "\n")
    text = "".join(lines)
    return (text if text.isascii() else text.translate(LINE_ENDS)).encode()


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}
