"""What is summed of one table, and by what."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Column, ColumnElement, Connection, Double, Integer, Table, Text
from sqlalchemy.types import TypeEngine

from service.store.matching import Filters, on_rolls
from service.store.tables import Serial, metadata

QUARTER_S, HOUR_S, DAY_S = 900, 3600, 86_400
PLANT = ""  # the scope of the sums over all stations, and the only one at a station

Keyed = tuple[str, Callable[[ColumnElement[Any]], ColumnElement[bool]]]  # a key, and a condition on it


@dataclass(frozen=True, slots=True)
class Rollup:
    """Sums by some of the keys, in periods of each length. The other keys are blank."""

    keys: tuple[str, ...]
    spans_s: tuple[int, ...]  # the shortest first; each is a multiple of the one before


@dataclass(frozen=True, slots=True)
class Ledger:
    """Facts are whole numbers, so that taking one back leaves a sum exactly as it was."""

    records: Table
    time: Column[datetime]
    among: ColumnElement[bool]
    keys: Mapping[str, ColumnElement[Any]]  # never null
    facts: Mapping[str, ColumnElement[Any]]  # `records` is 1 for each
    rollups: tuple[Rollup, ...]  # the cheapest first
    sums: Table
    changes: Table
    where: Callable[[Filters, bool], ColumnElement[bool]]  # on the records; see `matching.where`
    keyed: Callable[[Filters], list[Keyed] | None]  # on the keys; None if they cannot tell
    shortcut: Callable[[Connection, Filters], ColumnElement[bool] | None] = lambda *_: None
    # A key's value that does not count, and that only the roll-ups with that key hold.
    only_by: Mapping[str, object] = field(default_factory=dict)

    def rollup_by(self, keys: Collection[str]) -> Rollup | None:
        return next((rollup for rollup in self.rollups if set(keys) <= set(rollup.keys)), None)

    def grain(self, rollup: Rollup, span_s: int) -> int:
        """The number that tells its rows from the others."""
        return 10 * self.rollups.index(rollup) + rollup.spans_s.index(span_s)


def tables(noun: str, keys: Mapping[str, ColumnElement[Any]], facts: Collection[str]) -> tuple[Table, Table]:
    """The sums, and the changes. A double holds a whole number exactly, and cannot overflow."""

    def columns(*, keyed: bool) -> list[Column[Any]]:
        by: dict[str, TypeEngine[Any]] = {"scope": Text(), "at_s": BigInteger()}
        by |= {name: Text() if isinstance(key.type, Text) else Double() for name, key in keys.items()}
        return [
            *(Column(name, kind, nullable=False, primary_key=keyed) for name, kind in by.items()),
            *(Column(name, Double, nullable=False) for name in facts),
        ]

    grain = Column("grain", Integer, primary_key=True, autoincrement=False)
    return (
        Table(f"{noun}_sums", metadata, grain, *columns(keyed=True), sqlite_with_rowid=False),
        Table(f"{noun}_changes", metadata, Column("number", Serial, primary_key=True), *columns(keyed=False)),
    )


def keyed_alike(name: str, value: Any) -> Keyed:
    """For a filter that names a key's value, or a set of rolls."""
    if name in ("lot", "order"):
        return "roll_id", lambda key: on_rolls(key, name, value)
    return name, lambda key: key == value
