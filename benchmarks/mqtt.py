"""How fast a backlog drains to the broker. `benchmarks.outages` has the frame latency while it is away.

python -m benchmarks.mqtt --backlog 20000
"""

import argparse
import json
import os
import signal
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from service.launch import launch
from service.records import RollDetails
from service.store import Store
from tests.broker import mosquitto, subscribed
from tests.service.entries import defect, entry
from tests.service.running import SIMULATOR, station
from tests.waiting import until


def drain(folder, backlog):
    with closing(Store(folder / "data")) as store:
        store.open_roll(RollDetails())
        for first in range(0, backlog, 1000):
            store.commit(entry(1, map(defect, range(first, min(first + 1000, backlog)))), {})
        store.open_roll(RollDetails())
    with mosquitto(folder) as broker, subscribed(broker) as mes:
        broker.signal(signal.SIGTERM)
        text = f"{SIMULATOR}\ndefects_per_m = 0\n[mqtt]\nport = {broker.port}\nhistory = true"
        with launch(*station(folder, text)):
            broker.start()
            until(lambda: mes.received)
            start_s = time.monotonic()
            until(lambda: len(mes.received) >= backlog, timeout_s=60 + backlog / 100)
            took_s = time.monotonic() - start_s
    return {
        "backlog": backlog,
        "per_s": round(backlog / took_s),
        "exactly_once_in_order": [one["key"] for one in mes.events("defect")]
        == [f"d{n}" for n in range(backlog)],
        "load": round(os.getloadavg()[0], 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backlog", type=int, default=20_000, help="defects that wait")
    backlog = parser.parse_args().backlog
    with TemporaryDirectory() as folder:
        figures = {"cores": os.cpu_count(), "drain": drain(Path(folder), backlog)}
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
