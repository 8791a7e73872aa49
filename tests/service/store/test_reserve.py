"""A start on a disk that filled while the station was off. The disk is real, in a mount namespace."""

import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from service.records import RollDetails
from service.settings.storage import Storage
from service.store import Store, reserve
from service.store.retention import Retention
from tests import needs
from tests.service.store.stock import add_defects, audited, pictured
from tests.waiting import until

SMALL_DISK = 'mount -t tmpfs -o size=12m wiresight "$0" && exec "$@" "$0"'


def test_a_start_on_a_full_disk_makes_room_and_records(tmp_path):
    on_a_small_disk = ("unshare", "--map-root-user", "--mount", "sh", "-c", SMALL_DISK, tmp_path)
    needs.debian("util-linux", "mount")
    trial = subprocess.run([*on_a_small_disk, "true"], capture_output=True, text=True)
    needs.require(trial.returncode == 0, f"needs a mount namespace: {trial.stderr}")
    program = (sys.executable, "-m", "tests.service.store.test_reserve")
    subprocess.run([*on_a_small_disk, *program], cwd=Path(__file__).parents[3], check=True)


def stop_fill_and_start(data_dir):
    settings = Storage(min_free_gb=0.005, keep_pictures_gb=0)
    with closing(Store(data_dir)) as store:
        store.open_roll(RollDetails())
        with closing(Retention(store, settings)):
            until((data_dir / reserve.NAME).exists)
        add_defects(store, 1, range(6), side=1000)
    with suppress(OSError):
        (data_dir / "filler").write_bytes(bytes(12 << 20))
    with closing(Store(data_dir)) as store:
        with closing(Retention(store, settings)):
            until(lambda: audited(store, "pictures.remove") and (data_dir / reserve.NAME).exists())
        add_defects(store, 1, [6])
        assert pictured(store)[-1] == 6


if __name__ == "__main__":
    stop_fill_and_start(Path(sys.argv[1]))
