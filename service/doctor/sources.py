"""Each camera's checks, and how several of them sit together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from acquisition.images import ImageError, read_image, require_images
from acquisition.simulator.camera import FULL_FRAME_PX
from models.recipe import Recipe
from service.doctor import camera, motion, network, running
from service.doctor.check import Check
from service.doctor.sight import Sight
from service.line import mounting
from service.station import QUARTER_TURNS, Calibration, Camera, Folder, Station, of_camera


def examine(
    station: Station, recipe: Recipe, m_per_min: float, picture: Path | None, owned: bool, sights: list[Sight]
) -> Iterator[Check]:
    """Adds to `sights` what it learns of each camera."""
    once: set[Check] = set()
    for name, view in zip(station.names, station.views, strict=True):
        path = picture.parent / f"{picture.stem}-{name}{picture.suffix}" if picture and name else picture
        for check in _source(view, mounting.recipe_for(view, recipe), m_per_min, path, owned, sights):
            if check.name not in ("producer", "socket_buffers"):
                yield replace(check, found=of_camera(name, check.found))
            elif check not in once:
                once.add(check)
                yield check
    if station.cameras:
        yield _seams(station, recipe, sights)
    if len(counts := {sight.images for sight in sights if sight.images}) > 1:
        found = (
            f"the folders hold {min(counts)} to {max(counts)} images, so a lane ends early or is out of step"
        )
        yield Check(
            "folder", "warn", found, "Give each the same moments: their nth pictures are taken together"
        )
    if station.cameras and isinstance(station.source, Camera):
        rates_fps = [motion.needed_fps(v, s, m_per_min) for v, s in zip(station.views, sights, strict=True)]
        yield from network.shared_links(station, sights, rates_fps)


def _source(
    view: Station, recipe: Recipe, m_per_min: float, picture: Path | None, owned: bool, sights: list[Sight]
) -> Iterator[Check]:
    source, sight = view.source, _expected(view)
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
    sights.append(sight)
    if view.calibration:
        yield _calibration(view, view.calibration, sight)
    if view.position:
        yield motion.overlap(view, recipe, sight, m_per_min)
    if isinstance(source, Camera):
        yield motion.blur(recipe, sight.exposure_us, m_per_min)


def _seams(station: Station, recipe: Recipe, sights: Sequence[Sight]) -> Check:
    mounts = [
        replace(mount, width_mm=sight.size_px[QUARTER_TURNS[view.mesh_moves] % 2] * mount.mm_per_px)
        for mount, view, sight in zip(mounting.mounts(station, recipe), station.views, sights, strict=True)
    ]
    least_mm = min(seam.overlap_mm for seam in mounting.seams(mounts))
    if problems := mounting.warnings(mounts, recipe):
        fix = "Measure the offsets: docs/cameras.md"
        return Check("views", "fail" if least_mm < 0 else "warn", "; ".join(problems), fix)
    left_mm, right_mm = min(one.across_mm for one in mounts), max(one.right_mm for one in mounts)
    found = f"{len(mounts)} cameras see from {left_mm:.0f} to {right_mm:.0f} mm"
    return Check("views", "ok", f"{found}, and overlap by {least_mm:.1f} mm or more")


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
    return Check("folder", "ok", f"{len(paths)} images in {source.path}"), Sight(
        (columns, rows), images=len(paths)
    )


def _save(sight: Sight, path: Path) -> Check:
    if sight.pixels is None:
        return Check("saved", "fail", f"there is no trial frame for {path}", "See the camera's check")
    try:
        with path.open("xb") as file:
            Image.fromarray(sight.pixels).save(file, "PNG")
    except OSError as error:
        return Check("saved", "fail", f"{path}: {error.strerror}", "Give --picture a new file's name")
    return Check("saved", "ok", f"the trial frame is in {path}")
