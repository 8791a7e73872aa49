"""Builds a history in a folder, or opens the one that is there, and serves it."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
from sqlalchemy import Connection

from benchmarks.history import records
from service.store import Store, files, sqlite
from service.store.database import Transactions
from service.store.postgres import PostgresDatabase
from service.store.postgres.store import PlantStore
from service.store.rollups import triggers
from tests import postgres

STATIONS = 20
BULK = "('defects', 'stretches', 'reviews')"
# By dialect: what is quicker made after the rows, as the statements that drop it and that make it.
LATER = {
    "sqlite": "SELECT 'DROP INDEX ' || name, sql FROM sqlite_master"
    f" WHERE type = 'index' AND sql IS NOT NULL AND tbl_name IN {BULK}",
    "postgresql": "SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes"
    f" WHERE left(indexname, 3) <> 'pk_' AND tablename IN {BULK} UNION ALL"
    " SELECT concat('ALTER TABLE ', conrelid::regclass, ' DROP CONSTRAINT ', conname),"
    " concat('ALTER TABLE ', conrelid::regclass, ' ADD CONSTRAINT ', conname, ' ', pg_get_constraintdef(oid))"
    f" FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text IN {BULK}",
}
SETTINGS = {"shared_buffers": "1GB", "wal_level": "minimal", "max_wal_senders": 0, "fsync": "off"}

Opened = tuple[Transactions, list[str]]  # and the arguments for Python that serve it


@contextmanager
def station(folder: Path, defects: int, port: int) -> Iterator[Opened]:
    if not _built(folder):
        Store(folder).close()
        with sqlite.visit(folder / files.DATABASE) as connection:
            connection.exec_driver_sql("ROLLBACK")
            for pragma in (
                "journal_mode = OFF",
                "synchronous = OFF",
                "foreign_keys = OFF",
                "cache_size = -500000",
            ):
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            _fill(connection, defects, 0)
        (folder / "built").touch()
    with closing(Store(folder)) as store:
        yield store.database, ["-m", "benchmarks.history.station", str(folder), str(port)]


@contextmanager
def plant(folder: Path, defects: int, port: int) -> Iterator[Opened]:
    built = _built(folder)
    with closing(postgres.Server(durable=True, **SETTINGS)) as server:
        server.stop()
        if not built:
            for path in (server.data, server.password_file):
                shutil.move(path, folder)
        server.data, server.password_file = folder / server.data.name, folder / server.password_file.name
        server.password = server.password_file.read_text()
        server.start()
        settings = server.login("plant_1") if built else server.create(migrated=False)
        try:
            with closing(PostgresDatabase(settings, statement_s=0)) as database:
                if not built:
                    PlantStore(settings).close()
                    with database.write() as connection:
                        connection.exec_driver_sql("SET LOCAL work_mem = '256MB'")
                        connection.exec_driver_sql("SET LOCAL maintenance_work_mem = '1GB'")
                        _fill(connection, defects, STATIONS)
                    server.sql("VACUUM ANALYZE", settings.address.database)
                    (folder / "built").touch()
                config = folder / "plant.toml"
                sections = f'[api]\nport = {port}\n[plant]\ntime_zone = "{records.ZONE}"\n'
                config.write_text(f"[database]\n{postgres.keys(settings)}{sections}")
                yield database, ["-m", "service", "serve", "--config", str(config)]
        finally:
            server.stop()


@contextmanager
def serving(arguments: list[str], port: int) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    try:
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/api/v1", timeout=120, trust_env=False
        ) as client:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    client.get("/plant").raise_for_status()
                    break
                time.sleep(0.2)
            yield client, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def _built(folder: Path) -> bool:
    """Clears away a build that was broken off."""
    if (folder / "built").exists():
        return True
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return False


def _fill(connection: Connection, defects: int, stations: int) -> None:
    later = connection.exec_driver_sql(LATER[connection.dialect.name]).all()
    triggers.remove(connection)
    for drop, _ in later:
        connection.exec_driver_sql(drop)
    began_s = time.monotonic()
    records.write(connection, defects, stations)
    print(f"records after {time.monotonic() - began_s:.0f} s", flush=True)
    triggers.install(connection)
    print(f"roll-ups after {time.monotonic() - began_s:.0f} s", flush=True)
    for _, make in later:
        connection.exec_driver_sql(make)
    print(f"indexes after {time.monotonic() - began_s:.0f} s", flush=True)
