"""Adding reviews, and keeping each defect's state after them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, RowMapping, bindparam, exists, func, insert, select, update

from service.store import audit, catalogue, locks
from service.store.defects import LATEST_REVIEW, LENGTH_MM, WIDTH_MM
from service.store.tables import defects, reviews

Decision = Literal["confirm", "reject", "relabel"]
REOPEN = "reopen"  # the service's own word, which withdraws a rejection
GROWTH_MM = 5.0  # further views move a box's edges by up to a pitch each

_SIZE = (LENGTH_MM.label("length_mm"), WIDTH_MM.label("width_mm"))
_WORDS = reviews.c["decision", "label", "note", "reviewer", "created", "length_mm", "width_mm"]


def add(
    connection: Connection,
    defect_ids: Collection[str],
    decision: str,
    note: str = "",
    reviewer: str | None = None,
    label: str | None = None,
) -> None:
    """The same review for each, with its size as it is now."""
    locks.of_defects(connection, defect_ids)
    words = {"decision": decision, "label": label, "note": note, "reviewer": reviewer}
    # After all earlier words, though they may come from a machine whose clock is ahead.
    last = connection.scalar(select(func.max(reviews.c.created)).where(reviews.c.defect_id.in_(defect_ids)))
    now = datetime.now(UTC)
    words_now = words | {"created": max(now, last + timedelta.resolution) if last else now}
    sizes = select(defects.c.id.label("defect_id"), *_SIZE).where(defects.c.id.in_(defect_ids))
    _append(connection, [{**size, **words_now} for size in connection.execute(sizes).mappings()])


def restate(connection: Connection, defect_ids: Collection[str]) -> None:
    """Works their states out from all their reviews, after some have come from another database."""
    every = select(reviews).where(reviews.c.defect_id.in_(defect_ids)).order_by(reviews.c.id)
    if defect_ids and (rows := [dict(row) for row in connection.execute(every).mappings()]):
        _keep_states(connection, rows, anew=True)


def hand_on(connection: Connection, part_id: str, whole_id: str) -> None:
    """Copies a merged defect's reviews to the one it went into, unless that one has a later word."""
    own = reviews.alias()
    later = exists().where(own.c.defect_id == whole_id, own.c.created >= reviews.c.created)
    copies = select(defects.c.id.label("defect_id"), *_WORDS).join_from(
        reviews, defects, defects.c.id == whole_id
    )
    copies = copies.where(reviews.c.defect_id == part_id, ~later).order_by(reviews.c.id)
    _append(connection, [dict(row) for row in connection.execute(copies).mappings()])


def reopen_outgrown(connection: Connection, defect_ids: Collection[str]) -> None:
    """A rejection holds for the defect at the size that it had then: nobody has looked at the rest."""
    outgrown = (
        select(defects.c.id, LENGTH_MM, WIDTH_MM, reviews.c.length_mm, reviews.c.width_mm)
        .join_from(defects, reviews, LATEST_REVIEW)
        .where(defects.c.id.in_(defect_ids), reviews.c.decision == "reject", defects.c.merged_into.is_(None))
        .where((reviews.c.length_mm + GROWTH_MM < LENGTH_MM) | (reviews.c.width_mm + GROWTH_MM < WIDTH_MM))
    )
    for defect_id, *sizes_mm in connection.execute(outgrown).all():
        note = "It has grown to {:.0f} x {:.0f} mm, and was rejected at {:.0f} x {:.0f} mm.".format(*sizes_mm)
        add(connection, [defect_id], REOPEN, note, audit.SERVICE)
        audit.add(connection, audit.SERVICE, "defect.review", defect_id, decision=REOPEN)


def page(connection: Connection, defect_id: str, after: int | None, limit: int) -> Sequence[RowMapping]:
    """Newest first."""
    query = select(reviews).where(reviews.c.defect_id == defect_id).order_by(reviews.c.id.desc()).limit(limit)
    if after is not None:
        query = query.where(reviews.c.id < after)
    return connection.execute(query).mappings().all()


def _append(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(insert(reviews), rows)
        _keep_states(connection, rows, anew=False)


def _keep_states(connection: Connection, rows: Sequence[Mapping[str, Any]], *, anew: bool) -> None:
    defect_ids = {row["defect_id"] for row in rows}
    labels = select(*defects.c["id", "label", "review_label"]).where(defects.c.id.in_(defect_ids))
    before = {row.id: row for row in connection.execute(labels)}
    given = {defect_id: None if anew else row.review_label for defect_id, row in before.items()}
    states = {}
    for row in rows:
        key, decision = row["defect_id"], row["decision"]
        if decision in ("relabel", REOPEN):
            given[key] = None if row["label"] == before[key].label else row["label"]
        accepted = "relabel" if given[key] else "confirm"
        states[key] = {"reject": "reject", REOPEN: None}.get(decision, accepted)
    changes = [{"key": key, "review_state": states[key], "review_label": given[key]} for key in states]
    connection.execute(update(defects).where(defects.c.id == bindparam("key")), changes)
    catalogue.note_reviews(connection, defect_ids)
