"""Simulated stations drain a backlog into one PostgreSQL, beside a plain COPY of the same rows.

Each is a process with a real store and the real, paced link; both databases sync every commit. A record is
a defect or a stretch, half and half. With pictures, every defect has one, which is not counted as a record.

python -m benchmarks.stations --stations 20 --records 5000
"""

import argparse
import json
import multiprocessing
import os
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from uuid import uuid4

import cv2
import numpy as np
from sqlalchemy import func, select

from service.forward.link import Link
from service.records import Evidence, RollDetails
from service.settings.forward import Forward
from service.station import Station
from service.status import Status
from service.store import Store, catalogue, picture_files, tables
from service.store.postgres import PostgresDatabase
from tests import postgres
from tests.service.entries import START, defect, entry, stretch

ROLL = 250  # defects, and as many stretches
SIDE_PX = 256
COPIED = (tables.rolls, tables.defects, tables.stretches, catalogue.pictures, picture_files.picture_files)


def evidence():
    """Mesh with sensor noise, which decides a JPEG's size."""
    wires = np.arange(SIDE_PX) % 30 < 6
    mesh = cv2.GaussianBlur(np.where(wires[:, None] | wires, 190.0, 30.0), (0, 0), 1)
    pixels = (mesh + np.random.default_rng(0).normal(0, 4, mesh.shape)).clip(0, 255).astype(np.uint8)
    return Evidence(pixels, cv2.circle(np.zeros_like(pixels), (128, 128), 40, 255, -1))


def fill(store, records, pictured):
    for first in range(0, records // 2, ROLL):
        roll_id, numbers = store.open_roll(RollDetails()), range(min(ROLL, records // 2 - first))
        times = [START + timedelta(seconds=15 * (first + n)) for n in numbers]
        found = [defect(n, id=uuid4().hex, first_seen=times[n], last_seen=times[n]) for n in numbers]
        tiles = [stretch(n, id=uuid4().hex, started=times[n], ended=times[n]) for n in numbers]
        names = {one.id: f"{roll_id}/{one.id}" for one in found} if pictured else {}
        (store.pictures.folder / str(roll_id)).mkdir()
        for name in names.values():
            for part, data in pictured.items():
                (store.pictures.folder / f"{name}.{part}").write_bytes(data)
        store.commit(entry(roll_id, found, tiles), names)


def run_station(folder, settings, records, pictured, barrier):
    station = Station(source={"kind": "simulator"}, forward=Forward(name=folder.name, **dict(settings)))
    line = SimpleNamespace(status=lambda: Status(state="idle"), settle=lambda: None)
    with closing(Store(folder)) as store:
        with closing(Link(store, line, station, station.forward)) as link:
            _drained(link)
        fill(store, records, pictured)  # as in an outage
        barrier.wait()
        barrier.wait()
        with closing(Link(store, line, station, station.forward)) as link:
            _drained(link)
            barrier.wait()


def _drained(link):
    status = Status(state="idle")
    while not (status.forward and status.forward.connected and not status.forward.waiting):
        time.sleep(0.05)
        link.annotate(status)
        assert not status.forward.error, status.forward.error


def drain(server, folder, stations, records, pictured):
    context, settings = multiprocessing.get_context("fork"), server.create()
    barrier = context.Barrier(stations + 1, timeout=600)
    processes = [
        context.Process(target=run_station, args=(folder / f"line-{n}", settings, records, pictured, barrier))
        for n in range(stations)
    ]
    for process in processes:
        process.start()
    barrier.wait()
    os.sync()
    barrier.wait()
    began_s = time.monotonic()
    barrier.wait()
    took_s = time.monotonic() - began_s
    for process in processes:
        process.join()
    with closing(PostgresDatabase(settings)) as plant, closing(PostgresDatabase(server.create())) as peer:
        with plant.read() as connection:
            counts = {one.name: connection.scalar(select(func.count()).select_from(one)) for one in COPIED}
            whole = connection.scalar(select(func.bool_and(tables.rolls.c.arrived)))
        copy_s = plain_copy(plant, peer)
    total = counts["defects"] + counts["stretches"]
    return {
        "records": total,
        "pictures": counts["pictures"],
        "picture_kb": round(sum(map(len, pictured.values())) / 1000, 1),
        "all_there": whole and total == stations * (records // 2 * 2),
        "seconds": round(took_s, 1),
        "records_per_s": round(total / took_s),
        "plain_copy_records_per_s": round(total / copy_s),
    }


def plain_copy(plant, peer):
    """One connection and one transaction, from memory in PostgreSQL's binary form, into the same schema."""
    with plant.read() as connection, connection.connection.driver_connection.cursor() as cursor:
        dumps = {}
        for table in COPIED:
            with cursor.copy(f"COPY {table.name} TO STDOUT (FORMAT binary)") as copy:
                dumps[table.name] = b"".join(copy)
    peer.check()
    began_s = time.monotonic()
    with peer.write() as connection, connection.connection.driver_connection.cursor() as cursor:
        for name, dump in dumps.items():
            with cursor.copy(f"COPY {name} FROM STDIN (FORMAT binary)") as copy:
                copy.write(dump)
    return time.monotonic() - began_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=20)
    parser.add_argument("--records", type=int, default=5000, help="that wait at each")
    options, figures = parser.parse_args(), {"cores": os.cpu_count()}
    cv2.setNumThreads(0)  # a forked process has none of its parent's threads
    with TemporaryDirectory() as folder, closing(postgres.Server(durable=True)) as server:
        with closing(Store(Path(folder))) as store:
            name = store.pictures.save(1, evidence())
            picture = {part: store.pictures.read(name, part) for part in ("jpg", "png")}
        for name, pictured in ("without_pictures", {}), ("with_pictures", picture):
            figures[name] = drain(server, Path(folder) / name, options.stations, options.records, pictured)
    print(json.dumps(figures | {"load": round(os.getloadavg()[0], 1)}, indent=1))


if __name__ == "__main__":
    main()
