"""Full frames at full rate through the GigE rig and the real service. Prints one JSON object.

    python -m benchmarks.gige --minutes 10

The emulated camera runs on the same cores as the service, which a real camera does not.
"""

import argparse
import json
import os
import sys

from models.recipe import DEFAULT_RECIPE
from service.benchmark import FPS, SIMULATOR, SIZE_PX, measure
from service.line.simulation import DEFAULT_M_PER_MIN, simulated_roll
from service.settings.position import MM_PER_S
from service.station import Simulator
from tests.rig import namespace
from tests.rig.station import running_station

MM_PER_FRAME = DEFAULT_M_PER_MIN * MM_PER_S / FPS
LINE = Simulator(kind="simulator", **SIMULATOR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=1.0)
    minutes = parser.parse_args().minutes
    if not namespace.inside():
        os.execvp("unshare", namespace.command(*sys.orig_argv))

    frames = round(minutes * 60 * FPS)
    roll, lifetime_s = simulated_roll(LINE, DEFAULT_RECIPE), round(minutes * 60) + 600
    with running_station(roll, LINE.loop_mm, MM_PER_FRAME, lifetime_s=lifetime_s) as (mako, service):
        before = mako.state()
        mako.pulse(frames, 1 / FPS)
        figures = measure(service, frames)
        after = mako.state()
    camera = {key: after[key] for key in ("exposed", "ignored", "resent")}
    camera["cores_used"] = round((after["cpu_s"] - before["cpu_s"]) * FPS / frames, 2)
    print(json.dumps({"minutes": minutes, "fps": FPS, "size_px": SIZE_PX} | figures | {"camera": camera}))


if __name__ == "__main__":
    main()
