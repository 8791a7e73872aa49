"""The routes over the records, and all that surrounds any route: the same at a station and at the plant."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi_offline import FastAPIOffline

from service import console
from service.access.keyring import Keyring
from service.api import (
    alarms,
    audit,
    defects,
    errors,
    events,
    exports,
    grades,
    holds,
    marks,
    pdf,
    plant,
    references,
    reports,
    reviews,
    roll_map,
    rolls,
    statistics,
)
from service.api.guard import Guard
from service.api.inputs import PREFIX, refuse_repeats, use_plant_zone
from service.api.roles import BEARER, Roles
from service.api.sizes import Sizes
from service.events.feed import Feed
from service.plant.config import Site
from service.running import Running
from service.store import AnyStore

RECORDS = (
    events,
    plant,
    defects,
    exports,
    reviews,
    rolls,
    roll_map,
    statistics,
    marks,
    holds,
    grades,
    reports,
    pdf,
    references,
    alarms,
    audit,
)


def assemble(
    store: AnyStore,
    site: Site,
    service: Running,
    feed: Feed,
    *,
    own: Sequence[APIRouter],
    probes: APIRouter,
    metrics: APIRouter,
    large_bodies_bytes: dict[str, int],
) -> FastAPI:
    """`own` are the routes under the prefix that only a station has, or only the plant."""
    app = FastAPIOffline(
        title="Wiresight",
        summary="Inline inspection of woven wire mesh. Lengths are in millimetres and times in UTC.",
        version=version("wiresight"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # the default is a site on the internet
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.store, app.state.station, app.state.service, app.state.feed = store, site, service, feed
    app.state.pdfs, app.state.exports = pdf.Drawings(), exports.Exports()
    for router in (*own, *(part.router for part in RECORDS)):
        app.include_router(
            router,
            prefix=PREFIX,
            dependencies=[Depends(BEARER), Depends(refuse_repeats), Depends(use_plant_zone)],
            responses=errors.RESPONSES,
        )
    app.include_router(probes)
    app.include_router(metrics, dependencies=[Depends(BEARER)], responses=errors.RESPONSES)
    errors.install(app)
    console.install(app)
    app.add_middleware(Sizes, max_bytes_by_path=large_bodies_bytes)
    app.add_middleware(Guard, needs_token=site.api.needs_token, keyring=Keyring(store), roles=Roles(app))
    return app
