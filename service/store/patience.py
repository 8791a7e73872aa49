"""A limit on the time of a query that neither a roll-up nor an index narrows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, event, exc, func, select

STEPS = 1_000_000  # of SQLite's, between looks at the clock


class TooWide(Exception):
    """The database was still reading when the time was up."""


@contextmanager
def limited(connection: Connection, limit_s: float) -> Iterator[None]:
    deadline = time.monotonic() + limit_s
    problem = f"these filters take over {limit_s:g} s to search; narrow them with since and until, or a roll"

    def late() -> bool:
        return time.monotonic() >= deadline

    def refuse_if_late(*_: object) -> None:
        if late():
            raise TooWide(problem)

    driver = connection.connection.driver_connection if connection.dialect.name == "sqlite" else None
    if driver:
        driver.set_progress_handler(late, STEPS)
    else:
        connection.execute(select(func.set_config("statement_timeout", f"{1000 * limit_s:.0f}", True)))
    event.listen(connection, "before_cursor_execute", refuse_if_late)
    try:
        yield
    except exc.OperationalError:
        refuse_if_late()
        raise
    finally:
        event.remove(connection, "before_cursor_execute", refuse_if_late)
        if driver:
            driver.set_progress_handler(None, 0)
