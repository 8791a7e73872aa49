"""Times the API over simulated years: `python -m benchmarks.history FOLDER --defects 1000000`.

The history is built in FOLDER once, and kept. It takes up to 2 GB for each million defects.
"""

import argparse
import base64
import json
import socket
import time
from pathlib import Path

import httpx2
import numpy as np
import psutil

from benchmarks.history import queries, records, shelf
from service.store.database import Transactions

PARTS = ("lists", "statistics", "unaided", "peers", "exports")
TIMED = {"lists": (queries.LISTS, 50), "statistics": (queries.STATISTICS, 300)}  # with the target in ms
EXPORTS = (100_000, 1_000_000)


def ask(client: httpx2.Client, paths: list[str], repeats: int, target_ms: float | None) -> None:
    """With repeats, the first answer is shown apart: it may have read the disk."""
    print(f"{'first':>7} {'p50':>7} {'p95':>7} ms")
    missed = 0
    for path in paths:
        times_ms = []
        for _ in range(1 + repeats):
            began_s = time.perf_counter()
            answer = client.get(path)
            times_ms.append(1000 * (time.perf_counter() - began_s))
        p50, p95 = np.percentile(times_ms[1:] or times_ms, [50, 95])
        late = bool(target_ms and p95 >= target_ms)
        missed += late or answer.is_error
        remark = f"  {answer.status_code} {answer.text}" if answer.is_error else "  MISSED" * late
        print(f"{times_ms[0]:7.0f} {p50:7.0f} {p95:7.0f}  {path[:100]}{remark}", flush=True)
    if target_ms:
        print(f"{len(paths) - missed} of {len(paths)} under {target_ms} ms at p95")


def scan(database: Transactions, client: httpx2.Client) -> None:
    for name, sql in queries.PEERS.items():
        began_s = time.perf_counter()
        with database.read() as connection:
            rows = connection.exec_driver_sql(sql).all()
        print(f"{1000 * (time.perf_counter() - began_s):7.0f} ms  {name} by a plain scan")
        if name == "pareto":
            items = client.get("/statistics/pareto").json()["items"]
            if {item["class"]: item["count"] for item in items} != dict(map(tuple, rows)):
                raise SystemExit("the roll-ups and the scan differ")


def export(client: httpx2.Client, server: psutil.Process, rows: int) -> None:
    """Breaks the download off after that many."""
    lines, before_bytes = -1, server.memory_info().rss
    peak_bytes, began_s = before_bytes, time.perf_counter()
    with client.stream("GET", "/defects.csv") as answer:
        for chunk in answer.iter_bytes():
            lines, peak_bytes = lines + chunk.count(b"\n"), max(peak_bytes, server.memory_info().rss)
            if lines >= rows:
                break
    memory = f"{before_bytes / 1e6:.0f} MB before and {peak_bytes / 1e6:.0f} MB at most"
    print(
        f"{lines:,} rows of CSV in {time.perf_counter() - began_s:.0f} s; the server had {memory}", flush=True
    )


def filled(paths: tuple[str, ...], defects: int, at_plant: bool, only: str) -> list[str]:
    def cursor(key: object) -> str:
        return base64.urlsafe_b64encode(json.dumps(key).encode()).decode().rstrip("=")

    rolls = defects // records.DEFECTS
    values = {"roll": rolls // 2, "defect": f"{defects // 2:032x}", "deep_roll": cursor(rolls // 4)}
    values["deep"] = cursor(["2023-09-01T00:00:00Z", "0"])
    return [path.format(**values) for path in paths if only in path and (at_plant or "station=" not in path)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), default="sqlite")
    parser.add_argument("--defects", type=int, default=1_000_000, help="at least 100,000")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS[:2], help="none only builds")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--only", default="", help="the queries with this text")
    given = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    at_plant, folder = (
        given.database == "postgresql",
        given.folder.absolute() / f"{given.database}-{given.defects}",
    )
    opened = (shelf.plant if at_plant else shelf.station)(folder, given.defects, port)
    with opened as (database, arguments):
        for part in given.parts:
            with shelf.serving(arguments, port) as (client, server):
                if part == "peers":
                    scan(database, client)
                elif part == "exports":
                    for rows in EXPORTS:
                        export(client, server, rows)
                else:
                    paths, target_ms = TIMED.get(part, (queries.UNAIDED, None))
                    repeats = given.repeats if target_ms else 0
                    ask(client, filled(paths, given.defects, at_plant, given.only), repeats, target_ms)


if __name__ == "__main__":
    main()
