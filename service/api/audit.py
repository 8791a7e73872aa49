"""Who is calling, and who changed what."""

from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, TypeAdapter

from service.access import Caller
from service.api.inputs import Name, Serial, TheStore
from service.api.names import station_id
from service.api.paging import Page, Paging, turn_page
from service.api.roles import Qa
from service.store import audit

KEY = TypeAdapter(Serial)

router = APIRouter(tags=["access"])


class Change(BaseModel):
    id: int
    at: datetime
    actor: str = Field(description="A token's name, `local`, `shell:USER`, or `wiresight` for the service")
    action: str
    subject: str = Field(description="The id or name of what was changed")
    detail: dict[str, Any]
    station: str | None = Field(None, description="At the plant: where it was done, if not there")


class AuditQuery(Paging):
    action: audit.Action | None = None
    station: Name | None = Field(None, description="At the plant: only what was done at this station")


@router.get("/me")
async def me(request: Request) -> Caller:
    """The token's name and role. With no token, where none is needed: `local`, an admin."""
    caller: Caller = request.state.caller
    return caller


@router.get("/audit")
def list_changes(store: TheStore, query: Annotated[AuditQuery, Query()], _: Qa) -> Page[Change]:
    """Newest first. At the plant, a station's rows stand where they arrived."""
    with store.database.read() as connection:
        where = None if query.station is None else station_id(connection, query.station)
        fetch = partial(audit.page, connection, query.action, station_id=where)
        return turn_page(query, fetch, KEY, itemgetter("id"), Change.model_validate)
