"""Runs the real service on frames that are rendered beforehand, and reads its own figures."""

import json
import platform
import re
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from service.launch import TIMEOUT_S, Service, launch
from service.line.tally import BUDGET_MS

FPS = 49.5
SIZE_PX = (2048, 1088)
SAMPLE_S = 1.0
PROPORTIONAL_EVERY = 10  # samples; it takes milliseconds, in which a page fault would wait
START_S = 1800.0  # TensorRT builds its engines on the first start
# The loop holds one defect of each class and three of other kinds. However short the run, over half of its
# frames show one.
SIMULATOR = {
    "size_px": SIZE_PX,
    "fps": FPS,
    "defects_per_m": 8,
    "anomalies_per_m": 5,
    "loop_mm": 630,
    "seed": 2,
}


def run_benchmark(minutes: float, provider: str) -> dict[str, Any]:
    frames = round(minutes * 60 * FPS)
    with TemporaryDirectory(prefix="wiresight-bench-") as folder:
        config = write_station(Path(folder), provider, frames=frames)
        with launch("run", "--config", config, start_s=START_S) as service:
            figures = measure(service, frames)
    return {"minutes": minutes, "fps": FPS, "size_px": SIZE_PX} | figures


def write_station(folder: Path, provider: str, **more: float) -> Path:
    """`more` goes under [source]."""
    config, source = folder / "station.toml", {"kind": "simulator"} | SIMULATOR | more
    keys = {"provider": provider, "api.port": 0} | {f"source.{key}": source[key] for key in source}
    config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return config


def measure(service: Service, frames: int) -> dict[str, Any]:
    """Watches a running service until its source has made this many frames."""
    main = psutil.Process(service.process.pid)
    samples, shared_once_mb = [_sample(main)], _proportional_mb(main)
    deadline_s = time.monotonic() + frames / FPS + TIMEOUT_S
    status = service.wait_for(lambda _: True)
    while status["frames"]["inspected"] + status["frames"]["lost"] < frames and time.monotonic() < deadline_s:
        time.sleep(SAMPLE_S)
        sample, status = _sample(main), service.wait_for(lambda _: True)
        if status["frames"]["received"] + status["frames"]["lost"] < frames:  # or the children may be gone
            samples.append(sample)
            if len(samples) % PROPORTIONAL_EVERY == 0:
                shared_once_mb = max(shared_once_mb, _proportional_mb(main))
    (start_s, start_cpu_s, start_mb), (end_s, end_cpu_s, end_mb) = samples[0], samples[-1]
    counts, latency = status["frames"], status["latency_ms"]
    checks = {
        f"{frames - counts['inspected']} frames were not inspected": counts["inspected"] < frames,
        f"p99 is {latency['p99']:.1f} ms": latency["p99"] > BUDGET_MS,
        f"{counts['uninspectable']} frames were uninspectable": counts["uninspectable"] > 0,
        "records were not stored": status["storage"]["dropped"] > 0 or status["storage"]["error"],
    }
    shortfalls = [problem for problem, found in checks.items() if found]
    return {key: status[key] for key in ("frames", "nets", "latency_ms", "provider", "warnings")} | {
        "share_with_findings": round(counts["failed"] / max(counts["inspected"], 1), 3),
        "memory_mb": {
            "start": start_mb,
            "end": end_mb,
            "peak": max(sample[2] for sample in samples),
            "shared_once": shared_once_mb,
        },
        "cpu": {
            "model": _cpu_model(),
            "cores": len(main.cpu_affinity()),
            "cores_used": round((end_cpu_s - start_cpu_s) / max(end_s - start_s, SAMPLE_S), 2),
        },
        "budget_ms": BUDGET_MS,
        "holds_budget": not shortfalls,
        "shortfalls": shortfalls,
    }


def _sample(main: psutil.Process) -> tuple[float, float, int]:
    """The time, and all the processes' CPU seconds and resident megabytes."""
    cpu_s = resident_bytes = 0.0
    for process in (main, *main.children()):
        with suppress(psutil.NoSuchProcess):
            cpu_s += sum(process.cpu_times()[:4])  # its own, and its ended children's
            resident_bytes += process.memory_info().rss
    return time.monotonic(), cpu_s, round(resident_bytes / 1e6)


def _proportional_mb(main: psutil.Process) -> int:
    """Resident memory, with the ring and the libraries that the processes share counted once."""
    total_bytes = 0
    for process in (main, *main.children()):
        with suppress(psutil.NoSuchProcess):
            total_bytes += process.memory_full_info().pss
    return round(total_bytes / 1e6)


def _cpu_model() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()
