"""Stations forward while QA reviews and releases and retention removes. WIRESIGHT_STATIONS=20 for more."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sqlalchemy import func, select

from service.grading.release import release
from service.plant.config import Central
from service.settings.pictures import PictureKeeping
from service.store import catalogue, reports, reviews
from service.store.postgres.retention import remove_batch
from service.store.tables import defects, rolls
from tests.service.plant.floor import Mill

STATIONS = int(os.environ.get("WIRESIGHT_STATIONS", "3"))
ROUNDS = 3


def states(store):
    with store.database.read() as connection:
        return dict(connection.execute(select(defects.c.id, defects.c.review_state)).all())


def test_nobody_deadlocks_and_both_sides_end_alike(plant, settings, tmp_path):
    def forward(mill):
        for number in range(ROUNDS):
            mill.wind(2, 25 + number, (15, 21 + number))
            release(mill.store, mill.station, 1, "station", None)
            mill.send()

    def review(seed):
        dice = random.Random(seed)
        for _ in range(ROUNDS * STATIONS):
            chosen = dice.sample([key for key in states(plant) if ".2.d" in key], 3)
            with plant.database.write() as connection:
                reviews.add(connection, chosen, dice.choice(["confirm", "reject"]))
            remove_batch(plant.database, PictureKeeping(max_pictures_gb=1e-9))

    def release_all():
        for roll_id in closed:
            release(plant, Central(database=settings), roll_id, "plant", None)

    with ExitStack() as stack, ThreadPoolExecutor(STATIONS + 4) as pool:
        mills = [Mill(stack, tmp_path, f"line-{number}", settings) for number in range(STATIONS)]
        list(pool.map(Mill.send, mills))
        with plant.database.read() as connection:
            closed = connection.scalars(select(rolls.c.id).where(rolls.c.closed.is_not(None))).all()
        works = [pool.submit(forward, mill) for mill in mills]
        works += [pool.submit(review, 1), pool.submit(review, 2), pool.submit(release_all)]
        for work in works:
            work.result()
        list(pool.map(Mill.send, mills))
        assert states(plant) == {key: state for mill in mills for key, state in states(mill.store).items()}
    with plant.database.read() as connection:
        numbers = sorted(connection.scalars(select(reports.reports.c.number)))
        listed_bytes = connection.scalar(select(func.sum(catalogue.pictures.c.size_bytes))) or 0
        assert catalogue.removable_bytes(connection) == listed_bytes
    assert numbers == list(range(1, max(len(numbers), STATIONS) + 1))
