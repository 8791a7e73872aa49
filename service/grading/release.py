"""Reports with their pictures: a roll's current one, a released one, and the release that freezes one."""

from dataclasses import dataclass

import cv2
import numpy as np
from sqlalchemy import Connection

from service.grading import arrival, reading
from service.grading.drafting import draft
from service.grading.outfit import Outfit
from service.grading.recipes import Ran, ran_on
from service.grading.report import Release, Report
from service.grading.wound import Wound
from service.plant.config import Site
from service.station import Station
from service.store import AnyStore, audit, locks, reports, rolls, stations
from service.store.reports import Picture

PICTURE_PX, PICTURE_QUALITY = 640, 85  # released copies are kept for good


class NoSuchRecord(LookupError):
    """No roll or report has that number."""


class Absorbed(LookupError):
    """The roll was joined into another, so its empty books say nothing about any mesh."""


@dataclass(frozen=True, slots=True)
class Illustrated:
    report: Report
    pictures: dict[str, Picture]  # by defect id, for each of `report.pictures`


def survey(
    store: AnyStore, site: Site, roll_id: int, *, for_report: bool = True
) -> tuple[Wound, list[Ran], Outfit]:
    """One consistent view of a roll."""
    with store.database.read() as connection:
        if not (roll := rolls.find(connection, roll_id)):
            raise NoSuchRecord(f"there is no roll {roll_id}")
        if whole := roll["joined_into"]:
            raise Absorbed(f"roll {roll_id} was joined into roll {whole}; ask for that one")
        outfit = Outfit.of(site) if isinstance(site, Station) else arrival.outfit(connection, roll)
        wound = reading.read(connection, roll, outfit.plant.camera_to_cutter_mm, for_report)
        wound.arrived = arrival.is_whole(connection, wound)
        return wound, ran_on(connection, wound), outfit


def released(store: AnyStore, number: int) -> Illustrated:
    with store.database.read() as connection:
        return Illustrated(_frozen(connection, number), reports.pictures(connection, number))


def current(store: AnyStore, site: Site, roll_id: int) -> Illustrated:
    """The latest released report if it still holds, else a provisional one."""
    wound, ran, outfit = survey(store, site, roll_id)
    with store.database.read() as connection:
        last = reports.latest(connection, roll_id)
    if (
        last
        and wound.arrived
        and not (wound.is_open or wound.roll["held"])
        and last["digest"] == wound.digest()
    ):
        return released(store, last["number"])
    return _illustrate(store, wound, draft(wound, ran, outfit, last["number"] if last else None))


def release(store: AnyStore, site: Site, roll_id: int, actor: str, reason: str | None) -> None:
    """One at a time. The report is of the records as this found them; a change since then outdates it."""
    wound, ran, outfit = survey(store, site, roll_id)
    digest, fresh = wound.digest(), None
    with store.database.read() as connection:
        if not wound.is_open:
            arrival.check(connection, wound)
        last = reports.latest(connection, roll_id)
        holds = last and last["digest"] == digest
        same = last and holds and _frozen(connection, last["number"]).plant == outfit.plant
    if not (same or wound.is_open):
        fresh = _illustrate(store, wound, draft(wound, ran, outfit, None))
    with store.database.write() as connection:
        locks.of_rolls(connection, [roll_id])
        if fresh:
            arrival.check(connection, wound)
        newest = reports.latest(connection, roll_id)
        if newest and newest["number"] != (last and last["number"]) and newest["digest"] == digest:
            fresh = None  # another copy of the plant's service, or the station, was quicker
        detail = _freeze(connection, fresh, digest, actor) if fresh else {}
        roll, held = rolls.find(connection, roll_id), wound.roll["held"]
        lifted = held and roll and roll["held"] == held  # not a hold that was placed meanwhile
        if lifted:
            rolls.change(connection, roll_id, held=None, held_by=None, hold_reason=None)
        if lifted or fresh:
            audit.add(connection, actor, "roll.release", roll_id, reason=reason, **detail)


def _frozen(connection: Connection, number: int) -> Report:
    if not (content := reports.content(connection, number)):
        raise NoSuchRecord(f"there is no report {number}")
    report = Report.model_validate_json(content)
    if station := stations.that_released(connection, number):  # it did not know its name at the plant
        report.plant.station, report.roll.station_roll_id = station, report.roll.id
    return report


def _freeze(connection: Connection, fresh: Illustrated, digest: str, actor: str) -> dict[str, object]:
    report = fresh.report
    last = reports.latest(connection, report.roll.id)
    stamp = Release(
        number=reports.next_number(connection),
        revision=last["revision"] + 1 if last else 1,
        supersedes=last["number"] if last else None,
        by=actor,
        at=report.made,
    )
    final = report.model_copy(update={"provisional": False, "on_hold": False, "release": stamp})
    verdict = {"outcome": report.grade.outcome, "grade": report.grade.name}
    reports.add(
        connection,
        stamp.number,
        fresh.pictures,
        roll_id=report.roll.id,
        revision=stamp.revision,
        released=stamp.at,
        released_by=actor,
        digest=digest,
        content=final.model_dump_json(),
        **verdict,
    )
    return {"report": stamp.number, **verdict}


def _illustrate(store: AnyStore, wound: Wound, report: Report) -> Illustrated:
    copies = {defect_id: _copy(store, wound.pictures[defect_id]) for defect_id in report.pictures}
    pictures = {defect_id: picture for defect_id, picture in copies.items() if picture}
    return Illustrated(report.model_copy(update={"pictures": list(pictures)}), pictures)


def _copy(store: AnyStore, name: str) -> Picture | None:
    """None if it has just been removed, or is damaged."""
    jpeg, png = store.pictures.read(name, "jpg"), store.pictures.read(name, "png")
    if not (jpeg and png):
        return None
    pixels, mask = (cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) for data in (jpeg, png))
    if pixels is None or mask is None:
        return None
    if (scale := PICTURE_PX / max(pixels.shape)) < 1:
        size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
        pixels, mask = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in (pixels, mask))
    return Picture(
        cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY))[1].tobytes(),
        cv2.imencode(".png", mask, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes(),
    )
