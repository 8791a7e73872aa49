"""The checks of `wiresight doctor`, in the order that a frame meets their subjects."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from acquisition.images import ImageError, read_image, require_images
from acquisition.simulator.camera import FULL_FRAME_PX
from models.calibration.optics import PLAIN
from models.recipe import DEFAULT_RECIPE
from models.toml_file import ConfigError
from service import posix
from service.doctor import broker, camera, forward, motion, nets, network, plc, running, start, storage
from service.doctor.check import Check
from service.doctor.sight import Sight
from service.settings.storage import Storage
from service.station import Calibration, Camera, Folder, Station, load_station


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
    source, sight = station.source, _expected(station)
    if isinstance(source, Camera):
        checks, seen = _camera(source, owned)
        yield from checks
        yield network.socket_buffers()
        sight = seen or sight
        if picture:
            yield _save(sight, picture)
    elif isinstance(source, Folder):
        check, sight = _folder(source)
        yield check
    if station.calibration:
        yield _calibration(station, station.calibration, sight)
    m_per_min = m_per_min or motion.top_speed_m_per_min(station)
    if station.position:
        yield motion.overlap(station, recipe, sight, m_per_min)
    if isinstance(source, Camera):
        yield motion.blur(recipe, sight.exposure_us, m_per_min)
    yield nets.wheels()
    if owned:
        yield from running.asked(station.api)
    else:
        fps = motion.needed_fps(station, sight, m_per_min)
        optics = PLAIN if station.wrong_size(sight.size_px) else station.camera_optics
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


def _expected(station: Station) -> Sight:
    """From the station's file alone."""
    source = station.source
    size_px = station.size_px or FULL_FRAME_PX
    if isinstance(source, Camera):
        return Sight(size_px, source.exposure_us, assumed=source.region_px is None)
    return Sight(size_px)


def _calibration(station: Station, calibration: Calibration, sight: Sight) -> Check:
    if not sight.assumed and (problem := station.wrong_size(sight.size_px)):
        return Check("calibration", "fail", problem, "Run `wiresight calibrate`: docs/calibration.md")
    facts = [f"{calibration.mm_per_px:g} mm a pixel"]
    if calibration.distortion_pct is not None:
        facts.append(f"{calibration.distortion_pct:+g}% distortion")
    if calibration.light:
        facts.append("a flat field")
    return Check("calibration", "ok", f"{', '.join(facts)}, of {calibration.date}")


def _camera(source: Camera, owned: bool) -> tuple[list[Check], Sight | None]:
    producer = camera.producer(source.cti)
    if owned or producer.outcome == "fail":
        why = ("the service has the camera", running.STOP) if owned else ("there is no producer", None)
        return [producer, *(Check(name, "skip", *why) for name in ("camera", "mtu"))], None
    check, sight = camera.camera(source)
    mtu = network.mtu(sight) if sight else Check("mtu", "skip", "the camera was not read")
    return [producer, check, mtu], sight


def _folder(source: Folder) -> tuple[Check, Sight]:
    try:
        paths = require_images(source.path)
        rows, columns = read_image(paths[0]).shape
    except ImageError as error:
        return Check("folder", "fail", str(error), "Mend source.path"), Sight(FULL_FRAME_PX, assumed=True)
    return Check("folder", "ok", f"{len(paths)} images in {source.path}"), Sight((columns, rows))


def _save(sight: Sight, path: Path) -> Check:
    if sight.pixels is None:
        return Check("saved", "fail", f"there is no trial frame for {path}", "See the camera's check")
    try:
        with path.open("xb") as file:
            Image.fromarray(sight.pixels).save(file, "PNG")
    except OSError as error:
        return Check("saved", "fail", f"{path}: {error.strerror}", "Give --picture a new file's name")
    return Check("saved", "ok", f"the trial frame is in {path}")
