"""What the doctor has learnt of the source."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from models.findings import Pixels


@dataclass(frozen=True, slots=True)
class Sight:
    size_px: tuple[int, int]  # width and height, with the station's settings
    exposure_us: float | None = None
    max_fps: float | None = None
    assumed: bool = False  # the size is a full Mako frame's, for want of a real one
    images: int | None = None  # in a folder
    name: str = ""
    address: IPv4Address | None = None  # None: it is no GigE camera
    packet_bytes: int | None = None
    torn: int = 0  # trial frames that came incomplete
    pixels: Pixels | None = None  # the first that came whole
