"""Real tracking that feeds a real store, with entries that wait as they do in the recorder."""

from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest
from sqlalchemy import select

from service.records import RollDetails
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.store import Store, catalogue, rolls
from service.store.edits.anchor import anchor
from service.store.edits.join import join
from service.store.edits.split import split
from service.store.references import references
from service.store.tables import defects, stretches
from tests.service.ledger import RECIPE, Ledger, seen

STEP_MM = 40
PIXELS = np.broadcast_to(np.uint8(0), (1000, 1800))


class Mill(Ledger):
    """`flaws` are label, along from and to, across from and to, in true millimetres."""

    def __init__(self, data_dir, flaws=(), open_store=Store):
        super().__init__()
        self.open_store = open_store
        self.store, self.flaws, self.pending = open_store(data_dir), flaws, []
        self.store.open_roll(RollDetails())
        self.look(0, seen(0, *flaws), pixels=PIXELS)

    def run(self, to_mm, dark=False):
        step_mm = STEP_MM if to_mm > self.at_mm else -STEP_MM
        for at_mm in [*range(self.at_mm + step_mm, to_mm, step_mm), to_mm]:
            if dark:
                self.miss(at_mm)
            else:
                self.look(at_mm, seen(at_mm, *self.flaws), pixels=PIXELS)
        self.pending += filter(None, [self.books.take_entry()])
        return self

    def lose(self, true_mm, guess_mm):
        """Mesh passes uncounted."""
        self.books.slip("encoder_slip", guess_mm, self.now)
        self.at_mm += true_mm
        return self.run(self.at_mm)

    def commit(self):
        for entry in self.pending:
            shown = [defect for defect in entry.defects if defect.evidence]
            self.store.commit(entry, {one.id: self.store.pictures.save(1, one.evidence) for one in shown})
            for reference in entry.references:
                self.store.add_reference(entry.roll_id, replace(reference, picture=reference.picture[:8, :8]))
        self.pending = []
        return self

    def crash(self):
        """What waited is lost. The mesh stands until the service is back."""
        self.store.close()
        self.store, self.pending = self.open_store(self.store.data_dir), []
        bookmark = replace(Bookmark.of(self.store.resume(), None), known=self.now, mm_per_s=0.0)
        self.books = Books(bookmark, RECIPE, "nets")
        self.books.lose_track("restart", self.now)
        return self.run(self.at_mm)

    def change_roll(self):
        self.books.close()
        self.pending.append(self.books.take_entry())
        bookmark = self.books.bookmark.next_roll(self.commit().store.open_roll(RollDetails()), self.now)
        self.books = Books(bookmark, RECIPE, "nets")
        return self

    def split(self, roll_id, at_mm):
        return split(self.store, roll_id, at_mm, RollDetails(), "qa")

    def join(self, roll_id, later_id):
        join(self.store, roll_id, later_id, "qa")

    def anchor(self, roll_id, true_mm, **options):
        return anchor(self.store, roll_id, true_mm, "operator", **options)

    def rows(self, table, roll_id):
        with self.store.database.read() as connection:
            found = connection.execute(select(table).where(table.c.roll_id == roll_id)).all()
        return sorted(found, key=lambda row: getattr(row, "along_from_mm", 0))

    def rolls(self):
        """Oldest first."""
        with self.store.database.read() as connection:
            return rolls.page(connection, None, 1000)[::-1]

    def found(self, roll_id):
        """Along from and to, and whether that is approximate."""
        standing = [row for row in self.rows(defects, roll_id) if not row.merged_into]
        return sorted(
            (round(row.along_from_mm, 2), round(row.along_to_mm, 2), row.approximate) for row in standing
        )

    def coverage(self, roll_id):
        runs = groupby(self.rows(stretches, roll_id), lambda row: (row.reason, row.length_known))
        runs = [(kind, list(rows)) for kind, rows in runs]
        return [(*kind, rows[0].along_from_mm, rows[-1].along_to_mm) for kind, rows in runs]

    def check(self):
        """Stretches tile each roll, totals are the sums over its rows, and its pictures are its own."""
        assert [roll["closed"] is None for roll in self.rolls()][::-1] == [True] + [False] * (
            len(self.rolls()) - 1
        )
        for roll in self.rolls():
            tiles, found = self.rows(stretches, roll["id"]), self.rows(defects, roll["id"])
            assert all(one.along_to_mm == other.along_from_mm for one, other in pairwise(tiles))
            lengths = [(tile.along_to_mm - tile.along_from_mm, tile.reason) for tile in tiles]
            assert all(length_mm > 0 for length_mm, _ in lengths)
            assert roll["length_mm"] == pytest.approx(sum(length_mm for length_mm, _ in lengths))
            assert roll["inspected_mm"] == pytest.approx(
                sum(mm for mm, reason in lengths if not reason), abs=1e-6
            )
            assert roll["unknown_gaps"] == sum(not tile.length_known for tile in tiles)
            assert roll["approximate"] == (roll["unknown_gaps"] > 0)
            assert roll["defect_count"] == sum(not row.merged_into for row in found)
            shown = {(row.picture, row.id, None) for row in found if row.picture}
            shown |= {(row.picture, None, row.metre) for row in self.rows(references, roll["id"])}
            listed = self.rows(catalogue.pictures, roll["id"])
            assert {(row.name, row.defect_id, row.metre) for row in listed} == shown
            assert roll["picture_bytes"] == sum(self.store.pictures.size_bytes(row.name) for row in listed)
        return self


def hole(at_mm):
    return "hole", at_mm, at_mm + 10, 20, 30


def missing_warp(from_mm, to_mm, lane_mm=100):
    return "missing_warp", from_mm, to_mm, lane_mm, lane_mm + 3
