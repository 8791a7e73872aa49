"""Frame latency in one run: from memory, through the GigE rig, and stock EfficientNetV2-S beside them.

python -m benchmarks.line --minutes 10
"""

import argparse
import json
import subprocess
import sys

from service.benchmark import run_benchmark


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10.0, help="for each of the two sources")
    minutes = parser.parse_args().minutes

    def run(*arguments):
        return json.loads(subprocess.check_output([sys.executable, "-m", *arguments]).splitlines()[-1])

    figures = {
        "memory": run_benchmark(minutes, "cpu"),
        "gige": run("benchmarks.gige", "--minutes", str(minutes)),
        "stock_ms": run("benchmarks.stock_net"),
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
