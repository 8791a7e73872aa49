"""The plant's database. Writers run side by side, so each first takes its turn: see `service.store.locks`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, Engine

from service.settings.database import DatabaseSettings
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

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. It never waits for a writer."""
        return self._transaction(self._readers)

    def write(self) -> AbstractContextManager[Connection]:
        """Commits when the block ends. Each statement sees what others have committed by then."""
        return self._transaction(self._writers)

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
