"""Roll reports as JSON."""

from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, TypeAdapter

from service.api.grades import surveyed
from service.api.inputs import Serial, Strict, TheStation, TheStore
from service.api.paging import Page, Paging, turn_page
from service.api.rolls import Released, find_roll
from service.grading import release
from service.grading.report import Report
from service.store import reports

REPORT_KEY = TypeAdapter(Serial)

router = APIRouter(tags=["reports"])


class ListedReport(Released):
    roll_id: int
    revision: int
    released: datetime
    released_by: str
    superseded_by: int | None
    station_number: int | None = Field(description="If a station released it: the number that it bears")


@router.get("/rolls/{roll_id}/report", response_model=Report)
async def get_roll_report(
    store: TheStore, station: TheStation, roll_id: Serial, _: Annotated[Strict, Query()]
) -> Response:
    """The latest released one if it still holds, else a provisional one."""
    return await surveyed(lambda: release.current(store, station, roll_id).report)


@router.get("/rolls/{roll_id}/reports")
def list_reports(store: TheStore, roll_id: Serial, paging: Annotated[Paging, Query()]) -> Page[ListedReport]:
    """Its released reports, newest first."""
    with store.database.read() as connection:
        find_roll(connection, roll_id, or_joined=True)
        fetch = partial(reports.page, connection, roll_id)
        return turn_page(paging, fetch, REPORT_KEY, itemgetter("number"), lambda row: ListedReport(**row))


@router.get("/reports/{number}")
def get_report(store: TheStore, number: Serial, _: Annotated[Strict, Query()]) -> Report:
    """A released report. It never changes."""
    return release.released(store, number).report
