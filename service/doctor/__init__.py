"""The checks of `wiresight doctor`, in the order that a frame meets their subjects."""

from collections.abc import Iterator
from pathlib import Path

from acquisition.simulator.camera import FULL_FRAME_PX
from models.calibration.optics import PLAIN
from models.recipe import DEFAULT_RECIPE
from models.toml_file import ConfigError
from service import posix
from service.doctor import (
    broker,
    camera,
    forward,
    motion,
    nets,
    network,
    plc,
    running,
    sources,
    start,
    storage,
)
from service.doctor.check import Check
from service.doctor.sight import Sight
from service.line import mounting
from service.settings.storage import Storage
from service.station import Camera, load_station


def examine(config: Path | None, m_per_min: float | None, picture: Path | None) -> Iterator[Check]:
    """Raises `ConfigError` for a station file that cannot be read."""
    station, recipe = load_station(config) if config else (None, DEFAULT_RECIPE)
    if picture and not (station and isinstance(station.source, Camera)):
        raise ConfigError("--picture needs --config, and a station with a camera")
    owned = station is not None and running.owned(station.data_dir)
    busy = owned or running.any_line()
    if busy:
        posix.yield_to_the_line()
    if station is None:
        yield Check("station", "skip", "only the machine is checked", "Add --config station.toml")
        yield camera.installed_producers()
        yield network.socket_buffers()
        yield nets.wheels()
        yield from nets.try_nets(recipe, "auto", Sight(FULL_FRAME_PX), timed=not busy)
        yield storage.room(Path.cwd(), Storage())
        return

    if station.warnings:
        yield Check("station", "warn", "; ".join(station.warnings), f"Edit {config}: docs/station.md")
    else:
        yield Check("station", "ok", str(config))
    check, recipe = start.recipe(station, recipe)
    yield check
    m_per_min, sights = m_per_min or motion.top_speed_m_per_min(station), list[Sight]()
    yield from sources.examine(station, recipe, m_per_min, picture, owned, sights)
    yield nets.wheels()
    if owned:
        yield from running.asked(station.api)
    else:
        views = zip(station.views, sights, strict=True)
        fps = sum(motion.needed_fps(view, sight, m_per_min) or 0 for view, sight in views)
        view, sight = station.views[station.middle], sights[station.middle]
        optics = PLAIN if view.wrong_size(sight.size_px) else view.camera_optics
        recipe = mounting.recipe_for(view, recipe) if station.cameras else recipe
        yield from nets.try_nets(recipe, station.provider, sight, fps, timed=not busy, optics=optics)
    yield storage.disk(station.data_dir, station.storage)
    yield storage.database(station.data_dir)
    yield start.access(station)
    if station.mqtt and not owned:
        yield broker.tried(station.mqtt)
    if station.forward and not owned:
        yield forward.tried(station.forward)
    if station.modbus and not owned:
        yield plc.port(station.modbus)
