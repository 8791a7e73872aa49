"""Builds the rig's GenTL producer."""

import subprocess
from pathlib import Path

PACKAGES = ("gcc", "libc6-dev", "pkg-config", "libaravis-dev", "libusb-1.0-0-dev")
_SOURCE = Path(__file__).with_name("producer.c")
_BUILT = Path(__file__).parents[2] / "build" / "rig" / "aravis.cti"


def build():
    if not _BUILT.exists() or _BUILT.stat().st_mtime < _SOURCE.stat().st_mtime:
        _BUILT.parent.mkdir(parents=True, exist_ok=True)
        aravis = subprocess.check_output(["pkg-config", "--cflags", "--libs", "aravis-0.8"], text=True)
        # GLib cannot be unloaded, and GenTL's names also exist in the library that loads this one.
        linking = ["-shared", "-fPIC", "-Wl,-z,nodelete", "-Wl,-Bsymbolic"]
        subprocess.run(["gcc", "-O1", "-Wall", *linking, _SOURCE, "-o", _BUILT, *aravis.split()], check=True)
    return _BUILT
