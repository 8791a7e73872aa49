"""Kills the service's processes at random moments while a simulated line runs on, and checks the records."""

import random
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import cv2
import httpx2
import numpy as np
import psutil

from service.launch import launch, spawn
from service.line.simulation import STARTED, simulated_roll
from service.settings.position import MM_PER_S
from service.station import load_station
from tests.service.running import child, client, everything, more_frames, running, station, stretches

VICTIMS = ("inspection", "source", "main", "both children", "all", "main, while it starts")
LINE = """
[source]
kind = "simulator"
size_px = [640, 1088]
fps = 8
m_per_min = 0.6
defects_per_m = 12
seed = {}"""
LONGEST_LIFE_S = 2.5
OUTLASTS_VIEWS = 0.8  # what is left of the view then holds no whole defect


class Witness:
    """Remembers all that the API has shown or accepted."""

    def __init__(self):
        self.defects, self.alarms, self.reviews = set(), set(), set()
        self.inspected_mm = 0.0

    def watch(self, service, for_s):
        until_s = time.monotonic() + for_s
        with client(service) as api:
            while True:
                roll = api.get("/rolls/1").json()
                assert roll["closed"] is None
                assert roll["length_mm"] - roll["uninspected_mm"] >= self.inspected_mm - 0.01
                self.inspected_mm = roll["length_mm"] - roll["uninspected_mm"]
                self.alarms |= {alarm["id"] for alarm in api.get("/alarms?limit=10").json()["items"]}
                for defect in api.get("/defects?limit=10").json()["items"]:
                    if defect["id"] not in self.defects:
                        self.defects.add(defect["id"])
                        if api.post(
                            f"/defects/{defect['id']}/reviews", json={"decision": "confirm"}
                        ).is_success:
                            self.reviews.add(defect["id"])
                if time.monotonic() >= until_s:
                    return
                time.sleep(0.05)

    def missing(self, service):
        with client(service) as api:
            pictures = (api.get(f"/defects/{one}/image") for one in self.defects)
            return {
                "defects": sum(not api.get(f"/defects/{one}").is_success for one in self.defects),
                "pictures": sum(not _is_picture(picture) for picture in pictures),
                "reviews": sum(
                    not api.get(f"/defects/{one}/reviews").json().get("items") for one in self.reviews
                ),
                "alarms": sum(not api.get(f"/alarms/{one}").is_success for one in self.alarms),
            }


def endure(folder, victims, seed):
    """Kills each of `victims` in turn, and gives the counts."""
    chance, witness, command = random.Random(seed), Witness(), station(folder, LINE.format(seed))
    blind_at, leftovers = [], []
    with ExitStack() as life:
        service = life.enter_context(launch(*command))
        for victim in victims:
            more_frames(service)
            witness.watch(service, chance.uniform(0, LONGEST_LIFE_S))
            if victim in ("inspection", "source", "both children"):
                names = ("source", "inspection") if victim == "both children" else (victim,)
                killed_at = _kill_children(service, names)
                blind_at += [] if victim == "inspection" else [killed_at]
                continue
            blind_at.append(time.time())
            leftovers += _kill_main(service, with_children=victim == "all")
            life.close()
            if victim == "main, while it starts":
                with spawn(*command) as starting:
                    time.sleep(chance.uniform(0, LONGEST_LIFE_S))
                    leftovers += _kill_main(starting, with_children=False)
            service = life.enter_context(launch(*command))
        more_frames(service)
        gaps = [
            (_seconds(s["started"]), _seconds(s["ended"]))
            for s in stretches(service)
            if not s["length_known"]
        ]
        return {
            "kills": dict(Counter(victims)),
            "shown": {name: len(getattr(witness, name)) for name in ("defects", "reviews", "alarms")},
            "missing": witness.missing(service),
            "rolls": len(everything(service, "/rolls")),
            "downtimes_not_booked": sum(not any(a - 1 <= at <= b for a, b in gaps) for at in blind_at),
            "left_behind": leftovers,
        } | _against_the_truth(service, folder, gaps)


def _kill_children(service, names):
    before = service.get("/api/v1/status")["restarts"]
    for victim in [child(service, name) for name in names]:
        victim.kill()
    killed_at = time.time()
    service.wait_for(lambda status: all(status["restarts"][name] > before[name] for name in names))
    return killed_at


def _kill_main(service, with_children):
    """Gives the processes and the shared memory that outlive it."""
    main = psutil.Process(service.process.pid)
    main.suspend()  # so that it starts no child between the listing and its end
    children = main.children(recursive=True)
    shared = {area.path for area in main.memory_maps() if area.path.startswith("/dev/shm/")}
    for process in (main, *(children if with_children else ())):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    service.process.wait()
    deadline_s = time.monotonic() + 30
    while any(map(running, children)) and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return [str(one) for one in children if running(one)] + [path for path in shared if Path(path).exists()]


def _against_the_truth(service, folder, gaps):
    """Traces each record to a simulated defect, by its lane and where the line stood at its first sight.

    On a busy machine a restart can outlast the view. Its two sides may then show only a defect's two ends.
    """
    settings, recipe = load_station(folder / "station.toml")
    roll, view_mm = simulated_roll(settings.source, recipe), settings.source.size_px[1] * recipe.mm_per_px
    start_s = (settings.data_dir / STARTED).stat().st_mtime

    def travel_mm(at_s):
        return (at_s - start_s) * settings.source.m_per_min * MM_PER_S

    end_mm, traced, eras = travel_mm(time.time()), Counter(), set()
    outlasted_s = [(a + b) / 2 for a, b in gaps if travel_mm(b) - travel_mm(a) > OUTLASTS_VIEWS * view_mm]
    records = sorted(everything(service, "/defects"), key=lambda record: record["first_seen"])
    for record in records:
        top_mm = travel_mm(_seconds(record["first_seen"]))
        near = [
            truth
            for truth in roll.defects_between(top_mm - 10, top_mm + view_mm + 10)
            if truth.across_mm[0] - 3 <= record["across_mm"] <= truth.across_mm[1] + 3
        ]
        found = min(near, key=lambda truth: (truth.label != record["class"], traced[truth]), default=None)
        traced[found] += 1
        eras.add((found, sum(at_s < _seconds(record["first_seen"]) for at_s in outlasted_s)))
    split = sum(truth is not None for truth, _ in eras) - len({truth for truth, _ in eras} - {None})
    passed = roll.defects_between(0, end_mm)
    return {
        "metres": round(end_mm / 1000, 2),
        "position_error_mm": round(service.get("/api/v1/status")["position_mm"] - travel_mm(time.time())),
        "defects_that_passed": len(passed),
        "not_recorded": sum(truth not in traced or not traced[truth] for truth in passed),
        "doubled": sum(count - 1 for truth, count in traced.items() if truth and count) - split,
        "split_by_a_long_restart": split,
        "invented": traced[None],
    }


def _is_picture(answer: httpx2.Response):
    return answer.is_success and cv2.imdecode(np.frombuffer(answer.content, np.uint8), 0) is not None


def _seconds(moment):
    return datetime.fromisoformat(moment).timestamp()
