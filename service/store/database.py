"""The connection: durable SQLite, migrated when it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event, exc

BUSY_TIMEOUT_S = 5


class StoreError(Exception):
    """The database or the picture folder is locked, full, damaged or out of reach. A retry may succeed."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver's own transactions leave out reads and schema changes, so we begin ours by hand.
            connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None},
            max_overflow=-1,  # busy readers must not keep the recorder from a connection
        )
        event.listen(self._engine, "connect", _make_durable)
        try:
            self._migrate()
        except StoreError:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. It never waits for a writer."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Commits when the block ends. Writers take turns."""
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise  # our own fault, which no retry mends
        except exc.DatabaseError as error:
            raise StoreError(f"{self._path}: {error.orig}") from error

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "service.store:migrations")
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
            if found is not None and found not in known:
                raise StoreError(
                    f"{self._path}: written by a newer Wiresight (schema {found}; this one knows up to "
                    f"{max(known)}). Upgrade Wiresight, or choose another data_dir."
                )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
