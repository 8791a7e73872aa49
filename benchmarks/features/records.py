"""What works on a station's records: start-up, queries, exports, edits, Modbus, backup and restore."""

import csv
import io
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx2

from benchmarks.features import console
from benchmarks.features.stock import APART_MM, PICTURED, stock
from benchmarks.features.timing import Line, command_ms, cpu_ms, served_ms, used_s
from service.launch import Service, launch
from service.store import files
from tests.service.plc.master import Raw, port_of

SMALL = 2000
STATION = """
source = {kind = "simulator", size_px = [384, 288], defects_per_m = 0, frames = 1}
api = {port = 0}
modbus = {port = 0}
"""
OF_A_ROLL = ("grade", "cut-plan", "report", "report.pdf", "map")

Timed = Iterator[tuple[str, float]]


def lines(folder: Path) -> Iterator[Line]:
    small, large = (dict(_station(folder / str(count), count)) for count in (SMALL, 10 * SMALL))
    print(f"{'':28}a roll of {SMALL:,} and of {10 * SMALL:,} defects, with as many stretches:")
    for name in small:
        rows = {"csv": 10 * SMALL, "jsonl": 10 * SMALL, "zip": 10 * SMALL / PICTURED}.get(name.split(".")[-1])
        rate = f", {1000 * rows / large[name]:,.0f} rows a second" if rows else ""
        yield name + rate, small[name], large[name]


def _station(folder: Path, count: int) -> Timed:
    stock(folder / "data", count)
    (folder / "station.toml").write_text(STATION)
    with launch("run", "--config", folder / "station.toml") as service:
        yield "run, until it is past starting", 1000 * used_s(service)
        service.wait_for(lambda status: status["state"] == "finished")
        with httpx2.Client(base_url=f"{service.url}/api/v1", trust_env=False, timeout=120) as api:
            yield from _answers(service, api, folder / "data")
            yield from console.pages(service.url)
            yield from _edits(service, api, APART_MM * count / 2)
        with Raw(port_of(service)) as plc:
            yield "Modbus, 100 reads of 20 registers", 100 * served_ms(service, lambda: plc.read(0, 20))
    yield "backup", command_ms(folder, "backup", "backup.zip")
    yield "  peer: SQLite's backup, and a copy of the pictures", cpu_ms(partial(_plain_copy, folder))
    yield "restore", command_ms(folder, "restore", "backup.zip", "--data-dir", "restored")


def _answers(service: Service, api: httpx2.Client, data_dir: Path) -> Timed:
    def timed(path: str) -> tuple[str, float]:
        return f"GET {path}", served_ms(service, lambda: api.get(path).raise_for_status())

    api.get("/rolls/1/grade")  # the first query of its kind is compiled
    yield from (timed(f"/rolls/1/{part}") for part in OF_A_ROLL)
    yield timed("/defects.csv")
    yield "  peer: Python's csv over a plain SELECT", cpu_ms(partial(_plain_csv, data_dir))
    yield from map(timed, ("/defects.jsonl", "/dataset.zip"))


def _edits(service: Service, api: httpx2.Client, middle_mm: float) -> Timed:
    before_s = used_s(service)
    later = api.post("/rolls/1/split", json={"at_mm": middle_mm}).raise_for_status().json()["later"]
    between_s = used_s(service)
    api.post("/rolls/1/join", json={"next_roll_id": later["id"]}).raise_for_status()
    yield "POST /rolls/1/join", 1000 * (used_s(service) - between_s)
    yield "POST /rolls/1/split", 1000 * (between_s - before_s)


def _plain_csv(data_dir: Path) -> None:
    with closing(sqlite3.connect(data_dir / files.DATABASE)) as database:
        csv.writer(io.StringIO()).writerows(database.execute("SELECT * FROM defects ORDER BY first_seen, id"))


def _plain_copy(folder: Path) -> None:
    """It checks nothing, packs nothing and syncs no picture."""
    shutil.rmtree(folder / "copy", ignore_errors=True)
    shutil.copytree(folder / "data" / files.PICTURES, folder / "copy")
    with (
        closing(sqlite3.connect(folder / "data" / files.DATABASE)) as source,
        closing(sqlite3.connect(folder / "copy" / files.DATABASE)) as target,
    ):
        source.backup(target)
