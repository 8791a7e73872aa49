"""The open database. SQLite would go on writing to files that were moved or deleted; this does not."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, QueuePool, create_engine

from service.store import files, sqlite
from service.store.files import StoreError

DRAIN_MS = 1000  # how long trimming the log waits for readers; writers wait longer than this


class Transactions(Protocol):
    """A station's database, or the plant's."""

    def read(self) -> AbstractContextManager[Connection]: ...
    def write(self) -> AbstractContextManager[Connection]: ...
    def check(self) -> None: ...
    def close(self) -> None: ...


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._log, self._log_index = path.with_name(files.LOG), path.with_name(files.LOG_INDEX)
        self._writer = threading.Lock()
        self._readers_welcome = threading.Event()
        self._readers_welcome.set()
        # Busy readers must not keep the recorder from a connection.
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        self._hold()

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. It never waits for a writer."""
        self._readers_welcome.wait()
        return sqlite.transaction(self._engine, self.path, write=False)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commits when the block ends. Writers take turns."""
        with self._turn():
            self.check()
            with sqlite.transaction(self._engine, self.path, write=True) as connection:
                yield connection

    def check(self) -> None:
        """Raises `StoreError` unless the files that are open are still the ones in the data folder."""
        for path, opened in self._opened.items():
            try:
                found = path.stat()
            except OSError as error:
                raise StoreError(f"{path}: {error.strerror}; if it was moved, put it back") from error
            if not os.path.samestat(found, opened):
                raise StoreError(f"{path}: another file has taken its place; put it back, or restart")

    def deleted(self) -> bool:
        """There is nothing that anyone could put back, and all of it is still open here."""
        if self._file.closed:
            return False
        if self._in_place(self.path):
            return not all(map(self._in_place, self._opened))
        return os.fstat(self._file.fileno()).st_nlink == 0 and not self.path.exists()

    def write_back(self) -> None:
        """Makes a deleted database anew from the open files, and goes on in the new one."""
        fresh = self.path.with_suffix(".new")
        with self._turn(), files.blamed_on(self.path):
            fresh.unlink(missing_ok=True)
            sqlite.copy(self._keeper, fresh)
            files.move(fresh, self.path)
            for stale in (self._log, self._log_index):
                stale.unlink(missing_ok=True)
            keeper, file = self._keeper, self._file
            self._engine.dispose()
            self._hold()
            keeper.close()
            file.close()

    def log_bytes(self) -> int:
        with files.blamed_on(self._log):
            return self._log.stat().st_size

    def trim_log(self) -> bool:
        """SQLite starts its log afresh only at a moment with no reader, which a busy API never gives it.

        So new readers wait here while the others finish. False if one did not.
        """
        with self._turn(), sqlite.explained(self.path), closing(self._connect()) as connection:
            connection.execute(f"PRAGMA busy_timeout = {DRAIN_MS}")
            self._readers_welcome.clear()
            try:
                return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self._readers_welcome.set()

    def close(self) -> None:
        self._engine.dispose()
        self._keeper.close()
        self._file.close()  # last: closing any descriptor of a file drops the process's locks on it

    def _hold(self) -> None:
        """While one connection stays open, SQLite keeps the same three files."""
        with sqlite.explained(self.path), files.blamed_on(self.path):
            keeper = sqlite.connect(self.path)
            keeper.execute("PRAGMA journal_mode = WAL")
            keeper.execute("PRAGMA schema_version")  # the first read opens the log
            self._keeper, self._file = keeper, self.path.open("rb")
            self._opened = {path: path.stat() for path in (self.path, self._log, self._log_index)}

    def _in_place(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._opened[path])
        except OSError:
            return False

    def _connect(self) -> sqlite3.Connection:
        self.check()
        return sqlite.connect(self.path)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=sqlite.BUSY_TIMEOUT_S):
            raise StoreError(f"{self.path}: database is locked")
        try:
            yield
        finally:
            self._writer.release()
