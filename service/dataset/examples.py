"""Turns stored pictures into examples, in short reads that never hold up the line."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from urllib.parse import quote

import cv2
import numpy as np
from sqlalchemy import RowMapping

from models.crops import window
from models.findings import Pixels
from models.recipe import DEFAULT_RECIPE
from service.dataset.neighbours import CLEARANCE_MM, Edges, clear_part
from service.records import Lane
from service.store import AnyStore, defects, lanes, lengths, reviewed
from service.store.pictures import Part

PER_READ = 200
REACH_MM = 2000.0  # no picture shows more than this to either side of its defect


@dataclass(frozen=True, slots=True)
class Example:
    file: str  # training keeps the pictures of a folder named after a roll on one side of its cut
    data: bytes
    mask: Pixels
    label: str | None  # None for good mesh
    source: dict[str, object]


@dataclass(frozen=True, slots=True)
class LeftOut:
    reason: str
    source: dict[str, object]


def examples(
    store: AnyStore, defect_ids: Sequence[str], filters: defects.Filters, frames: int, mm_per_px: float | None
) -> Iterator[Example | LeftOut]:
    """The defects, then a piece each of up to `frames` reference pictures from their rolls.

    With no `mm_per_px`, as at the plant, each roll's own is taken.
    """

    @cache
    def scale(roll_id: int) -> float:
        with store.database.read() as connection:
            return mm_per_px or lengths.scale_of(connection, roll_id) or DEFAULT_RECIPE.mm_per_px

    shapes = defaultdict[int, list[tuple[int, ...]]](list)
    for start in range(0, len(defect_ids), PER_READ):
        with store.database.read() as connection:
            found = reviewed.find(connection, defect_ids[start : start + PER_READ])
        for roll_id, group in groupby(found, itemgetter("roll_id")):
            rows = list(group)
            span_mm = rows[0]["along_from_mm"] - REACH_MM, max(row["along_to_mm"] for row in rows) + REACH_MM
            ids, edges_mm = _counting(store, roll_id, *span_mm)
            for row in rows:
                low_mm, high_mm = row["along_from_mm"] - REACH_MM, row["along_to_mm"] + REACH_MM
                near = np.flatnonzero((edges_mm[:, 3] >= low_mm) & (edges_mm[:, 1] <= high_mm))
                example = _of_defect(store, row, edges_mm[near[ids[near] != row["id"]]], scale(roll_id))
                if isinstance(example, Example):
                    shapes[roll_id].append(example.mask.shape)
                yield example
    kept: list[tuple[int, int]] = []
    for roll_id in shapes if frames else ():
        with store.database.read() as connection:
            kept += [(roll_id, metre) for metre in reviewed.metres(connection, roll_id, filters)]
    chance = random.Random(0)
    for roll_id, metre in sorted(chance.sample(kept, min(frames, len(kept)))):
        yield _of_frame(store, roll_id, metre, chance.choice(shapes[roll_id]), chance, scale(roll_id))


def _of_defect(store: AnyStore, row: RowMapping, others_mm: Edges, mm_per_px: float) -> Example | LeftOut:
    state = defects.REVIEWED.get(row["review_state"], "unreviewed")
    source = {"defect_id": row["id"], "roll_id": row["roll_id"], "review_state": state}
    source |= {"class": row["label"], "final_class": row["final_class"], "recipe": row["recipe"]}
    if state == "unreviewed" or row["merged_into"]:
        return LeftOut("changed_meanwhile", source)
    (data, picture), (_, mask) = (_read(store, row["picture"], part) for part in ("jpg", "png"))
    if picture is None or mask is None or mask.shape != picture.shape or not mask.any():
        return LeftOut("picture_unreadable", source)
    if lane := _lane(store, row, row["along_from_mm"]):
        mm_per_px = lane.mm_per_px or mm_per_px
    box = clear_part(mask, [row[edge] for edge in reviewed.EDGES], others_mm, mm_per_px)
    if box is None:
        return LeftOut("another_defect_in_view", source)
    place, suffix = np.s_[box[1] : box[3], box[0] : box[2]], "jpg"
    if picture[place].shape != picture.shape:
        data, suffix = _png(picture[place]), "png"
    file = f"roll{row['roll_id']}/{quote(row['id'], safe='')}.{suffix}"
    if state == "rejected":
        return Example(file, data, np.zeros_like(mask[place]), None, source)
    return Example(file, data, mask[place], row["final_class"], source)


def _of_frame(
    store: AnyStore, roll_id: int, metre: int, shape: tuple[int, ...], chance: random.Random, mm_per_px: float
) -> Example | LeftOut:
    """As large as a defect's picture, or a classifier would learn that good mesh is the finer one."""
    source: dict[str, object] = {"roll_id": roll_id, "metre": metre}
    with store.database.read() as connection:
        row = reviewed.frame(connection, roll_id, metre)
    if row is None or (frame := _read(store, row["picture"], "jpg")[1]) is None:
        return LeftOut("picture_unreadable", source)
    left_mm, seen_mm, beside_mm = 0.0, (row["seen_from_mm"], row["seen_to_mm"]), (-np.inf, np.inf)
    if row["camera"]:
        if not ((lane := _lane(store, row, row["along_mm"])) and lane.view_mm and lane.mm_per_px):
            return LeftOut("width_not_inspected", source)
        left_mm, seen_mm, mm_per_px = lane.view_mm[0], lane.across_mm, lane.mm_per_px
        beside_mm = seen_mm[0] - CLEARANCE_MM, seen_mm[1] + CLEARANCE_MM
    span_mm = row["along_mm"] - CLEARANCE_MM, row["along_mm"] + len(frame) * mm_per_px + CLEARANCE_MM
    lefts_mm, _, rights_mm, _ = _counting(store, roll_id, *span_mm)[1].T
    # Another frame may have found what this one missed.
    if ((rights_mm >= beside_mm[0]) & (lefts_mm <= beside_mm[1])).any():
        return LeftOut("another_defect_in_view", source)
    if seen_mm[0] is not None:
        left, right = (max(round((edge_mm - left_mm) / mm_per_px), 0) for edge_mm in seen_mm)
        frame = frame[:, left:right]
    if not frame.size:
        return LeftOut("width_not_inspected", source)
    centre_px = chance.uniform(0, frame.shape[1]), chance.uniform(0, frame.shape[0])
    x0, y0, x1, y1 = window(frame.shape, centre_px, (shape[1], shape[0]))
    piece = frame[y0:y1, x0:x1]
    return Example(f"roll{roll_id}/metre{metre}.png", _png(piece), np.zeros_like(piece), None, source)


def _lane(store: AnyStore, row: RowMapping, along_mm: float) -> Lane | None:
    if not row["camera"]:
        return None
    with store.database.read() as connection:
        return lanes.lane_at(connection, row["roll_id"], along_mm, row["camera"])


def _counting(store: AnyStore, roll_id: int, from_mm: float, to_mm: float) -> tuple[np.ndarray, Edges]:
    with store.database.read() as connection:
        rows = reviewed.counting(connection, roll_id, from_mm, to_mm)
    return np.array([row[0] for row in rows], str), np.array([row[1:] for row in rows], float).reshape(-1, 4)


def _read(store: AnyStore, name: str | None, part: Part) -> tuple[bytes, Pixels | None]:
    data = (name and store.pictures.read(name, part)) or b""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE) if data else None
    return data, None if pixels is None else np.asarray(pixels, np.uint8)


def _png(pixels: Pixels) -> bytes:
    """A second JPEG's blocks would lie across the first's."""
    return cv2.imencode(".png", pixels)[1].tobytes()
