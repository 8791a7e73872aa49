"""Takes filled buffers from the producer and lends out their pixels."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from genicam import gentl
from harvesters.core import ImageAcquirer
from numpy.typing import NDArray

from acquisition.camera.features import Features


@dataclass(frozen=True, slots=True)
class Delivery:
    pixels: NDArray[np.uint8] | None = None  # None: incomplete
    frame_id: int = 0
    ticks: int | None = None  # of the camera's clock


class Stream:
    def __init__(self, acquirer: ImageAcquirer, camera: Features) -> None:
        # Harvesters' fetch polls every millisecond and times out by the wall clock; its event does neither.
        self._event, *_ = acquirer._new_buffer_event_monitor_dict.values()
        self._sample = np.dtype("<u2" if camera.get("PixelFormat") == "Mono12" else "u1")
        self._shape = camera.get("Height"), camera.get("Width")
        self._lent: Any = None

    def take(self, timeout_s: float) -> Delivery | None:
        """The pixels lie in the producer's buffer, which the next call hands back."""
        if self._lent is not None:
            self._lent.parent.queue_buffer(self._lent)
            self._lent = None
        try:
            self._event.update_event_data(max(0, math.ceil(timeout_s * 1000)))
        except gentl.TimeoutException:
            return None
        buffer = self._lent = self._event.buffer
        if not buffer.is_complete():
            return Delivery()
        rows, columns = self._shape
        size = self._sample.itemsize
        if (_optional(buffer, "size_filled") or math.inf) < rows * columns * size:
            return Delivery()  # the rest would be an earlier frame's pixels
        strides = columns * size + (_optional(buffer, "padding_x") or 0), size
        samples = np.ndarray(self._shape, self._sample, buffer.raw_buffer, strides=strides)
        return Delivery(_eight_bits(samples), buffer.frame_id, _optional(buffer, "timestamp") or None)


def _eight_bits(samples: NDArray[Any]) -> NDArray[np.uint8]:
    if samples.itemsize == 1:
        return samples
    pixels = np.empty(samples.shape, np.uint8)
    np.right_shift(samples, 4, out=pixels, casting="unsafe")
    return pixels


def _optional(buffer: Any, fact: str) -> int | None:
    """GenTL lets a producer decline to say."""
    with suppress(gentl.GenericException):
        return int(getattr(buffer, fact))
    return None
