"""Writes the settings to a camera. Of two names, the first is SFNC's and the second the Mako's."""

from acquisition.camera.features import Features
from acquisition.camera.settings import CameraSettings
from acquisition.frame import SourceError

EXPOSURE = ("ExposureTime", "ExposureTimeAbs")
FRAME_RATE = ("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
THROUGHPUT = ("DeviceLinkThroughputLimit", "StreamBytesPerSecond")


def configure(camera: Features, stream: Features, settings: CameraSettings) -> None:
    camera.prefer("AcquisitionMode", "Continuous")
    camera.prefer("ChunkModeActive", False)
    camera.require("PixelFormat", settings.pixel_format, "pixel_format")
    _set_region(camera, settings.region_px)
    if settings.exposure_us is not None:
        camera.prefer("ExposureMode", "Timed")
        camera.prefer("ExposureAuto", "Off")
        camera.require(camera.first(*EXPOSURE), settings.exposure_us, "exposure_us")
    if settings.gain_db is not None:
        camera.prefer("GainAuto", "Off")
        camera.require("Gain", settings.gain_db, "gain_db")
    if settings.packet_bytes is not None:
        camera.require("GevSCPSPacketSize", settings.packet_bytes, "packet_bytes")
        stream.prefer("GVSPPacketSize", settings.packet_bytes)  # Allied Vision's producer keeps its own copy
    if settings.throughput_bytes_per_s is not None:
        camera.prefer("DeviceLinkThroughputLimitMode", "On")
        camera.require(camera.first(*THROUGHPUT), settings.throughput_bytes_per_s, "throughput_bytes_per_s")
    _set_trigger(camera, settings)  # last: everything above moves the highest frame rate


def _set_region(camera: Features, region_px: tuple[int, int, int, int] | None) -> None:
    """With no region, the whole sensor: one left by another program would narrow the view unnoticed."""
    camera.prefer("OffsetX", 0)
    camera.prefer("OffsetY", 0)
    if region_px is None:
        camera.prefer("Width", camera.maximum("Width"))
        camera.prefer("Height", camera.maximum("Height"))
        return
    x, y, width, height = region_px
    for name, value in ("Width", width), ("Height", height), ("OffsetX", x), ("OffsetY", y):
        if value:
            camera.require(name, value, "region_px")


def _set_trigger(camera: Features, settings: CameraSettings) -> None:
    limit_fps = camera.get("AcquisitionFrameRateLimit")
    if settings.fps and limit_fps and settings.fps > limit_fps:
        raise SourceError(
            f"fps: {settings.fps:g} is too fast; with this region, pixel format, exposure and throughput "
            f"the camera allows up to {limit_fps:g}"
        )
    camera.prefer("TriggerSelector", "FrameStart")
    source = {"line1": "Line1", "software": "Software", "fixed": "FixedRate", "free": "Freerun"}[
        settings.trigger
    ]
    if settings.trigger in ("line1", "software") or camera.offers("TriggerSource", source):
        camera.require("TriggerMode", "On", "trigger")
        camera.require("TriggerSource", source, "trigger")
    else:
        camera.prefer("TriggerMode", "Off")  # SFNC's way to let a camera time itself
    camera.prefer("AcquisitionFrameRateEnable", settings.trigger == "fixed")
    if settings.trigger == "fixed" and settings.fps:
        camera.require(camera.first(*FRAME_RATE), settings.fps, "fps")
    if settings.trigger == "line1":
        camera.require("TriggerActivation", f"{settings.trigger_edge.title()}Edge", "trigger_edge")
        # Without overlap a camera ignores an early pulse, and the frame ids do not show it.
        if not camera.prefer("TriggerOverlap", "PreviousFrame"):
            camera.prefer("TriggerOverlap", "ReadOut")
