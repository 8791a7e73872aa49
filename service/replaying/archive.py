"""A station's defects and reference pictures, newest first, in short reads that never hold up the line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from sqlalchemy import RowMapping, func, select, tuple_

from models.findings import Pixels
from service.doctor.storage import reading
from service.records import Span
from service.store import StoreError, defects, files, lanes, schema
from service.store.pictures import Part
from service.store.recipes import choices, recipes
from service.store.references import references
from service.store.tables import rolls

Kind = Literal["confirmed", "rejected", "unreviewed", "good"]
KINDS: dict[str | None, Kind] = {
    "confirm": "confirmed",
    "relabel": "confirmed",
    "reject": "rejected",
    None: "unreviewed",
}
PAGE = 200


@dataclass(frozen=True, slots=True)
class Record:
    """A defect, or a frame that passed."""

    id: str  # a frame's is ROLL/METRE
    kind: Kind
    product: str  # the name of the recipe that it was recorded under
    roll_id: int
    along_mm: float
    seen: datetime
    picture: str | None
    removed: bool  # its picture was, to make room
    label: str | None = None
    note: str | None = None
    recipe_version: str | None = None
    across_mm: Span | None = None
    final_label: str | None = None  # the class after review
    camera: str | None = None


class NoPicture(Exception):
    """Its text is the reason."""


class Archive:
    def __init__(self, data_dir: Path, filters: defects.Filters) -> None:
        self._data_dir, self._filters = data_dir, filters
        self.left_out = Counter[str]()  # by product
        self.cut_short = False
        self._known_view_px = cache(self._view_px)
        _check(data_dir, filters.get("roll_id"))

    def records(self, products: Sequence[str], limit: int | None) -> Iterator[Record]:
        """Up to `limit` defects, then as many frames."""

        def wanted(record: Record) -> bool:
            if record.product not in products:
                self.left_out[record.product] += 1
            return record.product in products

        for source in (self._defects(), self._frames(products[0])):
            chosen = filter(wanted, source)
            yield from islice(chosen, limit)
            self.cut_short |= next(chosen, None) is not None

    def pictures(self, record: Record) -> tuple[Pixels, Pixels | None]:
        """With a defect's mask."""
        try:
            return self._decoded(record)
        except NoPicture:
            if record.kind == "good" or not record.picture:
                raise
            with reading(self._data_dir) as connection:  # the line may have taken a better one meanwhile
                row = defects.find(connection, record.id)
            return self._decoded(_defect(row) if row else record)

    def view_mm(self, record: Record, mm_per_px: float) -> Span | None:
        """Where the view that it was found in lay across the roll. The scale is a single camera's."""
        if record.camera:
            with reading(self._data_dir) as connection:
                lane = lanes.lane_at(connection, record.roll_id, record.along_mm, record.camera)
            return lane.view_mm if lane else None
        view_px = self._known_view_px(record.roll_id)
        return (0.0, view_px * mm_per_px) if view_px else None

    def _view_px(self, roll_id: int) -> int | None:
        """The width of this roll's frames, or failing that of the nearest roll's that has kept one."""
        kept = select(references.c.picture).where(references.c.picture.is_not(None))
        with reading(self._data_dir) as connection:
            names = connection.scalars(kept.order_by(func.abs(references.c.roll_id - roll_id)).limit(5)).all()
        for name in names:
            with suppress(NoPicture):
                return int(self._read(name, "jpg").shape[1])
        return None

    def _decoded(self, record: Record) -> tuple[Pixels, Pixels | None]:
        if not record.picture:
            raise NoPicture("picture_removed" if record.removed else "picture_missing")
        picture = self._read(record.picture, "jpg")
        mask = None if record.kind == "good" else self._read(record.picture, "png")
        if mask is not None and mask.shape != picture.shape:
            raise NoPicture("picture_unreadable")
        return picture, mask

    def _read(self, name: str, part: Part) -> Pixels:
        try:
            data = np.fromfile(self._data_dir / files.PICTURES / f"{name}.{part}", np.uint8)
        except FileNotFoundError as error:
            raise NoPicture("picture_missing") from error
        except OSError as error:
            raise NoPicture("picture_unreadable") from error
        if not data.size or (pixels := cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)) is None:
            raise NoPicture("picture_unreadable")
        return np.asarray(pixels, np.uint8)

    def _defects(self) -> Iterator[Record]:
        after = None
        while True:
            with reading(self._data_dir) as connection:
                rows = defects.page(connection, self._filters, after, PAGE, newest_first=True)
            if not rows:
                return
            yield from map(_defect, rows)
            after = rows[-1]["first_seen"], rows[-1]["id"]

    def _frames(self, usual_product: str) -> Iterator[Record]:
        """A frame's row names no recipe: its product is the one that was in force."""
        key, taken = (references.c.roll_id, references.c.metre), references.c.taken
        names = select(recipes.c.name).join_from(choices, recipes).limit(1)
        in_force = names.where(choices.c.at <= taken).order_by(choices.c.id.desc()).scalar_subquery()
        product = func.coalesce(in_force, names.order_by(choices.c.id).scalar_subquery(), usual_product)
        conditions = {"roll_id": key[0].__eq__, "since": taken.__ge__, "until": taken.__lt__}
        query = select(references, product.label("product")).order_by(*(part.desc() for part in key))
        page = query = query.where(*(conditions[name](value) for name, value in self._filters.items()))
        while True:
            with reading(self._data_dir) as connection:
                rows = connection.execute(page.limit(PAGE)).all()
            if not rows:
                return
            for row in rows:
                place = row.product, row.roll_id, row.along_mm, row.taken
                picture = row.picture, bool(row.picture_removed)
                yield Record(f"{row.roll_id}/{row.metre}", "good", *place, *picture, camera=row.camera)
            page = query.where(tuple_(*key) < (rows[-1].roll_id, rows[-1].metre))


def _defect(row: RowMapping) -> Record:
    place = row["roll_id"], (row["along_from_mm"] + row["along_to_mm"]) / 2, row["first_seen"]
    picture = row["picture"], bool(row["picture_removed"])
    words = row["label"], row["note"], row["recipe_version"]
    across_mm = row["across_from_mm"], row["across_to_mm"]
    kind = KINDS[row["review_state"]]
    final, camera = row["final_class"], row["camera"]
    return Record(row["id"], kind, row["recipe"], *place, *picture, *words, across_mm, final, camera)


def _check(data_dir: Path, roll_id: int | None) -> None:
    path = data_dir / files.DATABASE
    with reading(data_dir) as connection:
        if (data_dir / files.RESTORING).exists():
            raise StoreError(f"{data_dir}: a restore has not finished; run `wiresight restore` again")
        revision, newest = schema.revision_of(connection), schema.revisions()[-1]
        if revision is None:
            raise StoreError(
                f"{data_dir} holds no records to replay; check data_dir, or run the station first"
            )
        schema.refuse_newer(path, revision)
        if revision != newest:
            raise StoreError(
                f"{path} has schema {revision}, and replay reads {newest} and never migrates; "
                "start the service once with this release"
            )
        if roll_id and not connection.scalar(select(rolls.c.id).where(rolls.c.id == roll_id)):
            last = connection.scalar(select(func.max(rolls.c.id)))
            raise StoreError(f"there is no roll {roll_id}" + (f"; the newest is {last}" if last else " yet"))
