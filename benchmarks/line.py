"""Frame latency in one run: from memory, through the GigE rig, at a slow rate, and stock EfficientNetV2-S.

python -m benchmarks.line --minutes 10
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from service.benchmark import measure, run_benchmark, write_station
from service.launch import launch

SLOW_FRAMES = 60


def one_a_second():
    """Threads and caches go cold between frames."""
    with TemporaryDirectory() as folder:
        config = write_station(Path(folder), "cpu", fps=1, frames=SLOW_FRAMES, m_per_min=0.6)
        with launch("run", "--config", config) as service:
            return measure(service, SLOW_FRAMES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10.0, help="for each of the two sources")
    minutes = parser.parse_args().minutes

    def run(*arguments):
        return json.loads(subprocess.check_output([sys.executable, "-m", *arguments]).splitlines()[-1])

    figures = {
        "memory": run_benchmark(minutes, "cpu"),
        "gige": run("benchmarks.gige", "--minutes", str(minutes)),
        "one_a_second": one_a_second(),
        "stock_ms": run("benchmarks.stock_net"),
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
