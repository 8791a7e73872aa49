"""Gathers the records of the mesh that is wound on a roll."""

import json
import math
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, RowMapping

from service.grading.parts import Part, parts_of
from service.grading.spans import outside, united
from service.grading.wound import Flaw, Length, Wound
from service.lanes import lanes_from
from service.records import Setup
from service.store import lanes, lengths, marks
from service.store.books import NOT_STORED
from service.store.edits.anchor import UNCOUNTED

BEFORE_CAMERA = "before_camera"  # it was past the camera when the records begin
SLIVER_MM = 0.0005  # the books count in micrometres, so anything shorter is left over from a sum

_made = tuple.__new__  # a named tuple in half the time of its own constructor


def read(connection: Connection, roll: RowMapping, to_cutter_mm: float, for_report: bool = True) -> Wound:
    """Only a report needs the measurements, the pictures, and what each defect was found by."""
    ends_mm, parts = parts_of(connection, roll, to_cutter_mm)
    wound = Wound(roll, to_cutter_mm, *ends_mm, views_mm=lanes.views_mm(connection, roll["id"]))
    for part in parts:
        _read_marks(connection, wound, part)
    wound.marks.sort()
    wound.leaders = united(mark[:2] for mark in wound.marks if mark[2] == "leader")
    for part in (part for part in parts if part.has_mesh):
        _read_stretches(connection, wound, part, for_report)
        known = len(wound.flaws)
        _read_defects(connection, wound, part, for_report)
        earlier, fresh = wound.flaws[:known], wound.flaws[known:]
        wound.flaws = [old for old in earlier if old.from_mm < part.from_mm or not _again(old, fresh)] + fresh
    wound.flaws.sort()
    _fill(wound, parts[-1].from_mm)
    return wound


def _read_marks(connection: Connection, wound: Wound, part: Part) -> None:
    """A splice goes with its mesh, even past a roll change. A leader excuses only its own books."""
    own = part.roll_id == wound.roll["id"]
    for mark in marks.of_roll(connection, part.roll_id):
        from_mm, to_mm = mark["along_from_mm"] + part.shift_mm, mark["along_to_mm"] + part.shift_mm
        low_mm, high_mm = wound.start_mm, wound.end_mm
        if mark["kind"] == "leader" and not own:
            low_mm, high_mm = part.from_mm, part.to_mm
        elif mark["kind"] == "leader" and from_mm <= max(part.from_mm, 0) <= to_mm:
            from_mm = wound.start_mm  # no mesh comes before the leader that a roll begins with
        from_mm, to_mm = max(from_mm, low_mm), min(to_mm, high_mm)
        if to_mm - from_mm >= (0 if own else SLIVER_MM):
            wound.marks.append((from_mm, to_mm, mark["kind"]))


