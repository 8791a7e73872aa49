"""A data folder with one closed roll. One defect in forty has a picture and a review."""

import random
from contextlib import closing
from pathlib import Path

import numpy as np
from sqlalchemy import insert, update

from benchmarks.interfaces import frame
from models.recipe import DEFAULT_RECIPE
from service.api.filters import CLASSES
from service.records import Evidence, RollDetails, Setup
from service.store import Store, tables
from tests.service.entries import START, defect, entry, stretch

APART_MM, PICTURED, SIDE_PX = 100, 40, 256


def stock(data_dir: Path, count: int) -> None:
    chance, recipe = random.Random(0), DEFAULT_RECIPE
    setup = Setup(recipe.name, recipe.version, "m1", recipe.mm_per_px, True)
    stretches = [
        stretch(number, "dark") if number % 100 == 99 else stretch(number, setup=setup)
        for number in range(count)
    ]
    defects = []
    for number in range(count):
        x_mm, y_mm = APART_MM * number + chance.uniform(0, 60), chance.uniform(0, 160)
        place = {"along_mm": (x_mm, x_mm + chance.uniform(2, 20)), "across_mm": (y_mm, y_mm + 6)}
        defects.append(defect(number, label=chance.choice(CLASSES), **place))
    mask = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    mask[100:150, 100:150] = 255
    evidence = Evidence(frame((SIDE_PX, SIDE_PX)), mask)
    with closing(Store(data_dir)) as store:
        roll_id = store.open_roll(RollDetails())
        pictures = {one.id: store.pictures.save(roll_id, evidence) for one in defects[::PICTURED]}
        store.commit(entry(roll_id, defects, stretches), pictures)
        store.open_roll(RollDetails())
        review = {"decision": "confirm", "note": "", "reviewer": "qa", "created": START}
        with store.database.write() as connection:
            connection.execute(insert(tables.reviews), [review | {"defect_id": one} for one in pictures])
            shown = tables.defects.c.picture.is_not(None)
            connection.execute(update(tables.defects).where(shown).values(review_state="confirm"))
