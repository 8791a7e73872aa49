"""Several full-size simulated cameras over one roll: frame latency, memory, and records against the truth.

python -m benchmarks.wide --cameras 2 7 12
"""

import argparse
import json
import re
import urllib.request
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from service.launch import launch
from service.line.mounting import mounts, seams
from service.line.simulation import station_roll
from service.logs import CHILD_PREFIX
from service.settings.position import MM_PER_S
from service.station import load_station
from tests.service.running import everything, stretches

STEP_MM, SPACING_MM, LOOP_WEFTS, PITCH_MM = 20, 156, 240, 2.54
STATION = """
provider = "cpu"
api.port = 0
[source]
kind = "simulator"
fps = {fps}
m_per_min = {m_per_min}
frames = {frames}
loop_mm = {loop_mm}
defects_per_m = 15
seed = {seed}
"""


def run(count, fps, frames, seed):
    text = STATION.format(
        fps=fps, m_per_min=fps * STEP_MM / MM_PER_S, frames=frames, loop_mm=LOOP_WEFTS * PITCH_MM, seed=seed
    )
    text += "".join(f'[[cameras]]\nname = "c{n + 1}"\nacross_mm = {n * SPACING_MM}\n' for n in range(count))
    with TemporaryDirectory(prefix="wiresight-wide-") as folder:
        (config := Path(folder, "station.toml")).write_text(text)
        with launch("run", "--config", config, start_s=600) as service:
            service.wait_for(
                lambda status: status["frames"]["inspected"] >= count * frames * 0.8, frames / fps + 60
            )
            memory_mb = memory(psutil.Process(service.process.pid))
            status = service.wait_for(lambda status: status["state"] == "finished", frames / fps + 60)
            found, booked, work_ms = (
                everything(service, "/defects"),
                stretches(service),
                mean_work_ms(service),
            )
        station, recipe = load_station(config)
    placed, length_mm = mounts(station, recipe), booked[-1]["along_to_mm"]
    roll = replace(station_roll(station, recipe), repeat_wefts=LOOP_WEFTS)
    shared = [(seam.from_mm, seam.from_mm + seam.overlap_mm) for seam in seams(placed)]
    return {
        "cameras": count,
        "width_mm": round(placed[-1].right_mm),
        "fps_each": fps,
        **{key: status[key] for key in ("frames", "latency_ms")},
        "work_ms_a_frame": round(work_ms, 2),
        "most_fps_in_all": round(1000 / work_ms),
        "memory_mb": memory_mb,
        "length_mm": round(length_mm),
        "uninspected_mm": round(sum(s["along_to_mm"] - s["along_from_mm"] for s in booked if s["reason"]), 1),
        "records": score(roll.defects_between(0, length_mm), found, shared, length_mm),
    }


def memory(main):
    """Proportional, so shared pages count once. A simulator also holds its loop, unlike a camera."""
    megabytes = Counter()
    for process in (main, *main.children()):
        with suppress(psutil.NoSuchProcess):
            name = "main" if process is main else process.name().partition(CHILD_PREFIX)[2].partition("-")[0]
            megabytes[name or "main"] += process.memory_full_info().pss / 1e6
    return {name: round(mb) for name, mb in megabytes.items()} | {"all": round(megabytes.total())}


def mean_work_ms(service):
    """A frame's time, less its wait in the queue."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{service.url}/metrics"
    ) as answer:
        lines = re.findall(r'stage_seconds_(sum|count)\{stage="(\w+)"\} (\S+)', answer.read().decode())
    values = {(kind, stage): float(value) for kind, stage, value in lines}
    return 1000 * (values["sum", "frame"] - values["sum", "queue"]) / values["count", "frame"]


def score(truths, found, shared, length_mm):
    """A defect that the roll's end cuts is left out."""

    def meets(truth, record):
        return all(
            abs(record[centre] - sum(span) / 2) < (record[size] + span[1] - span[0]) / 2
            for centre, size, span in (
                ("along_mm", "length_mm", truth.along_mm),
                ("across_mm", "width_mm", truth.across_mm),
            )
        )

    counts = Counter(dict.fromkeys(("true", "one_record", "right_class", "missed", "several_records"), 0))
    for truth in (one for one in truths if one.along_mm[1] < length_mm):
        records = [record for record in found if meets(truth, record)]
        at_seam = any(truth.across_mm[0] < right and left < truth.across_mm[1] for left, right in shared)
        counts.update(["true", ("missed", "one_record", "several_records")[min(len(records), 2)]])
        counts["right_class"] += [record["class"] for record in records] == [truth.label]
        counts["true_at_a_seam"] += at_seam
        counts["one_record_at_a_seam"] += at_seam and len(records) == 1
    return dict(counts) | {
        "false": sum(not any(meets(truth, record) for truth in truths) for record in found)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cameras", type=int, nargs="+", default=[2, 7, 12])
    parser.add_argument(
        "--fps", type=float, default=1.0, help="of each; a frame every 20 mm, so 1 is 1.2 m/min"
    )
    parser.add_argument("--frames", type=int, default=30, help="of each")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    for count in asked.cameras:
        print(json.dumps(run(count, asked.fps, asked.frames, asked.seed)), flush=True)


if __name__ == "__main__":
    main()
