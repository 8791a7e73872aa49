"""A station's API: the records, and the line."""

import threading

from fastapi import FastAPI

from service.api import (
    alarms,
    health,
    marks,
    metrics,
    picture,
    plc,
    recipes,
    roll_edits,
    rolls,
    teaching,
    uploads,
)
from service.api.assembly import assemble
from service.api.changes import ChangeReader
from service.api.inputs import PREFIX
from service.events.feed import Feed
from service.live import Line
from service.recipes import Recipes
from service.station import Station
from service.store import Store

# Each of these has a row in service/plant/elsewhere.py.
LINE = (
    *(part.router for part in (health, picture, plc, roll_edits, recipes, teaching, uploads)),
    *(part.line_router for part in (rolls, marks, alarms)),
)
LARGE_BODIES_BYTES = {
    f"{PREFIX}/inspect": uploads.MAX_BYTES,
    f"{PREFIX}/recipes": 1 << 20,
    f"{PREFIX}/bundles": 512 << 20,
}


def station_app(store: Store, line: Line, station: Station, shelf: Recipes) -> FastAPI:
    app = assemble(
        store,
        station,
        line,
        Feed(line, ChangeReader(store, shelf)),
        own=LINE,
        probes=health.probes,
        metrics=metrics.router,
        large_bodies_bytes=LARGE_BODIES_BYTES,
    )
    app.state.line, app.state.recipes, app.state.pictures = line, shelf, picture.pictures_of(line, station)
    app.state.roll_lock, app.state.uploads = threading.Lock(), uploads.Turns()
    return app
