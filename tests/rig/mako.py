"""A camera that behaves like a Mako G-223 as its manuals describe it, and can be made to fail."""

import multiprocessing
import queue
import signal
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager
from multiprocessing.managers import BaseManager

import numpy as np

from tests.rig import gvsp, namespace, scenes
from tests.rig import registers as layout
from tests.rig.gvcp import ControlChannel

SERIAL = "50-0503312345"
FULL_FRAME_FPS = 49.5
GLANCE_S = 0.5  # the longest that a pulse waits for a glance


def serial(number):
    return SERIAL if number == 1 else f"{SERIAL}-{number}"


@contextmanager
def emulated_mako(lifetime_s=240, **options):
    """A `Mako` in a process of its own, which ends after `lifetime_s` even if nobody stops it."""
    namespace.insist()
    process = _CameraProcess(ctx=multiprocessing.get_context("spawn"))
    process.start(signal.alarm, (lifetime_s,))
    with process:
        yield process.Mako(**options)


class Mako:
    """`scene()` gives the picture as a function of the line's position, which is counted in encoder steps.

    The line stands one step before 0, so the first pulse shows 0. Every pulse moves it, taken or not. So does
    every other trigger, unless the acquisition was started on Line1: then a software trigger is a glance.
    """

    def __init__(
        self, scene=scenes.charts, first_block_id=1, packet_loss=0.0, plugged=True, quirks=(), number=1
    ):
        """`quirks`: "locked trigger" refuses a new TriggerSource while acquiring; "two clocks" latches a
        time that has nothing to do with the frames'. `number` tells several apart."""
        namespace.insist()
        self.lock = threading.Condition()
        self.connected, self.seized = plugged, False
        self.stream = gvsp.StreamChannel(packet_loss)
        self._scene, self._quirks, self._number = scene(), quirks, number
        self._position = -1.0
        self._halted = threading.Event()
        self._exposures = queue.SimpleQueue()  # the start time, position and fate of each
        self._fates, self._glance_fates = deque(), deque()
        self._races = {}
        self._counts = {"pulses": 0, "exposed": 0, "ignored": 0, "glances": 0, "wraps": 0}
        self.reboot()
        self._block_id = first_block_id
        for work in ControlChannel(self, f"127.0.0.{number}").serve, self._expose:
            threading.Thread(target=work, daemon=True).start()

    # What a test can do to the line

    def pulse(self, count=1, period_s=0.0, steps=1.0):
        """Pulses Line1, starting now, and returns at once. The mesh moves by `steps` for each pulse.

        So that counts are exact, a pulse waits out the moment in which a glance has Line1 switched off.
        `race` makes them collide.
        """
        self._repeat(lambda at_s: self._pulse_past_glance(at_s, steps), count, period_s)

    def move(self, steps, count=1, period_s=0.0):
        """Moves the mesh with no pulse: by `steps` now, or so `count` times."""
        self._advance(steps)
        self._repeat(lambda _: self._advance(steps), count, period_s, first=1)

    def halt(self):
        """Ends all pulsing and moving."""
        with self.lock:
            self._halted.set()
            self._halted = threading.Event()

    def race(self, moment):
        """One pulse comes just "before" the next glance switches Line1 off, "during" it, or just "after"."""
        self._races[moment] = True

    # What a test can do to the camera

    def spoil(self, *fates):
        """What befalls the next triggers: "sent", "ignored", "lost" on the way, "torn" (its end is
        missing) or "lossy" (a fifth of its packets are). Neither of those two is mended by a resend."""
        self._fates.extend(fates)

    def spoil_glances(self, *fates):
        self._glance_fates.extend(fates)

    def lose_packets(self, share):
        """At random, from now on. They are sent again on request."""
        self.stream.packet_loss = share

    def skip_ids(self, count):
        self._block_id = (self._block_id - 1 + count) % 0xFFFF + 1

    def plug(self, connected):
        self.connected = connected

    def miss_heartbeat(self):
        with self.lock:
            self.write(layout.CONTROL_PRIVILEGE, 0)

    def seize(self, seized):
        """Another host takes control the moment that ours lapses and changes no setting; or it lets go."""
        with self.lock:
            self.miss_heartbeat()
            self.seized = seized
            self.registers.set_word(layout.CONTROL_PRIVILEGE, 2 * seized)

    def reboot(self):
        with self.lock:
            self.registers = layout.Registers(serial(self._number), self._number)
            self._line_sources = dict.fromkeys(layout.FEATURES["SyncOutSelector"].choices, "Exposing")
            self._booted_s = time.monotonic()
            self._last_start_s = self._switched_s = 0.0
            self._acquiring = self._on_line1 = False
            self._block_id = 1
            self._derive()

    def armed(self):
        return self._acquiring and not self._deaf()

    def outputs(self):
        """Each line's level; None where the host does not drive it."""
        with self.lock:
            sources, levels = enumerate(self._line_sources.values()), self.registers["SyncOutLevels"]
            return [levels >> bit & 1 if source == "GPO" else None for bit, source in sources]

    def state(self):
        with self.lock:
            features = {name: self.registers[name] for name in layout.FEATURES}
            extras = {"acquiring": self._acquiring, "position": self._position, "cpu_s": time.process_time()}
            stream = {"resent": self.stream.resent, "stream_port": self.stream.port}
            return features | self._counts | extras | stream

    # What the host can do

    def write(self, address, word):
        name = layout.NAMES.get(address)
        if name and self._refuses(name):
            return False
        glancing = self._acquiring and self._on_line1
        if glancing and name == "TriggerSource" and not self._deaf():
            self._race("before")
        self.registers.set_word(address, word)
        self._derive()
        if name == "AcquisitionStart":
            self._acquiring, self._on_line1 = True, self._source() == "Line1"
            self._trigger("Freerun", time.monotonic())
        elif name == "AcquisitionStop":
            self._acquiring = False
        elif address == layout.CONTROL_PRIVILEGE and not word:
            self._acquiring = False
            self.registers.set_word(layout.STREAM_PORT, 0)
        elif name == "SyncOutSelector":
            self.registers["SyncOutSource"] = self._line_sources[self.registers[name]]
        elif name == "SyncOutSource":
            self._line_sources[self.registers["SyncOutSelector"]] = self.registers[name]
        elif name == "TriggerSoftware":
            self._trigger("Software", time.monotonic())
        elif name == "GevTimestampControlLatch":
            ahead_s = 3600 * ("two clocks" in self._quirks)
            self.registers["GevTimestampValue"] = self._ticks(time.monotonic() + ahead_s)
        elif glancing and name == "TriggerSource":
            self._switched_s = time.monotonic()
            self._race("during" if self._deaf() else "after")
            self.lock.notify_all()
        return True

    # The line

    def _repeat(self, act, count, period_s, first=0):
        """Each act carries the time it was meant for, so a busy machine changes no outcome."""
        start_s, halted = time.monotonic(), self._halted

        def run():
            for n in range(first, count):
                at_s = start_s + n * period_s
                if halted.wait(max(0, at_s - time.monotonic())):
                    return
                act(at_s)

        threading.Thread(target=run, daemon=True).start()

    def _advance(self, steps):
        with self.lock:
            self._position += steps

    def _pulse_past_glance(self, at_s, steps):
        with self.lock:
            self.lock.wait_for(lambda: not self._deaf(), GLANCE_S)
            if at_s < self._switched_s:
                at_s = max(self._switched_s, self._last_start_s)
            self._pulse(at_s, steps)

    def _race(self, moment):
        if self._races.pop(moment, False):
            self._pulse(time.monotonic(), 1)

    def _pulse(self, at_s, steps):
        self._counts["pulses"] += 1
        self._advance(steps)
        self._trigger("Line1", at_s)

    # The camera's own workings

    def _derive(self):
        registers = self.registers
        depth = 2 if registers["PixelFormat"] == "Mono12" else 1
        registers["PayloadSize"] = registers["Width"] * registers["Height"] * depth
        registers["AcquisitionFrameRateLimit"] = min(
            FULL_FRAME_FPS * layout.SENSOR_HEIGHT / registers["Height"],
            registers["StreamBytesPerSecond"] / registers["PayloadSize"],
            1e6 / registers["ExposureTimeAbs"],
        )

    def _source(self):
        """Both self-timed sources count as Freerun here; `_period_s` tells them apart."""
        source = self.registers["TriggerSource"]
        return "Freerun" if source == "FixedRate" or self.registers["TriggerMode"] == "Off" else source

    def _period_s(self):
        registers = self.registers
        unlimited = registers["TriggerSource"] == "Freerun" and registers["TriggerMode"] == "On"
        fps = np.inf if unlimited else registers["AcquisitionFrameRateAbs"]
        return 1 / min(fps, registers["AcquisitionFrameRateLimit"])

    def _refuses(self, name):
        feature = layout.FEATURES[name]
        locked = feature.locked or (name == "TriggerSource" and "locked trigger" in self._quirks)
        return feature.access == "RO" or (locked and self._acquiring)

    def _deaf(self):
        return self._acquiring and self._on_line1 and self._source() != "Line1"

    def _ticks(self, at_s):
        return max(0, round((at_s - self._booted_s) * layout.TICKS_PER_S))

    def _trigger(self, source, at_s):
        with self.lock:
            if not self._acquiring or source != self._source():
                return
            glance = self._on_line1 and source == "Software"
            self._counts["glances"] += glance
            self._position += not self._on_line1
            ready_s = self._last_start_s + 1 / self.registers["AcquisitionFrameRateLimit"]
            overlap = source == "Line1" and self.registers["TriggerOverlap"] == "PreviousFrame"
            latched = overlap and self._last_start_s <= at_s  # the latch holds one pulse
            taken = source == "Freerun" or latched or at_s >= ready_s - 1e-6
            fates = self._glance_fates if glance else self._fates
            fate = fates.popleft() if fates else "sent"
            if taken and fate != "ignored":
                self._last_start_s = max(at_s, ready_s)
                self._counts["exposed"] += not glance
                self._exposures.put((self._last_start_s, self._position, fate))
            else:
                self._counts["ignored"] += not glance
                self._exposures.put((at_s, self._position, "ignored"))

    def _expose(self):
        while True:
            start_s, position, fate = self._exposures.get()
            time.sleep(max(0, start_s - time.monotonic()))
            if self._acquiring and fate != "ignored":
                block_id = self._block_id
                self.skip_ids(1)
                self._counts["wraps"] += block_id == 0xFFFF
                if self.connected and fate != "lost":
                    self._send(block_id, self._scene(position), start_s, fate)
            if self._source() == "Freerun":
                self._trigger("Freerun", start_s + self._period_s())

    def _send(self, block_id, picture, start_s, fate):
        registers = self.registers
        x, y = registers["OffsetX"], registers["OffsetY"]
        samples = picture[y : y + registers["Height"], x : x + registers["Width"]]
        if registers["Gain"]:
            samples = np.minimum(samples * np.float32(10 ** (registers["Gain"] / 20)), 255).astype(np.uint8)
        if registers["PixelFormat"] == "Mono12":
            samples = samples.astype("<u2") << 4 | 0b1001
        frame = gvsp.packets(
            block_id,
            self._ticks(start_s),
            layout.PIXEL_FORMATS[registers["PixelFormat"]],
            (x, y),
            np.ascontiguousarray(samples),
            registers["GevSCPSPacketSize"] & 0xFFFF,
        )
        if fate == "torn":
            del frame[-2:]
        host = (
            socket.inet_ntoa(registers.word(layout.STREAM_HOST).to_bytes(4)),
            registers.word(layout.STREAM_PORT),
        )
        self.stream.send(
            block_id, frame, host, start_s, 1 / registers["AcquisitionFrameRateLimit"], fate == "lossy"
        )


class _CameraProcess(BaseManager):
    pass


_CameraProcess.register("Mako", Mako)
