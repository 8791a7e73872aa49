"""Real writers at once, each with connections of its own, as copies of `serve` have."""

import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
from sqlalchemy import select

from service.access import Role
from service.store import StoreError, locks, reports, reviews, schema, tables, tokens
from service.store.postgres import PostgresDatabase
from tests.service.entries import START
from tests.service.store.postgres.filling import add_roll

WRITERS = 4
OPEN = """
import sys
from service.settings.database import DatabaseSettings
from service.store.postgres.store import PlantStore
settings = DatabaseSettings.model_validate_json(sys.argv[1])
print(flush=True)
sys.stdin.read()
PlantStore(settings).close()
"""


def together(settings, work, rounds):
    """`work` gets a writer's connection, its dice and the round. All begin each round at once."""
    start = threading.Barrier(WRITERS, timeout=60)

    def write(number):
        dice = random.Random(number)
        with closing(PostgresDatabase(settings)) as database:
            for round_ in range(rounds):
                try:
                    with database.write() as connection:
                        start.wait()
                        work(connection, dice, round_)
                except threading.BrokenBarrierError:
                    return
                except Exception:
                    start.abort()
                    raise

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, range(WRITERS)))


def test_copies_that_start_together_migrate_once(server, monkeypatch):
    *_, before, head = schema.revisions()
    upgrade = schema.command.upgrade
    monkeypatch.setattr(schema.command, "upgrade", lambda config, _: upgrade(config, before))
    with server.database(migrated=False) as settings, ExitStack() as stack:
        with closing(PostgresDatabase(settings)) as older, older.write() as connection:
            schema.migrate(connection)
        command, pipes = [sys.executable, "-c", OPEN, settings.model_dump_json()], subprocess.PIPE
        copies = [stack.enter_context(subprocess.Popen(command, stdin=pipes, stdout=pipes)) for _ in range(2)]
        assert all(copy.stdout.readline() for copy in copies)
        for copy in copies:
            copy.stdin.close()
        assert [copy.wait() for copy in copies] == [0, 0]
        found = server.sql("SELECT action, subject FROM audit", settings.address.database)
    assert found == [("database.migrate", head)]


def test_report_numbers_have_no_gap_and_no_twin(plant, settings):
    kept = []

    def release(connection, dice, _round):
        number = reports.next_number(connection)
        words = dict.fromkeys(("released_by", "outcome", "digest", "content"), "")
        reports.add(connection, number, {}, roll_id=number, revision=1, released=START, **words)
        if dice.random() < 0.3:
            connection.rollback()
        else:
            kept.append(number)

    together(settings, release, 8)
    assert sorted(kept) == list(range(1, len(kept) + 1))


def test_a_name_gets_one_live_token(plant, settings):
    def create(connection, _dice, round_):
        with suppress(tokens.TokenError):
            tokens.create(connection, f"name {round_}", Role("qa"), "test")

    together(settings, create, 5)
    with plant.database.read() as connection:
        assert [row["name"] for row in tokens.every(connection)] == [f"name {n}" for n in range(5)]


def test_a_defects_state_is_what_its_reviews_come_to_and_nobody_deadlocks(plant, settings):
    ids = [f"{station}{number}" for station in "abc" for number in range(3)]
    with plant.database.write() as connection:
        for station in "abc":
            add_roll(connection, station, [id_ for id_ in ids if id_[0] == station])

    def review(connection, dice, _round):
        decision = dice.choice(["confirm", "reject", "relabel"])
        label = dice.choice(["kink", "stain"]) if decision == "relabel" else None
        reviews.add(connection, dice.sample(ids, 4), decision, label=label)

    together(settings, review, 10)
    with plant.database.read() as connection:
        for defect in connection.execute(select(tables.defects)):
            words = reviews.page(connection, defect.id, None, 100)
            label = next((word["label"] for word in words if word["label"]), None)
            state = "reject" if words[0]["decision"] == "reject" else "relabel" if label else "confirm"
            assert (defect.review_state, defect.review_label) == (state, label)


def test_a_station_waits_for_its_own_writer_and_no_other(plant, settings):
    with plant.database.write() as connection:
        mine, other = add_roll(connection, "a", ["a1"]), add_roll(connection, "b", ["b1"])
    with plant.database.write() as first, closing(PostgresDatabase(settings, statement_s=0.3)) as hasty:
        locks.stations(first, ["a"])
        with hasty.write() as second:
            locks.of_rolls(second, [other])
        with pytest.raises(StoreError, match="holds a lock"), hasty.write() as second:
            locks.of_rolls(second, [mine])


def test_no_transaction_is_open_beside_a_migration(plant, settings):
    with closing(PostgresDatabase(settings, statement_s=0.3)) as hasty:
        with plant.database.read(), pytest.raises(StoreError, match="holds a lock"), hasty.write(alone=True):
            pass
        with plant.database.write(alone=True):
            for begin in (hasty.read, hasty.write):
                with pytest.raises(StoreError, match="being migrated"), begin():
                    pass
