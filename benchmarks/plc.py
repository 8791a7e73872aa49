"""From a frame's verdict to the registers, and on to a Modbus client, on simulated full frames.

python -m benchmarks.plc --seconds 30

`to_register` runs the inspection loop's steps here, and times from the verdict until a read shows it.
The other runs are of the service at 49.5 frames/s: with no client, with one that asks as fast as the server
lets it, and with others flooding too. There a verdict's latency is its age in the first answer that has it,
plus that request's whole round trip, so it is an upper bound.
"""

import argparse
import json
import os
import shutil
import struct
import threading
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from models.cascade import Cascade
from service.benchmark import FPS, write_station
from service.launch import launch
from service.line.child import Board
from service.line.inspector import Inspector
from service.line.report import Handover
from service.line.simulation import RunningLine
from service.plc.registers import Registers
from service.plc.signaller import Signaller
from service.roll.bookmark import Bookmark
from service.station import load_station
from tests.service.plc.master import READY, Raw, framed, port_of
from tests.waiting import until

LINK = 'modbus.port = 0\nmodbus.writers = ["127.0.0.1"]\nmarker.distance_mm = 20\n'
FLOODERS = 8


def spread(latencies_ms):
    percentiles = np.percentile(latencies_ms, (50, 99, 100)).round(2).tolist()
    return {"verdicts": len(latencies_ms)} | dict(
        zip(("p50_ms", "p99_ms", "max_ms"), percentiles, strict=True)
    )


def to_register(config, seconds):
    station, recipe = load_station(config)
    inspector = Inspector(station, Cascade(recipe, "cpu"), Handover(Bookmark(1, datetime.now(UTC))))
    board, latencies_ms = Board(), []
    signaller, registers = Signaller(station, inspector, board), Registers(board.plc, station.modbus, None)
    station.data_dir.mkdir()
    with closing(RunningLine(station, station.source, recipe)) as source:
        while len(latencies_ms) < seconds * FPS:
            if frame := source.read(1.0):
                inspector.take(frame)
                verdict_s = time.perf_counter()
                signaller.turn(took_frame=True)
                shown = registers.read(0, 54)
                latencies_ms.append((time.perf_counter() - verdict_s) * 1000)
                assert shown[17] == len(latencies_ms) % 65536
                inspector.books.take_entry()
    shutil.rmtree(station.data_dir)
    return spread(latencies_ms)


def watch(service, plc, seconds):
    latencies_ms, seen, answered_s = [], None, 0.0
    lost = service.get("/api/v1/status")["frames"]["lost"]
    psutil.cpu_percent()
    end_s = time.monotonic() + seconds
    time.sleep(0 if plc else seconds)
    while (asked_s := time.monotonic()) < end_s:
        verdicts, age_us = struct.unpack(">ii", struct.pack(">4H", *plc.read(16, 4)))
        now_s = time.monotonic()
        if seen is not None and verdicts > seen:
            latencies_ms.append(age_us / 1000 + (now_s - asked_s) * 1000)
            latencies_ms += [(now_s - answered_s) * 1000] * (verdicts - seen - 1)  # those it never saw
        seen, answered_s = verdicts, asked_s
    status = service.get("/api/v1/status")
    return (spread(latencies_ms) if plc else {}) | {
        "frame_p99_ms": status["latency_ms"]["recent_p99"],
        "frames_lost": status["frames"]["lost"] - lost,
        "machine_busy_pct": psutil.cpu_percent(),
    }


def flood(client):
    requests = framed(struct.pack(">BHH", 3, 0, 110)) * 100
    with suppress(OSError):
        while True:
            client.sendall(requests)
            client.recv(1 << 16)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30.0, help="for each run")
    seconds = parser.parse_args().seconds
    figures = {"cores": len(os.sched_getaffinity(0)), "busy_before_pct": psutil.cpu_percent(1)}
    with ExitStack() as stack:
        config = write_station(Path(stack.enter_context(TemporaryDirectory())), "cpu")
        config.write_text(config.read_text() + LINK)
        figures["to_register"] = to_register(config, seconds)
        service = stack.enter_context(launch("run", "--config", config))
        plc = stack.enter_context(Raw(port := port_of(service)))
        until(lambda: plc.read(READY)[0] and plc.read(17)[0] > 50)
        figures["no_client"] = watch(service, None, seconds)
        figures["one_client"] = watch(service, plc, seconds)
        for _ in range(FLOODERS):
            client = stack.enter_context(Raw(port, "127.0.0.2"))
            threading.Thread(target=flood, args=(client,), daemon=True).start()
        figures["flooded"] = watch(service, plc, seconds)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
