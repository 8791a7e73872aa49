"""Frame latency at full rate while PostgreSQL and the broker are each stopped, killed and restarted mid-roll.

Afterwards the plant's database and the MES must have every record exactly once. The line is simulated.

python -m benchmarks.outages
"""

import argparse
import json
import os
import signal
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from service.benchmark import FPS, SIMULATOR, write_station
from service.launch import launch
from service.store import Store, catalogue, tables
from service.store.audit import audit
from service.store.postgres import PostgresDatabase
from tests import postgres
from tests.broker import mosquitto, subscribed
from tests.service.forward.line import assert_equal, exchange, rows
from tests.service.running import alarms, client, everything
from tests.waiting import until

PHASE_S = 1000 / FPS  # the frames that `recent_p99` covers
M_PER_MIN = SIMULATOR["loop_mm"] / PHASE_S * 60 / 1000  # so that every phase sees the same mesh


def outages(folder, server, phase_s, defects_per_m):
    config = write_station(folder, "cpu", defects_per_m=defects_per_m, m_per_min=M_PER_MIN)
    settings = server.create()
    with mosquitto(folder) as broker, subscribed(broker) as mes:
        links = f'mqtt.port = {broker.port}\n[forward]\nname = "line-1"\n{postgres.keys(settings)}'
        config.write_text(config.read_text() + links)
        with launch("run", "--config", config) as service, client(service) as api:
            phases = [
                {"phase": name} | _phase(service, steps, phase_s)
                for name, *steps in (
                    ("undisturbed",),
                    ("PostgreSQL stopped", server.stop),
                    (
                        "PostgreSQL restarted, broker stopped",
                        server.start,
                        lambda: broker.signal(signal.SIGTERM),
                    ),
                    ("broker restarted, PostgreSQL killed", broker.start, server.kill),
                    (
                        "PostgreSQL recovers, broker killed",
                        server.start,
                        lambda: broker.signal(signal.SIGKILL),
                    ),
                    ("broker restarted", broker.start),
                    ("undisturbed",),
                )
            ]
            api.post("/rolls/1/close").raise_for_status()
            found, roll = everything(service, "/defects?roll_id=1"), service.get("/api/v1/rolls/1")
            raised = {alarm["id"] for alarm in alarms(service)}
            until(lambda: mes.records("roll")["1"] == roll and raised <= mes.records("alarm").keys())
            service.wait_for(
                lambda status: status["forward"]["connected"] and not status["forward"]["waiting"]
            )
            service.stop()
    told = {
        key: one
        for key, one in mes.records("defect").items()
        if one["roll_id"] == 1 and not one["merged_into"]
    }
    with closing(Store(folder / "data")) as store, closing(PostgresDatabase(settings)) as plant:
        (link := exchange(store, plant)).drain()  # what a stop leaves for the next start, if anything
        assert_equal(store, plant)
        counted = (tables.rolls, tables.defects, tables.stretches, catalogue.pictures, audit)
        at_plant = {table.name: len(rows(plant, table)) for table in counted}
    return {
        "phases": phases,
        "plant": at_plant | {"left_by_the_stop": link.sent, "equals_the_station": True},
        "mes": {
            "defects": len(found),
            "messages": len(mes.received),
            "repeats": len(mes.received) - len(mes.events()),
            "exactly_once_in_order": told == {one["id"]: one for one in found},
        },
    }


def _phase(service, steps, phase_s):
    """The steps lie within it, so that the moment of an outage counts too."""
    before, foreign_s, began_s = _frames(service), _foreign_cpu_s(), time.monotonic()
    for step in steps:
        step()
    time.sleep(max(0, began_s + phase_s - time.monotonic()))
    took_s, frames, lost = (late - early for late, early in zip(_frames(service), before, strict=True))
    status = service.get("/api/v1/status")
    return {
        "mean_ms": round(1000 * took_s / frames, 1),
        "p99_ms": status["latency_ms"]["recent_p99"],
        "lost": lost,
        "waiting": {link: status[link]["waiting"] for link in ("forward", "mqtt")},
        "cores_used_by_others": round((_foreign_cpu_s() - foreign_s) / phase_s, 2),
    }


def _frames(service):
    """The time that all frames took, their number, and those lost."""
    families = text_string_to_metric_families(httpx2.get(f"{service.url}/metrics", trust_env=False).text)
    values = {
        sample.name.removeprefix("wiresight_"): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("stage", "frame") == "frame"
    }
    return values["stage_seconds_sum"], values["stage_seconds_count"], values["frames_lost_total"]


def _foreign_cpu_s():
    """What the machine has spent on anything but this benchmark."""
    machine, own = psutil.cpu_times(), psutil.Process()
    own_s = sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))
    return machine.user + machine.nice + machine.system + machine.steal - own_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phase-s", type=float, default=PHASE_S, help="with less, p99 spans several phases")
    parser.add_argument("--defects-per-m", type=int, default=20)
    options = vars(parser.parse_args())
    with TemporaryDirectory() as folder, closing(postgres.Server(durable=True)) as server:
        print(json.dumps({"cores": os.cpu_count(), **outages(Path(folder), server, **options)}, indent=1))


if __name__ == "__main__":
    main()
