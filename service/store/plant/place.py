"""How far a station has forwarded, as its own database keeps it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self, get_args

from sqlalchemy import Connection, delete, insert, select

from service.store import outbox
from service.store.outbox.triggers import Copied
from service.store.plant import forwarding

KINDS: tuple[Copied, ...] = get_args(Copied)
# Two readers of the outbox, so that coverage can wait until no finding does.
FINDINGS, COVERAGE = "plant", "plant.coverage"
READERS: dict[str, tuple[Copied, ...]] = {FINDINGS: KINDS[:-1], COVERAGE: KINDS[-1:]}


@dataclass(frozen=True, slots=True)
class Place:
    batch: int = 0
    token: str = ""
    findings: int = 0  # cursors in the outbox
    coverage: int = 0
    history: int = 0  # how many of `KINDS` have been sent whole
    history_after: list[Any] | None = None  # the last row that was sent of the next
    history_sent: int = 0
    audited: int = 0  # the last restore that the plant has heard of, by its id in the audit log

    @property
    def in_history(self) -> bool:
        return self.history < len(KINDS)

    def from_the_start(self) -> Self:
        return replace(self, history=0, history_after=None, history_sent=0)


def load(connection: Connection) -> tuple[Place, Place]:
    """The place that the plant has confirmed, and the one that it has if the last batch got there."""
    found = {row.stage: Place(**row.place) for row in connection.execute(select(forwarding))}
    return found.get("done", Place()), found.get("sent", Place())


def save(connection: Connection, done: Place, sent: Place) -> None:
    connection.execute(delete(forwarding))
    rows = [{"stage": "done", "place": asdict(done)}, {"stage": "sent", "place": asdict(sent)}]
    connection.execute(insert(forwarding), rows)
    outbox.advance(connection, FINDINGS, done.findings)
    outbox.advance(connection, COVERAGE, done.coverage)


def enrolled(connection: Connection) -> bool:
    return outbox.cursor_of(connection, FINDINGS) is not None


def enrol(connection: Connection) -> None:
    """For each start. It enters nothing: what the outbox has not watched is read from the tables, later."""
    if not enrolled(connection):
        done, sent = load(connection)
        save(connection, done.from_the_start(), sent.from_the_start())
    for name, kinds in READERS.items():
        outbox.enrol(connection, name, kinds)


def dismiss(connection: Connection) -> bool:
    """True if something had yet to be sent."""
    unread = sum(outbox.dismiss(connection, name) for name in READERS)
    return bool(unread) or load(connection)[0].in_history
