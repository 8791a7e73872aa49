"""Prometheus metrics of a copy of the plant's service. Each station's own are scraped at the station."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from service.api.families import CONTENT_TYPE, gauge, processes
from service.plant.overview import Heard
from service.plant.pulse import Pulse
from service.plant.status import Health, PlantStatus

router = APIRouter(tags=["plant"])


@router.get("/metrics", response_class=Response, responses={200: {"content": {CONTENT_TYPE: {}}}})
async def metrics(request: Request) -> Response:
    """Prometheus's text format. The stations' figures are left out while the database is away."""
    pulse: Pulse = request.app.state.service
    return Response(generate_latest(_Scrape(pulse.status(), pulse.stations)), media_type=CONTENT_TYPE)


@dataclass(frozen=True, slots=True)
class _Scrape:
    """A prometheus-client collector."""

    status: PlantStatus
    stations: Sequence[Heard]

    def collect(self) -> Iterator[Metric]:
        readable = self.status.stations is not None
        yield gauge("plant_info", "What runs", {self.status.version: 1}, "version")
        yield gauge("plant_ready", "1 while this copy answers from the database", self.status.ready)
        yield from _stations(self.stations) if readable else ()
        yield from processes()


def _stations(stations: Sequence[Heard]) -> Iterator[Metric]:
    health = GaugeMetricFamily("wiresight_station_health", "1 for its health", labels=["station", "health"])
    for one in stations:
        for name in get_args(Health):
            health.add_metric([one.name, name], name == one.health)
    yield health
    for name, meaning, values in (
        ("silent_seconds", "Since it was last heard", {one.name: one.silent_s for one in stations}),
        ("waiting", "Records that it had yet to forward", {one.name: one.waiting for one in stations}),
        ("alarms_active", "Its active alarms", {one.name: len(one.alarms) for one in stations}),
    ):
        yield gauge(f"station_{name}", meaning, values, "station")
