"""Reports of made-up rolls, drafted by the real grading but with no database."""

import io
import random
from datetime import timedelta

import numpy as np
from PIL import Image

from models.recipe import DEFAULT_RECIPE, Recipe
from service.grading.drafting import draft
from service.grading.outfit import Outfit
from service.grading.recipes import Ran
from service.grading.report import Release
from service.grading.wound import Flaw, Length, Wound
from service.pdf.order import Order
from service.records import Setup
from service.station import Station
from tests.service.entries import START

CLASSES = ("hole", "missing_warp", "missing_weft", "dense_warp", "dense_weft", "anomaly")
PLANT = {"name": "安平金属丝网有限公司", "line": "Loom 3", "time_zone": "Asia/Shanghai"}
ROLL = {"id": 7, "name": "A-2703", "order": "PO 4471", "lot": "L-88", "width_mm": 1220, "held": None}
GRADE = {"grades": {"A": 10, "B": 40}, "max_uninspected_mm": 500}
MEANS_MM = (2.54, 2.55, 2.04, 2.05, 0.5, 0.49)


def picture():
    y, x = np.mgrid[:160, :224]
    void = (abs(x - 112) < 36) & (abs(y - 80) < 30)
    wires = ((x % 24 < 5) | (y % 24 < 5)) & ~void
    files = io.BytesIO(), io.BytesIO()
    Image.fromarray(np.where(wires, 200, 30).astype(np.uint8)).save(files[0], "JPEG")
    Image.fromarray(void).save(files[1], "PNG")
    return files[0].getvalue(), files[1].getvalue()


def flaws(count, length_mm, classes):
    chance = random.Random(1)
    for n in range(count):
        label, along_mm = classes[n % len(classes)], length_mm * chance.uniform(0.03, 0.9)
        long_mm = chance.uniform(20, 300) if label.endswith("warp") else chance.uniform(3, 12)
        left_mm = chance.uniform(10, 160)
        across_mm = (6, 176) if label.endswith("weft") else (left_mm, left_mm + 6)
        review = (None, "confirm", "relabel")[n % 3]
        yield Flaw(along_mm, along_mm + long_mm, f"d{n}", long_mm, across_mm, label, label, review, False)


def order(
    defects=0,
    gaps=None,  # by the number of a 100 mm stretch, its reason
    *,
    length_mm=30_000,
    classes=CLASSES,
    roll=None,
    plant=None,
    recipe=None,
    marks=(),
    calibrated=True,
    released_by="Li Wei",
    **options,
):
    recipe = Recipe.model_validate(dict(DEFAULT_RECIPE) | {"grade": GRADE} | (recipe or {}))
    station = Station(data_dir="data", source={"kind": "simulator"}, plant=PLANT | (plant or {}))
    row = ROLL | {"opened": START, "closed": START + timedelta(minutes=75)} | (roll or {})
    setup = Setup(recipe.name, "3f9a1c20d7e4", "b41c77e09a52", 0.086, calibrated)
    wound = Wound(row, station.plant.camera_to_cutter_mm, 0, length_mm, marks=list(marks))
    wound.leaders = [mark[:2] for mark in marks if mark[2] == "leader"]
    for n in range(int(max((end for _, end in wound.leaders), default=0)) // 100, length_mm // 100):
        reason, span = (gaps or {}).get(n), (100.0 * n, 100.0 * n + 100)
        wound.lengths.append(Length(*span, reason, reason != "source_down", (6, 176), setup, MEANS_MM))
        wound.estimates += [span] * (reason == "source_down")
    wound.flaws = sorted(flaws(defects, length_mm, classes))
    wound.pictures = {flaw.id: flaw.id for flaw in wound.flaws}
    inspected = [length for length in wound.lengths if length.reason is None]
    ran = [Ran(recipe.name, setup.recipe_version, 1, recipe, inspected)] if inspected else []
    report = draft(wound, ran, Outfit.of(station), None)
    changes = {"made": START + timedelta(hours=20)}
    if released_by:
        release = Release(number=41, revision=2, supersedes=38, by=released_by, at=changes["made"])
        changes |= {"release": release, "provisional": False}
    return Order(report.model_copy(update=changes), dict.fromkeys(report.pictures, picture()), **options)
