"""One test on both databases. Mark it or its module `both_databases`, and open stores with `open_store`."""

import functools
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from service.store import Store, files
from service.store.postgres import PostgresDatabase
from tests import postgres

# Far quicker than a new database. The replica's role fires no trigger and checks no key.
EMPTY = """
SET session_replication_role = replica;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables
        WHERE schemaname = 'public' AND tablename NOT IN ('alembic_version', 'identity')
    LOOP EXECUTE format('DELETE FROM %I', name); END LOOP;
    PERFORM setval(oid, 1, false) FROM pg_class WHERE relkind = 'S';
END $$
"""


class Lent(PostgresDatabase):
    """Keeps its connections and compiled statements for the next test."""

    def close(self):
        pass

    def deleted(self):
        return False


class StoreOnPostgres(Store):
    """A station's store, so that a test can fill it as the line does. Its pictures are files."""

    def __init__(self, data_dir, database):
        (data_dir / files.PICTURES).mkdir(parents=True, exist_ok=True)
        self._over(data_dir, database)


@functools.cache
def _migrated():
    with TemporaryDirectory() as folder:
        Store(Path(folder)).close()
        return Path(folder, files.DATABASE).read_bytes()


def quick_store(data_dir):
    """As `Store`, but a new database is a copy of an empty one, with an identity of its own."""
    path = data_dir / files.DATABASE
    if not path.exists():
        data_dir.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_migrated())
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE identity SET station_id = ?", [uuid4().hex])
    return Store(data_dir)


@functools.cache
def _spare():
    return []


@contextmanager
def stores(dialect):
    """Gives what opens a folder's store. The same folder has the same database."""
    if dialect == "sqlite":
        yield quick_store
        return
    server, lent = postgres.shared(), {}

    def open_store(data_dir):
        if data_dir not in lent:
            lent[data_dir] = _spare().pop() if _spare() else Lent(server.create())
        return StoreOnPostgres(Path(data_dir), lent[data_dir])

    try:
        yield open_store
    finally:
        for database in lent.values():
            server.sql(EMPTY, database.settings.address.database)
            _spare().append(database)
