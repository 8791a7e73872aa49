"""Records with plausible values, for tests of the store and the API."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from models.findings import MeshMeasurement
from service.records import DefectRecord, Entry, Evidence, Stretch

START = datetime(2026, 3, 1, 6, tzinfo=UTC)
MESH = MeshMeasurement(2.54, 2.55, 2.04, 2.05, 0.5, 0.49, 0.1, -0.2, "front", 2400)


def defect(number, **changes):
    """Defect n is 10 mm long, starts 100 n mm along, and was first seen n minutes after START."""
    seen = START + timedelta(minutes=number)
    record = DefectRecord(
        *(f"d{number}", "hole", 0.9, (100.0 * number, 100.0 * number + 10), (20.0, 26.0), seen, seen),
        *("hole", "hole", False, "void 10 mm", False, "10-mesh", "r1", "m1"),
    )
    return replace(record, **changes)


def stretch(number, reason=None, **changes):
    """Stretch n runs from 100 n mm for 100 mm."""
    record = Stretch(f"s{number}", (100.0 * number, 100.0 * number + 100), START, START, reason)
    if reason is None:
        record = replace(record, across_mm=(0.0, 176.0), frames=5, mesh=MESH)
    return replace(record, **changes)


def evidence(grey=100):
    mask = np.zeros((48, 64), np.uint8)
    mask[10:20, 30:50] = 255
    return Evidence(np.full((48, 64), grey, np.uint8), mask)


def entry(roll_id, defects=(), stretches=(), removed=()):
    return Entry(roll_id, 0.0, False, tuple(defects), tuple(stretches), tuple(removed))
