"""Times each feature on a small and a tenfold job: `python -m benchmarks.features [PART ...]`.

Figures are milliseconds of CPU, with child processes, unless a line says otherwise. All input is simulated.
"""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

PARTS = ("pictures", "records", "plant", "training")
TOO_STEEP = 13  # ten, and room for noise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    print(f"{'small':>9} {'tenfold':>9} {'ratio':>6}")
    for part in parts:
        with TemporaryDirectory() as folder:
            for name, small_ms, large_ms in import_module(f"benchmarks.features.{part}").lines(Path(folder)):
                if large_ms is None:
                    print(f"{small_ms:9.1f} {'':16}  {name}", flush=True)
                    continue
                ratio = large_ms / max(small_ms, 1e-3)
                remark = "  GROWS FASTER THAN ITS JOB" * (ratio > TOO_STEEP)
                print(f"{small_ms:9.1f} {large_ms:9.1f} {ratio:6.1f}  {name}{remark}", flush=True)


if __name__ == "__main__":
    main()
