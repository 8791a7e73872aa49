"""The plant's database. Writers run side by side, so each first takes its turn: see `service.store.locks`."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

from service.settings.database import DatabaseSettings
from service.store import locks
from service.store.files import StoreError
from service.store.postgres import causes, connections

STATEMENT_S = 60.0


class PostgresDatabase:
    """Connects when it is first used, and again after an outage. Any thread may use it."""

    def __init__(self, settings: DatabaseSettings, *, statement_s: float = STATEMENT_S) -> None:
        self.settings = settings
        self.name = causes.name(settings)
        # Two pools, so that busy readers cannot keep a writer from a connection.
        self._readers = connections.pool(settings, statement_s, write=False)
        self._writers = connections.pool(settings, statement_s, write=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view. It never waits for a writer."""
        with self._transaction(self._readers) as connection:
            # Were it to wait, its view would be from before the migration.
            if not _lock_schema(connection, "pg_try_advisory_xact_lock_shared"):
                raise StoreError(f"{self.name}: its schema is being migrated; try again")
            yield connection

    @contextmanager
    def write(self, *, alone: bool = False) -> Iterator[Connection]:
        """Commits when the block ends. Each statement sees what others have committed by then.

        `alone` is for a migration. No other transaction is open beside it, so none can deadlock with it.
        """
        with self._transaction(self._writers) as connection:
            _lock_schema(connection, "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared")
            yield connection

    def check(self) -> None:
        """Raises `StoreError` unless the server answers."""
        with self.read():
            pass

    def close(self) -> None:
        self._readers.dispose()
        self._writers.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        with causes.explained(self.settings), engine.begin() as connection:
            yield connection


def _lock_schema(connection: Connection, function: str) -> bool:
    return bool(connection.exec_driver_sql(f"SELECT {function}({locks.SCHEMA}, 0)").scalar())
