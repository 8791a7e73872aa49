"""Several cameras over made-up mesh, and the books that they feed."""

import math
from dataclasses import replace
from datetime import timedelta

import numpy as np

from models.findings import Finding, Inspection
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.roll.mount import Mount
from tests.service.entries import MESH
from tests.service.ledger import RECIPE, START, VIEW_MM, WIDTH_MM, Ledger

SCALE = 0.5  # mm per pixel, for small pictures
SHAPE = round(VIEW_MM / SCALE), round(WIDTH_MM / SCALE)


def row(count=3, apart_mm=160, along_mm=(0,)):
    return [Mount(f"c{n}", n * apart_mm, along_mm[n % len(along_mm)], WIDTH_MM, SCALE) for n in range(count)]


class Bridge(Ledger):
    """Defects are as for `seen`. `off_mm` is how wrong each mount is, across and along."""

    def __init__(self, mounts, defects=(), off_mm=None, skew_deg=0.0, sliver=None, recipe=RECIPE):
        super().__init__()
        self.mounts, self.truth, self._skew_deg, self._sliver = mounts, defects, skew_deg, sliver
        self._off_mm = off_mm or [(0, 0)] * len(mounts)
        self.lanes = range(len(mounts))
        self.books = Books(Bookmark(1, START), recipe, "nets", mounts=mounts)

    def run(self, places, lanes=None, read=True, **shown):
        for at_mm in places:
            self.go(at_mm)
            for lane in self.lanes if lanes is None else lanes:
                self.show(lane, **shown)
                if read:
                    self.read()
        return self

    def show(self, lane, shift_mm=0.0, seen_mm=(0, WIDTH_MM), edges_mm=(None, None), **mesh):
        findings = tuple(filter(None, (self._finding(lane, shift_mm, *defect) for defect in self.truth)))
        inspection = Inspection(
            "fail" if findings else "pass",
            2,
            findings=findings,
            mesh=replace(MESH, warp_skew_deg=0.0, weft_skew_deg=self._skew_deg, **mesh),
            seen_px=tuple(mm / SCALE for mm in seen_mm),
            edges_px=tuple(mm and mm / SCALE for mm in edges_mm),
        )
        pixels = np.full(SHAPE, lane, np.uint8)
        self.books.inspected(inspection, pixels, "lost", self.now, lane, shift_mm)

    def commit(self, store, lost_mm=()):
        """For books that nothing has read yet."""
        entry = self.books.take_entry()
        pictures = {
            one.id: store.pictures.save(entry.roll_id, one.evidence) for one in entry.defects if one.evidence
        }
        store.commit(entry, pictures, lost_mm)
        for reference in entry.references:
            store.add_reference(entry.roll_id, reference)

    def spoil(self, lane, reason="dark", shift_mm=0.0):
        self.books.missed(reason, VIEW_MM, "lost", self.now, lane, shift_mm)

    def restart(self, down_s, at_mm):
        bookmark = replace(self.books.bookmark, defects=tuple(self.defects))
        self.books = Books(bookmark, RECIPE, "new nets", mounts=self.mounts)
        self.now += timedelta(seconds=down_s)
        self.books.lose_track("restart", self.now)
        self.at_mm = at_mm

    def next_roll(self):
        self.books.close()
        self.read()
        new = Bridge(self.mounts, self.truth)
        bookmark = self.books.bookmark.next_roll(2, self.now)
        new.books = Books(bookmark, RECIPE, "nets", mounts=self.mounts, before=self.books)
        new.at_mm, new.now = self.at_mm, self.now
        return new

    def _finding(self, lane, shift_mm, label, start_mm, end_mm, left_mm, right_mm):
        mount, (across_mm, along_mm) = self.mounts[lane], self._off_mm[lane]
        x, y = mount.across_mm + across_mm, self.at_mm + shift_mm + mount.along_mm + along_mm
        left, right = max(left_mm, x), min(right_mm, x + WIDTH_MM)
        rises = [0.0]
        if label.endswith("weft"):
            rises = [(edge - left_mm) * math.tan(math.radians(self._skew_deg)) for edge in (left, right)]
        top, bottom = max(start_mm + min(rises), y), min(end_mm + max(rises), y + VIEW_MM)
        box = tuple(round(mm / SCALE) for mm in (left - x, top - y, right - x, bottom - y))
        if box[2] <= box[0] or box[3] <= box[1]:
            return None
        if self._sliver and right - left < min(right_mm - left_mm, 15) - 0.01:
            label = self._sliver
        return Finding(label, 0.9, box, gauge_label=label)