def _read_stretches(connection: Connection, wound: Wound, part: Part, for_report: bool) -> None:
    # What the earlier books missed past their last position may lie before this part's first frame.
    taken = united([*wound.leaders, *(done[:2] for done in wound.lengths if done.to_mm > part.from_mm)])
    shift_mm, first_mm, last_mm = part.shift_mm, part.from_mm, part.to_mm
    key: tuple[Any, ...] = ()
    setup, last_ran = None, dict[str, Any]()
    # A roll may have a hundred thousand of these and of defects, so the usual one takes few steps.
    for row in lengths.stretches_past(connection, part.roll_id, first_mm - shift_mm, for_report):
        from_mm, to_mm, left_mm, right_mm, reason, known, ended, approximate, anchored, stored_lanes = row[
            :10
        ]
        from_mm, to_mm = from_mm + shift_mm, to_mm + shift_mm
        if not known:  # even one past the cut leaves it open where the cut fell
            wound.estimates.append((from_mm, to_mm))
        if approximate:
            wound.unplaced.append((from_mm, to_mm))
        if reason == UNCOUNTED:
            if to_mm > wound.start_mm + SLIVER_MM:
                wound.uncounted.append((from_mm, to_mm))
        elif anchored:
            wound.anchored_mm += to_mm - from_mm
        if reason or from_mm < first_mm or to_mm > last_mm:
            from_mm, to_mm = max(from_mm, first_mm), min(to_mm, wound.end_mm if reason else last_mm)
        if to_mm - from_mm < SLIVER_MM:
            continue
        if row[10:15] != key:
            key = row[10:15]
            setup = Setup(key[0], key[1], key[2], key[3], bool(key[4])) if key[1] else None
        parts = (stored_lanes and lanes_from(json.loads(stored_lanes))) or ()
        facts = reason, bool(known), (left_mm or 0.0, right_mm or 0.0), setup, row[15:], parts
        for kept in outside((from_mm, to_mm), taken) if taken else ((from_mm, to_mm),):
            wound.lengths.append(_made(Length, kept + facts))
            if setup and reason is None and ended >= last_ran.get(setup.recipe_version, ended):
                last_ran[setup.recipe_version] = ended
    for version, stored in last_ran.items():
        ended = lengths.moment(stored)
        wound.last_ran[version] = max(ended, wound.last_ran.get(version, ended))


def _read_defects(connection: Connection, wound: Wound, part: Part, for_report: bool) -> None:
    own = part.roll_id == wound.roll["id"]
    # With no cutter to pass it on to another roll, a defect beyond the books' ends still counts.
    low_mm = -math.inf if own else part.from_mm
    # But what a camera upstream found there, the next roll's books have taken over.
    passed_on = wound.to_cutter_mm or (wound.views_mm and wound.lengths and wound.lengths[-1].known)
    high_mm = math.inf if own and (wound.is_open or not passed_on) else wound.end_mm
    shift_mm, leaders = part.shift_mm, wound.leaders
    for row in lengths.defects_past(connection, part.roll_id, max(low_mm - shift_mm, -1e300), for_report):
        defect_id, from_mm, to_mm, left_mm, right_mm, label, found_as, state, approximate = row[:9]
        from_mm, to_mm = from_mm + shift_mm, to_mm + shift_mm
        if from_mm < low_mm or to_mm > high_mm:
            from_mm, to_mm = max(from_mm, low_mm), min(to_mm, high_mm)
        if (length_mm := to_mm - from_mm) < 0:
            continue
        if leaders:
            if not (kept := outside((from_mm, to_mm), leaders)):
                continue
            from_mm, to_mm, length_mm = kept[0][0], kept[-1][1], sum(high - low for low, high in kept)
        if state == "reject":
            wound.rejected += 1
            continue
        across_mm, approximate = (left_mm, right_mm), bool(approximate)
        facts = from_mm, to_mm, defect_id, length_mm, across_mm, label, found_as, state, approximate
        wound.flaws.append(_made(Flaw, facts))
        if for_report:
            wound.found_by.add(row[9:12])
            if picture := row[12]:
                wound.pictures[defect_id] = picture


def _again(old: Flaw, fresh: list[Flaw]) -> bool:
    """A roll's last view overlaps the next one's first, which lies an unrecorded step further on."""
    return any(
        new.from_mm <= old.to_mm
        and (new.label, new.found_as) == (old.label, old.found_as)
        and max(new.across_mm[0], old.across_mm[0]) <= min(new.across_mm[1], old.across_mm[1])
        for new in fresh
    )


def _fill(wound: Wound, first_mm: float) -> None:
    """What no stretch covers was not inspected."""
    covered = united([*wound.leaders, *map(itemgetter(0, 1), wound.lengths)])
    for from_mm, to_mm in outside((wound.start_mm, wound.end_mm), covered):
        if to_mm - from_mm > 1e-3:
            wound.lengths.append(Length(from_mm, to_mm, BEFORE_CAMERA if from_mm < first_mm else NOT_STORED))
    wound.lengths.sort(key=itemgetter(0))
