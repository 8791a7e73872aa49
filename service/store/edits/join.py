"""Makes one roll of two, after a needless roll change."""

import math
from datetime import UTC, datetime

from sqlalchemy import RowMapping, delete, func, select, update

from service.store import Store, audit, reviews, rolls, tables
from service.store.alarms import alarms
from service.store.edits import EditUntimely
from service.store.edits.edit import Edit, audited, editing
from service.store.edits.moves import Leg, Move
from service.store.marks import marks, of_roll
from service.store.tables import defects, stretches

_NAMES = ("name", "order", "lot", "width_mm")
_GOES_ON = ("closed", "mm_per_s", "replay_key", "replay_frames")
_REACH = (
    func.min(defects.c.across_from_mm).label("across_from_mm"),
    *(func.max(defects.c[name]).label(name) for name in ("across_to_mm", "along_to_mm", "last_seen")),
)


def join(store: Store, roll_id: int, later_id: int, actor: str) -> None:
    """The later roll's first stretch follows the earlier's last, so the gaps at either end stay."""
    with editing(store) as edit:
        connection, roll, later = edit.connection, edit.roll(roll_id), edit.roll(later_id)
        _check(edit, roll, later)
        seam_mm, start_mm = rolls.extent(connection, roll_id)[1], rolls.extent(connection, later_id)[0]
        leg = Leg(-math.inf, math.inf, roll_id, round(seam_mm - start_mm, 3))
        if roll["unknown_gaps"]:
            connection.execute(update(defects).where(defects.c.roll_id == later_id).values(approximate=True))
        fused = _pair_defects(edit, roll_id, later_id)
        edit.move(Move(later_id, (leg,), floor_mm=start_mm))
        connection.execute(update(alarms).where(alarms.c.roll_id == later_id).values(roll_id=roll_id))
        _fuse_defects(edit, fused)
        _fuse_stretches(edit, roll_id, seam_mm)
        _fuse_marks(edit, roll_id, seam_mm)

        changes = {name: later[name] if roll[name] is None else roll[name] for name in _NAMES}
        changes |= {name: (roll if roll["held"] else later)[name] for name in rolls.HOLD}
        changes |= {name: later[name] for name in _GOES_ON}
        if later["anchored_mm"] is not None:
            changes["anchored_mm"] = leg.place(later["anchored_mm"])
        edit.recount(roll_id, position_mm=leg.place(later["position_mm"]), **changes)
        edit.recount(later_id, closed=later["closed"] or later["opened"], **dict.fromkeys(rolls.HOLD))
        absorbed = (tables.rolls.c.id == later_id) | (tables.rolls.c.joined_into == later_id)
        connection.execute(
            update(tables.rolls).where(absorbed).values(joined_into=roll_id, updated=datetime.now(UTC))
        )
        detail = {"before": [audited(roll), audited(later)], "after": [audited(edit.roll(roll_id))]}
        for subject in (roll_id, later_id):
            audit.add(connection, actor, "roll.join", subject, at_mm=seam_mm, **detail)


def _check(edit: Edit, roll: RowMapping, later: RowMapping) -> None:
    following = rolls.following(edit.connection, roll)
    if following is None or following["id"] != later["id"]:
        truth = f"roll {following['id']} does" if following else "it is the newest"
        raise EditUntimely(f"roll {later['id']} does not follow roll {roll['id']}: {truth}")
    if not (later["closed"] or later["length_mm"]):  # its first frame may show that mesh was missed before it
        raise EditUntimely(
            f"roll {later['id']} has seen no mesh yet; let the line run a little, and try again"
        )


def _pair_defects(edit: Edit, roll_id: int, later_id: int) -> list[tuple[str, str]]:
    """Parts of one defect, the earlier first. Those that were judged differently stay apart."""
    facts = select(*defects.c["id", "roll_id", "cut_from", "merged_into", "review_state", "review_label"])
    parts = edit.connection.execute(facts.where(defects.c.cut_from.is_not(None))).all()
    parts = [row for row in parts if row.roll_id in (roll_id, later_id)]
    firsts = edit.connection.execute(facts.where(defects.c.id.in_({row.cut_from for row in parts}))).all()
    ids = {
        (row.roll_id, row.cut_from or row.id, row.review_state, row.review_label): row.id
        for row in (*firsts, *parts)
        if not row.merged_into
    }
    return [
        (ids[earlier], part_id)
        for key, part_id in ids.items()
        if key[0] == later_id and (earlier := (roll_id, *key[1:])) in ids
    ]


def _fuse_defects(edit: Edit, pairs: list[tuple[str, str]]) -> None:
    for whole_id, part_id in pairs:
        edit.connection.execute(update(defects).where(defects.c.id == part_id).values(merged_into=whole_id))
        both = edit.connection.execute(select(*_REACH).where(defects.c.id.in_((whole_id, part_id))))
        edit.connection.execute(update(defects).where(defects.c.id == whole_id), dict(both.mappings().one()))
        reviews.hand_on(edit.connection, part_id, whole_id)


def _fuse_stretches(edit: Edit, roll_id: int, seam_mm: float) -> None:
    whole, part = edit.stretch_at(roll_id, seam_mm), edit.stretch_at(roll_id, seam_mm + 0.0005)
    if not (whole and part and part["cut_from"] and part["cut_from"] in (whole["id"], whole["cut_from"])):
        return
    if any(
        whole[name] != part[name] for name in ("reason", "lanes", "length_known", "anchored", "approximate")
    ):
        return
    if not part["length_known"] and edit.ends_in_gap(rolls.page(edit.connection, None, 1)[0]["id"]):
        return  # the line may be lengthening it under the part's id
    edit.connection.execute(delete(stretches).where(stretches.c.id == part["id"]))
    own = ("id", "along_from_mm", "cut_from")
    latest = {name: value for name, value in part.items() if name not in own}
    edit.connection.execute(update(stretches).where(stretches.c.id == whole["id"]), latest)
    edit.connection.execute(update(stretches).filter_by(cut_from=part["id"]).values(cut_from=whole["id"]))


def _fuse_marks(edit: Edit, roll_id: int, seam_mm: float) -> None:
    found = of_roll(edit.connection, roll_id)
    ending = {(row["kind"], row["created"]): row["id"] for row in found if row["along_to_mm"] == seam_mm}
    for row in found:
        if row["along_from_mm"] == seam_mm and (whole_id := ending.pop((row["kind"], row["created"]), None)):
            edit.connection.execute(delete(marks).where(marks.c.id == row["id"]))
            edit.connection.execute(
                update(marks).filter_by(id=whole_id).values(along_to_mm=row["along_to_mm"])
            )
