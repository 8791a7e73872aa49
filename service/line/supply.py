"""One camera's side of the line in the main process: its process, its ring and its pictures for people."""

import time

from acquisition.ring import CAPACITY_BYTES, FrameRing
from service.line.child import Child, Failure, Feed
from service.line.monitor import Monitor
from service.line.source_process import feed
from service.line.viewfinder import Viewfinder
from service.station import Station, of_camera

SHARED_CAPACITY_BYTES = 24 << 20  # for each of several: eleven full frames


class Supply:
    def __init__(self, station: Station, lane: int, shared: Feed, idle_s: float) -> None:
        self.name, self.view, self.feed = station.names[lane], station.views[lane], shared
        self.across_mm = station.cameras[lane].across_mm if self.name else 0.0
        self.child = Child(f"source-{lane + 1}" if self.name else "source", feed, longest_pause_s=0.5)
        self.ring = FrameRing(SHARED_CAPACITY_BYTES if self.name else CAPACITY_BYTES)
        self.viewfinder, self.monitor = Viewfinder(shared), Monitor(shared)
        self.idle_s = idle_s + (1 / self.view.source.fps if self.view.source.fps else 0)
        self.lost_in_crashes = 0
        self.reported = 0  # the first frame that no report has covered
        self._heard_s = time.monotonic()  # when a frame last came, or could not have
        self.pictured_s = self._heard_s  # when a picture was last inspected, be it a glance
        self._received = self._pictures = 0

    @property
    def overdue(self) -> bool:
        """Frames should keep coming, and do not. Any thread may ask."""
        return self.view.on_a_clock and time.monotonic() - self._heard_s > self.idle_s

    @property
    def failure(self) -> Failure | None:
        failure = self.child.failure
        return failure and Failure(of_camera(self.name, failure.reason), failure.passing)

    def note(self, ready: bool) -> None:
        shared = self.feed
        if shared.received != self._received or not (ready and self.child.working):
            self._received, self._heard_s = shared.received, time.monotonic()
        if shared.pictures != self._pictures:
            self._pictures, self.pictured_s = shared.pictures, time.monotonic()
        if self.child.done:
            self.ring.end()

    def rewind(self, inspected: int) -> None:
        """For a replay."""
        self.child.dismiss()
        self.child.done = False
        self.ring.rewind(self.reported)
        self.feed.received, self.feed.taken = self.reported, inspected
        self.feed.lost, self.lost_in_crashes = self.reported - inspected, 0

    def write_off(self, inspected: int, waiting_too: bool) -> None:
        """Counts the frames that an inspection process took to its grave."""
        while waiting_too and self.ring.waiting and (frame := self.ring.read(0)):
            self.feed.taken += frame.pixels is not None and not frame.glance
        self.ring.release()
        self.lost_in_crashes = self.feed.taken - inspected
