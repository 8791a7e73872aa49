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


@contextmanager
def emulated_mako(lifetime_s=240, **options):
    """A `Mako` in a process of its own, which ends after `lifetime_s` even if nobody stops it."""
    namespace.insist()
    process = _CameraProcess(ctx=multiprocessing.get_context("spawn"))
    process.start(signal.alarm, (lifetime_s,))
    with process:
        yield process.Mako(**options)


class Mako:
    """`scene()` yields a sensor-sized picture for each trigger: the mesh moves on, taken or not."""

    def __init__(self, scene=scenes.charts, first_block_id=1, packet_loss=0.0):
        namespace.insist()
        self.lock = threading.RLock()
        self.connected = True
        self.stream = gvsp.StreamChannel(packet_loss)
        self._scene = iter(scene())
        self._block_id = first_block_id
        self._exposures = queue.SimpleQueue()  # the start time and fate of each
        self._fates = deque()
        self._counts = {"exposed": 0, "ignored": 0}
        self.reboot()
        for work in ControlChannel(self).serve, self._expose:
            threading.Thread(target=work, daemon=True).start()

    # What a test can do

    def pulse(self, count=1, period_s=0.0):
        """Pulses Line1, starting now. Returns at once."""
        times_s = time.monotonic() + period_s * np.arange(count)
        threading.Thread(target=self._pulse_at, args=(times_s.tolist(),), daemon=True).start()

    def spoil(self, *fates):
        """What befalls the next triggers: "sent", "ignored", "lost" on the way, or "torn" for good."""
        self._fates.extend(fates)

    def plug(self, connected):
        self.connected = connected

    def miss_heartbeat(self):
        with self.lock:
            self.write(layout.CONTROL_PRIVILEGE, 0)

    def reboot(self):
        with self.lock:
            self.registers = layout.Registers(SERIAL)
            self._booted_s = time.monotonic()
            self._last_start_s = 0.0
            self._acquiring = False
            self._derive()

    def state(self):
        features = {name: self.registers[name] for name in layout.FEATURES}
        extras = {"acquiring": self._acquiring, "resent": self.stream.resent, "cpu_s": time.process_time()}
        return features | self._counts | extras

    # What the host can do

    def write(self, address, word):
        name = layout.NAMES.get(address)
        if name and (
            layout.FEATURES[name].access == "RO" or (layout.FEATURES[name].locked and self._acquiring)
        ):
            return False
        self.registers.set_word(address, word)
        self._derive()
        if name == "AcquisitionStart":
            self._acquiring = True
            self._trigger("Freerun", time.monotonic())
        elif name == "AcquisitionStop" or (address == layout.CONTROL_PRIVILEGE and not word):
            self._acquiring = False
        elif name == "TriggerSoftware":
            self._trigger("Software", time.monotonic())
        return True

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

    def _pulse_at(self, times_s):
        """Each pulse carries the time it was meant for, so a busy machine changes no outcome."""
        for at_s in times_s:
            time.sleep(max(0, at_s - time.monotonic()))
            self._trigger("Line1", at_s)

    def _trigger(self, source, at_s):
        with self.lock:
            if not self._acquiring or source != self._source():
                return
            ready_s = self._last_start_s + 1 / self.registers["AcquisitionFrameRateLimit"]
            overlap = source == "Line1" and self.registers["TriggerOverlap"] == "PreviousFrame"
            latched = overlap and self._last_start_s <= at_s  # the latch holds one pulse
            taken = source == "Freerun" or latched or at_s >= ready_s - 1e-6
            fate = self._fates.popleft() if self._fates else "sent"
            if taken and fate != "ignored":
                self._last_start_s = max(at_s, ready_s)
                self._exposures.put((self._last_start_s, fate))
            else:
                self._counts["ignored"] += 1
                self._exposures.put((at_s, "ignored"))

    def _expose(self):
        for picture in self._scene:
            start_s, fate = self._exposures.get()
            time.sleep(max(0, start_s - time.monotonic()))
            if self._acquiring and fate != "ignored":
                self._counts["exposed"] += 1
                if self.connected and fate != "lost":
                    self._send(picture, start_s, torn=fate == "torn")
                self._block_id = self._block_id % 0xFFFF + 1
            if self._source() == "Freerun":
                self._trigger("Freerun", start_s + self._period_s())

    def _send(self, picture, start_s, torn):
        registers = self.registers
        x, y = registers["OffsetX"], registers["OffsetY"]
        samples = picture[y : y + registers["Height"], x : x + registers["Width"]]
        if registers["Gain"]:
            samples = np.minimum(samples * np.float32(10 ** (registers["Gain"] / 20)), 255).astype(np.uint8)
        if registers["PixelFormat"] == "Mono12":
            samples = samples.astype("<u2") << 4 | 0b1001
        frame = gvsp.packets(
            self._block_id,
            round((start_s - self._booted_s) * layout.TICKS_PER_S),
            layout.PIXEL_FORMATS[registers["PixelFormat"]],
            (x, y),
            np.ascontiguousarray(samples),
            registers["GevSCPSPacketSize"] & 0xFFFF,
        )
        if torn:
            del frame[-2:]
        host = (
            socket.inet_ntoa(registers.word(layout.STREAM_HOST).to_bytes(4)),
            registers.word(layout.STREAM_PORT),
        )
        self.stream.send(self._block_id, frame, host, start_s, 1 / registers["AcquisitionFrameRateLimit"])


class _CameraProcess(BaseManager):
    pass


_CameraProcess.register("Mako", Mako)
