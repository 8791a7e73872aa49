"""SQLite itself fills the outbox, so that no way of changing a record can forget to, or commit without it.

Only the kinds that some reader wants have triggers. A migration that rebuilds or drops a watched column
must drop them first; the readers' next start puts them back.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, Table

from service.store.alarms import alarms
from service.store.audit import audit
from service.store.marks import marks
from service.store.recipes import choices, recipes
from service.store.references import references
from service.store.reports import reports
from service.store.tables import defects, reviews, rolls, stretches

Kind = Literal["defect", "review", "alarm", "roll", "report", "action"]
# For the plant's copy. They share no entry with those above, so one link's outage never shows in the other.
Copied = Literal[
    "plant.recipe", "plant.choice", "plant.roll", "plant.defect", "plant.review", "plant.marks",
    "plant.alarm", "plant.reference", "plant.reports", "plant.audit", "plant.stretch",
]  # fmt: skip
AnyKind = Kind | Copied


@dataclass(frozen=True, slots=True)
class _Watched:
    """Conditions are SQL, with the row as NEW."""

    table: Table
    changed: str | None = None  # None if rows are only ever added
    current: str = "false"  # the rows that a new reader begins with
    among: str = "true"
    key: str = "id"
    touches: tuple[AnyKind, str] | None = None  # a record that shows the new row, and the column with its key
    leaves: bool = False  # a row may be deleted, or come under another key


def _differs(*names: str) -> str:
    return " OR ".join(f'NEW."{name}" IS NOT OLD."{name}"' for name in names)


def _differs_but_for(table: Table, *names: str) -> str:
    return _differs(*(column.name for column in table.c if column.name not in names))


_TOTALS = ("length_mm", "inspected_mm", "unknown_gaps", "defect_count", "seen_from_mm", "seen_to_mm")
_DEFECT_CHANGED = (
    f"{_differs_but_for(defects, 'picture', 'picture_removed')} "
    "OR NEW.picture IS NOT OLD.picture AND NEW.picture IS NOT NULL"
)

# Removing old pictures is no news, and nor is each step of the open roll.
WATCHED: dict[AnyKind, _Watched] = {
    "defect": _Watched(
        defects,
        _DEFECT_CHANGED,
        current="NEW.roll_id IN (SELECT id FROM rolls WHERE closed IS NULL)",
    ),
    "review": _Watched(reviews, touches=("defect", "defect_id")),
    "alarm": _Watched(alarms, _differs_but_for(alarms), current="NEW.cleared IS NULL"),
    "roll": _Watched(
        rolls,
        f"{_differs('name', 'order', 'lot', 'width_mm', 'closed', 'held', 'joined_into', 'anchored_mm')} "
        f"OR NEW.closed IS NOT NULL AND ({_differs(*_TOTALS)})",
        current="NEW.closed IS NULL",
    ),
    "report": _Watched(reports, key="number", touches=("roll", "roll_id")),
    "action": _Watched(
        audit,
        # A backup from before the link has no triggers, so this start's restore has no entry yet.
        current="NEW.action = 'data.restore' AND "
        "(SELECT count(*) FROM audit WHERE action = 'service.start' AND id > NEW.id) <= 1",
        among="NEW.action GLOB 'roll.*' OR NEW.action = 'data.restore'",
    ),
    "plant.recipe": _Watched(recipes, key="number"),
    "plant.choice": _Watched(choices),
    "plant.roll": _Watched(
        rolls, _differs_but_for(rolls, "picture_bytes", "pictures_removed", "removal_audited")
    ),
    "plant.defect": _Watched(defects, _DEFECT_CHANGED),
    "plant.review": _Watched(reviews, touches=("plant.defect", "defect_id")),
    "plant.marks": _Watched(marks, _differs_but_for(marks), key="roll_id", leaves=True),
    "plant.alarm": _Watched(alarms, _differs_but_for(alarms)),
    "plant.reference": _Watched(references, key="taken"),  # an edit gives it another roll and metre
    "plant.reports": _Watched(reports, key="roll_id"),
    "plant.audit": _Watched(audit),
    "plant.stretch": _Watched(stretches, _differs_but_for(stretches), leaves=True),
}

# The sequence keeps up with the clock's microseconds, and ids are random. So an older copy of the database,
# however it was put back, repeats no id and goes on from a higher sequence.
_NEXT = (
    "UPDATE identity SET sequence = "
    "max(sequence + 1, CAST((julianday('now') - 2440587.5) * 86400e6 AS INTEGER))"
)
_ENTER = (
    "INSERT INTO outbox (sequence, id, at, kind, key, is_new) SELECT {sequence}, lower(hex(randomblob(16))), "
    "strftime('%Y-%m-%d %H:%M:%f000', 'now'), '{kind}', {key}, {new} FROM {rows} "
    "ON CONFLICT (kind, key) DO UPDATE SET sequence = excluded.sequence, id = excluded.id, at = excluded.at, "
    "is_new = is_new OR excluded.is_new"
)


def install(connection: Connection, kinds: Collection[AnyKind]) -> None:
    """Writes nothing if they are in place."""
    wanted = dict(trigger for kind in kinds for trigger in _triggers(kind, kinds))
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'outbox_*'"
    found = {row.name: row.sql for row in connection.exec_driver_sql(query)}
    for name, _ in found.items() - wanted.items():
        connection.exec_driver_sql(f'DROP TRIGGER "{name}"')
    for _, sql in wanted.items() - found.items():
        connection.exec_driver_sql(sql)


def backfill(connection: Connection, kind: AnyKind, *, history: bool) -> None:
    """Enters records as if they were made now, oldest first."""
    watched, sequence = WATCHED[kind], "identity.sequence + row_number() OVER (ORDER BY NEW.rowid)"
    rows = f"identity, {watched.table.name} AS NEW WHERE ({watched.among}) AND ({history or watched.current})"
    connection.exec_driver_sql(_NEXT)
    entered = connection.exec_driver_sql(
        _ENTER.format(sequence=sequence, kind=kind, key=f"NEW.{watched.key}", new=True, rows=rows)
    )
    connection.exec_driver_sql("UPDATE identity SET sequence = sequence + ?", (entered.rowcount,))


def _triggers(kind: AnyKind, kinds: Collection[AnyKind]) -> Iterator[tuple[str, str]]:
    watched = WATCHED[kind]
    added = _enter(kind, watched.key, new=True)
    if watched.touches and watched.touches[0] in kinds:
        added += _enter(*watched.touches, new=False)
    changed, left = (_enter(kind, watched.key, new=False, row=row) for row in ("NEW", "OLD"))
    rekeyed = watched.leaves and watched.key != "id"
    for event, when, steps in (
        ("INSERT", watched.among, added),
        ("UPDATE", watched.changed, left * rekeyed + changed),
        ("DELETE", "true" if watched.leaves else None, left),
    ):
        if when:
            name = f"outbox_{kind.replace('.', '_')}_{event.lower()}"
            yield (
                name,
                f"CREATE TRIGGER {name} AFTER {event} ON {watched.table.name} WHEN {when} BEGIN {steps}END",
            )


def _enter(kind: AnyKind, key: str, *, new: bool, row: str = "NEW") -> str:
    rows = "identity WHERE true"  # without a WHERE, SQLite reads the ON as a join's
    return (
        f"{_NEXT}; {_ENTER.format(sequence='sequence', kind=kind, key=f'{row}.{key}', new=new, rows=rows)}; "
    )
