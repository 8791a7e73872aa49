"""The plant's API: the records, and the stations."""

import time

from fastapi import APIRouter, FastAPI, HTTPException, Request

from service.api import health
from service.api.assembly import assemble
from service.api.errors import RESPONSES
from service.api.inputs import NoQuery, TheStore
from service.api.paging import Page
from service.events.feed import Feed
from service.events.journal import Event, Reset, event
from service.plant import elsewhere, metrics
from service.plant.config import Central
from service.plant.overview import StationOverview, overview
from service.plant.pulse import Pulse
from service.plant.status import PlantStatus
from service.store import AnyStore

RELOAD_S = 5.0

router = APIRouter(tags=["plant"])
probes = APIRouter(tags=["plant"])
probes.add_api_route("/healthz", health.alive)


@router.get("/status")
async def status(request: Request) -> PlantStatus:
    """How this copy of the service is doing. It answers while the database does not."""
    pulse: Pulse = request.app.state.service
    return pulse.status()


@router.get("/stations")
def list_stations(store: TheStore, _: NoQuery) -> Page[StationOverview]:
    """All on one page, the worst first."""
    with store.database.read() as connection:
        return Page(items=overview(connection), next_cursor=None)


@probes.get("/readyz", responses={503: RESPONSES[503]})
async def ready(request: Request) -> dict[str, bool]:
    """200 while the database answers. A stranger is not told why not."""
    now = await status(request)
    if not now.ready:
        why = ": ".join(filter(None, (now.state, now.reason)))
        raise HTTPException(503, why if request.state.caller else "not ready")
    return {"ready": True}


class _Reloads:
    """Stations and other copies write past this one, so its streams name no records. That needs no state."""

    def __init__(self) -> None:
        self._due_s = 0.0

    def __call__(self) -> list[Event]:
        if time.monotonic() < self._due_s:
            return []
        self._due_s = time.monotonic() + RELOAD_S
        return [event("reset", Reset(reason="periodic"))]


def plant_app(store: AnyStore, pulse: Pulse, central: Central) -> FastAPI:
    return assemble(
        store,
        central,
        pulse,
        Feed(pulse, _Reloads()),
        own=(router, elsewhere.router),
        probes=probes,
        metrics=metrics.router,
        large_bodies_bytes={},
    )
