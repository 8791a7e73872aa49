"""The path that a frame's packets take."""

import socket
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv4Interface
from pathlib import Path

import psutil

from service.doctor.check import Check
from service.doctor.sight import Sight
from service.station import Camera, Station

RMEM_MAX = Path("/proc/sys/net/core/rmem_max")
WANTED_BYTES = 32 << 20  # as in deploy/sysctl.conf
LEAST_BYTES = 8 << 20  # between three and four full frames
PLAIN_MTU, JUMBO_MTU = 1500, 9000
GIGABIT_MBIT_PER_S = 1000
PAYLOAD_SHARE = 0.92  # of a link, after headers and resends


def socket_buffers() -> Check:
    try:
        limit = int(RMEM_MAX.read_text())
    except OSError:
        found = "net.core.rmem_max cannot be read inside this network namespace"
        return Check("socket_buffers", "skip", found, "Run `sysctl net.core.rmem_max` on the host")
    found = f"net.core.rmem_max is {limit}"
    if limit >= LEAST_BYTES:
        return Check("socket_buffers", "ok", found)
    fix = (
        f"sudo sysctl net.core.rmem_max={WANTED_BYTES}; "
        "to keep it, copy deploy/sysctl.conf to /etc/sysctl.d/60-wiresight.conf"
    )
    return Check("socket_buffers", "warn", f"{found}: a short stall loses a camera's packets", fix)


def mtu(sight: Sight) -> Check:
    if not (sight.address and sight.packet_bytes):
        return Check("mtu", "skip", "this is no GigE camera")
    card = _card_for(sight.address)
    if card is None:
        fix = f"Give the camera's card an address beside {sight.address}, as in deploy/camera.network"
        return Check("mtu", "warn", f"no network card is on the subnet of {sight.address}", fix)
    link = psutil.net_if_stats()[card]
    found = f"{card} has an MTU of {link.mtu}, and the camera sends packets of {sight.packet_bytes} bytes"
    if sight.packet_bytes > link.mtu:
        fix = (
            f"sudo ip link set {card} mtu {max(JUMBO_MTU, sight.packet_bytes)} (deploy/camera.network "
            f"keeps it), or set source.packet_bytes = {min(link.mtu, PLAIN_MTU)}"
        )
        return Check("mtu", "fail", found, fix)
    if 0 < link.speed < GIGABIT_MBIT_PER_S:
        fix = f"Use a cable with four good pairs and a gigabit port; `ethtool {card}` shows the speed"
        return Check("mtu", "warn", f"{found}, but the link runs at {link.speed} Mbit/s", fix)
    return Check("mtu", "ok", found)


def shared_links(
    station: Station, sights: Sequence[Sight], rates_fps: Sequence[float | None]
) -> Iterator[Check]:
    """Cameras that are triggered together send together, so their limits must fit their card's link."""
    cards = [_card_for(sight.address) if sight.address else None for sight in sights]
    for card in sorted({card for card in cards if card and cards.count(card) > 1}):
        lanes = [lane for lane, other in enumerate(cards) if other == card]
        link_bytes_per_s = (psutil.net_if_stats()[card].speed or GIGABIT_MBIT_PER_S) * 1e6 / 8 * PAYLOAD_SHARE
        sent, needed = 0.0, 0.0
        for lane in lanes:
            source, (columns, rows) = station.cameras[lane].source, sights[lane].size_px
            assert isinstance(source, Camera)
            sent += source.throughput_bytes_per_s or GIGABIT_MBIT_PER_S * 1e6 / 8 * PAYLOAD_SHARE
            needed += columns * rows * (1 if source.pixel_format == "Mono8" else 2) * (rates_fps[lane] or 0)
        found = f"{len(lanes)} cameras share {card}, which carries {link_bytes_per_s / 1e6:.0f} MB/s"
        if needed > link_bytes_per_s:
            fix = "Trigger less often, or give them more cards or a faster link"
            yield Check("bandwidth", "fail", f"{found}; their frames need {needed / 1e6:.0f} MB/s", fix)
        elif sent > link_bytes_per_s:
            fix = f"Set throughput_bytes_per_s = {int(link_bytes_per_s / len(lanes))} or less for each"
            yield Check("bandwidth", "warn", f"{found}; together they may send {sent / 1e6:.0f} MB/s", fix)
        else:
            yield Check("bandwidth", "ok", f"{found}; together they send {sent / 1e6:.0f} MB/s at most")


def _card_for(camera: IPv4Address) -> str | None:
    """The one with the narrowest subnet, as the kernel would choose."""
    subnets = [
        (IPv4Interface(f"{entry.address}/{entry.netmask or 32}").network, label.partition(":")[0])
        for label, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET
    ]
    return max(((net.prefixlen, card) for net, card in subnets if camera in net), default=(0, None))[1]
