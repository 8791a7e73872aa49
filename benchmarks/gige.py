"""Full frames at full rate through the GigE rig and the real service. Prints one JSON object.

    python -m benchmarks.gige --minutes 10

The emulated camera runs on the same cores as the service, which a real camera does not.
"""

import argparse
import json
import os
import sys

from acquisition.simulator import Roll
from service.benchmark import FPS, SIZE_PX, measure
from tests.rig import namespace
from tests.rig.station import running_station

MM_PER_FRAME = 400 / 60 / FPS  # 0.4 m/min
LOOP_MM, DEFECTS_PER_M = 630, 8  # the same roll as in `wiresight bench`


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=1.0)
    minutes = parser.parse_args().minutes
    if not namespace.inside():
        os.execvp("unshare", namespace.command(*sys.orig_argv))

    frames = round(minutes * 60 * FPS)
    roll = Roll(defects_per_m=DEFECTS_PER_M, width_mm=SIZE_PX[0] * 0.086)
    with running_station(roll, LOOP_MM, MM_PER_FRAME, lifetime_s=round(minutes * 60) + 600) as (
        mako,
        service,
    ):
        before = mako.state()
        mako.pulse(frames, 1 / FPS)
        figures = measure(service, frames)
        after = mako.state()
    camera = {key: after[key] for key in ("exposed", "ignored", "resent")}
    camera["cores_used"] = round((after["cpu_s"] - before["cpu_s"]) * FPS / frames, 2)
    print(json.dumps({"minutes": minutes, "fps": FPS, "size_px": SIZE_PX} | figures | {"camera": camera}))


if __name__ == "__main__":
    main()
