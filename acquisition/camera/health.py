"""Tells a camera that is waiting for a trigger from one that will never send a good frame again."""

import math
import time

from harvesters.core import ImageAcquirer

from acquisition.camera.features import Features
from acquisition.camera.settings import CameraSettings
from acquisition.frame import SourceError

PROBE_S = 0.5  # of silence, before the camera is asked whether it is still there
STRIKES = 3  # failures in a row that are no longer bad luck
_WITNESSES = ("PixelFormat", "Width", "Height", "TriggerMode", "TriggerSource")
_CONTROL_PRIVILEGE = 0x0A00  # a bootstrap register of every GigE Vision camera: zero when no host has control


class Health:
    """Its methods raise `SourceError`, or GenICam's own errors if the camera does not answer."""

    def __init__(self, acquirer: ImageAcquirer, settings: CameraSettings, answer_s: float) -> None:
        self._acquirer = acquirer
        self._camera = Features(acquirer.remote_device.node_map)
        self._as_configured = self._witnesses()
        self._max_silence_s = math.inf
        if settings.trigger in ("fixed", "free"):
            self._max_silence_s = STRIKES * (answer_s + (1 / settings.fps if settings.fps else 0))
        self._proven = False  # by one complete frame
        self._incomplete = self._lost_triggers = 0
        self.started()

    def started(self) -> None:
        self._heard_s = time.monotonic()
        self.probe_due_s = self._heard_s + PROBE_S

    def delivered(self, complete: bool) -> None:
        self.started()
        self._lost_triggers = 0
        self._proven |= complete
        self._incomplete += not complete
        if not self._proven and self._incomplete >= STRIKES:
            raise SourceError(
                "every frame arrives incomplete. The camera sends packets of "
                f"{self._camera.get('GevSCPSPacketSize')} bytes: "
                "raise the MTU of the network card and any switch to at least that, or set "
                "packet_bytes = 1500. If the MTU is right, lower throughput_bytes_per_s."
            )

    def trigger_lost(self) -> None:
        self._lost_triggers += 1
        if self._lost_triggers >= STRIKES:
            raise self._no_frames()

    def probe_if_due(self) -> None:
        now_s = time.monotonic()
        if now_s < self.probe_due_s:
            return
        if not self._in_control() or self._witnesses() != self._as_configured:
            raise SourceError("the camera has rebooted or dropped the connection; check its power and cable")
        if now_s - self._heard_s > self._max_silence_s:
            raise self._no_frames()
        self.probe_due_s = time.monotonic() + PROBE_S

    def _in_control(self) -> bool:
        """A camera that missed its heartbeat stops streaming, yet keeps every setting."""
        if self._acquirer.device.tl_type != "GEV":
            return True
        _, privilege = self._acquirer.remote_device.port.read(_CONTROL_PRIVILEGE, 4)
        return any(privilege)

    def _witnesses(self) -> list[object]:
        return [self._camera.get(name) for name in _WITNESSES]

    def _no_frames(self) -> SourceError:
        return SourceError(
            "the camera answers but no frames arrive; check that no firewall blocks UDP from it, "
            "and that packet_bytes is within the MTU"
        )
