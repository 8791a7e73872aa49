"""What belongs to a line is done at its station. The plant's service says so, and at which."""

from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request
from sqlalchemy import Connection, RowMapping

from service.api.inputs import TheStore
from service.api.roles import Viewer
from service.store import alarms, rolls

ROUTES = {
    "rolls are opened and closed": ("POST /rolls", "POST /rolls/{roll_id}/close"),
    "a roll is renamed": ("PATCH /rolls/{roll_id}",),
    "a roll is anchored": ("POST /rolls/{roll_id}/anchor",),
    "rolls are split and joined": ("POST /rolls/{roll_id}/split", "POST /rolls/{roll_id}/join"),
    "a roll is marked": ("POST /rolls/{roll_id}/marks", "DELETE /rolls/{roll_id}/marks/{mark_id}"),
    "an alarm is acknowledged": ("POST /alarms/{alarm_id}/acknowledge",),
    "a stop request is cleared": ("DELETE /stop-request",),
    "the live picture is shown": ("GET /live", "GET /live/image"),
    "images are inspected": ("POST /inspect",),
    "recipes and bundles are kept": (
        *("GET /recipes", "GET /recipes/{number}", "GET /recipes/{number}/file", "GET /bundles"),
        *("POST /recipes", "POST /recipes/{number}", "POST /recipes/{number}/activate", "POST /bundles"),
    ),
}

router = APIRouter(include_in_schema=False)


def _refusal(what: str) -> Callable[[Request, TheStore, Viewer], None]:
    def refuse(request: Request, store: TheStore, _: Viewer) -> None:
        where = "at each station"
        if {"roll_id", "alarm_id"} & set(request.path_params):
            with store.database.read() as connection:
                where = _where(connection, request.path_params)
        raise HTTPException(409, f"this is the plant's service, which has no line: {what} {where}")

    return refuse


def _where(connection: Connection, named: dict[str, str]) -> str:
    row: RowMapping | None = None
    if "alarm_id" in named:
        if row := alarms.find(connection, named["alarm_id"]):
            return f"at its station, {row['station']}"
        raise HTTPException(404, f"there is no alarm {named['alarm_id']}")
    text = named["roll_id"]
    if text.isascii() and text.isdigit() and len(text) < 16 and (row := rolls.find(connection, int(text))):
        known = (
            "which no longer has this one" if row["detached"] else "where this one is roll {station_roll_id}"
        )
        return f"at its station, {row['station']}, {known.format_map(row)}"
    raise HTTPException(404, f"there is no roll {text}")


for _what, _routes in ROUTES.items():
    for _method, _path in map(str.split, _routes):
        router.add_api_route(_path, _refusal(_what), methods=[_method])
