"""The gauge's verdict on one frame."""

import math

import numpy as np

from models.findings import ANOMALY, Finding, Inspection, MeshMeasurement, Pixels
from models.gauge.cells import cell_middles
from models.gauge.edges import Edge, find_edge
from models.gauge.lattice import MIN_PITCHES, Family, Lattice, find_lattice, period
from models.gauge.light import Exposure
from models.gauge.ranks import median, quantile
from models.gauge.regions import confidence, find_regions
from models.gauge.section import Section, measure_section
from models.recipe import Limits, Mesh

UNINSPECTABLE_SCORE = 100.0
SHARP_PX = 1.6  # blur that is always accepted: fine meshes are no sharper than the lens
WIRE_DOUBT = 1.5  # in pixels, or in standard deviations of the blur
FRONT_LIGHT_DOUBT = 1.5


def gauge(pixels: Pixels, mesh: Mesh, limits: Limits, mm_per_px: float) -> Inspection:
    height, width = pixels.shape
    nominal = mesh.warp_pitch_mm / mm_per_px, mesh.weft_pitch_mm / mm_per_px
    exposure = Exposure.of(pixels)
    if fault := exposure.fault(limits.min_brightness):
        return _refuse(fault)
    if width < MIN_PITCHES * nominal[0] or height < MIN_PITCHES * nominal[1]:
        return _refuse("too_small")

    wire = mesh.wire_mm / mm_per_px
    lattice = find_lattice(pixels, *nominal, wire)
    if lattice is None:
        return _refuse("blinded" if exposure.saturated > 0.5 else _why_no_lattice(pixels, nominal[0]))
    warp, weft = lattice.warp, lattice.weft
    warp_section = measure_section(warp, weft, lattice.bright, wire)
    weft_section = measure_section(weft, warp, lattice.bright, wire)
    if warp_section is None or weft_section is None:
        return _refuse("no_mesh")
    measured = _measurement(lattice, warp_section, weft_section, mm_per_px)

    edges = find_edge(lattice, -1), find_edge(lattice, +1)
    # The strips that measure the weft reach half a pitch to either side.
    selvedge = max(2 * warp.pitch if mesh.selvedge_mm is None else mesh.selvedge_mm / mm_per_px, warp.pitch)
    inspected, seen_px = _inspected_cells(lattice, edges, selvedge)
    if any(edge and edge.covered for edge in edges):
        return _refuse("covered", measured)
    if seen_px[1] - seen_px[0] < width * limits.min_mesh_pct / 100:
        return _refuse("no_mesh", measured)
    open_share = (1 - mesh.wire_mm / mesh.warp_pitch_mm) * (1 - mesh.wire_mm / mesh.weft_pitch_mm)
    if _exposure_within(pixels, seen_px, exposure).blinds(lattice.bright, 1 - open_share):
        return _refuse("blinded", measured)
    for family, section in ((warp, warp_section), (weft, weft_section)):
        if _worst_blur(family, section) > max(family.pitch * limits.blur_pct / 100, SHARP_PX):
            return _refuse("defocused", measured)

    regions = find_regions(lattice, limits.spacing_pct / 100, inspected)
    if regions.fault:
        return _refuse(regions.fault, measured)
    findings = regions.findings
    wire_limit = _wire_limit((warp_section, weft_section), lattice.bright, wire, limits)
    excess, detail = _worst_mean(measured, mesh, limits, wire_limit * mm_per_px)
    if excess > 1:
        box = (round(seen_px[0]), 0, round(seen_px[1]), height)
        findings = [*findings, Finding(ANOMALY, confidence(excess), box, detail=detail)]
    # Short-lived deviations were put down to dust, so they cannot lift a passing frame's score to the limit.
    scatter = max(_scatter(warp), _scatter(weft)) * 100 / limits.spacing_pct
    left, right = (median(edge.x) if edge else None for edge in edges)
    return Inspection(
        verdict="fail" if findings else "pass",
        score=min(max(regions.score, excess, min(scatter, 0.99)), UNINSPECTABLE_SCORE),
        findings=tuple(findings),
        mesh=measured,
        seen_px=seen_px,
        edges_px=(left, right),
    )


def gauge_light(pixels: Pixels, limits: Limits) -> Inspection:
    """All that can be checked of material that is no lattice."""
    exposure = Exposure.of(pixels)
    blank = "blank" if exposure.brightest - exposure.darkest < 2 else None
    if fault := exposure.fault(limits.min_brightness) or blank:
        return _refuse(fault)
    return Inspection("pass", 0.0, seen_px=(0.0, float(pixels.shape[1])))


def _refuse(reason: str, measured: MeshMeasurement | None = None) -> Inspection:
    return Inspection("uninspectable", UNINSPECTABLE_SCORE, reason, mesh=measured)


def _why_no_lattice(pixels: Pixels, nominal_pitch: float) -> str:
    repeat = period(pixels)
    return "defocused" if repeat and abs(repeat / nominal_pitch - 1) < 0.1 else "no_mesh"


def _exposure_within(pixels: Pixels, seen_px: tuple[float, float], whole: Exposure) -> Exposure:
    """Beyond the roll's edge a backlight saturates freely."""
    columns = pixels[:, int(seen_px[0]) : int(seen_px[1])]
    return whole if columns.shape == pixels.shape else Exposure.of(columns)


def _measurement(lattice: Lattice, warp: Section, weft: Section, mm_per_px: float) -> MeshMeasurement:
    return MeshMeasurement(
        warp_pitch_mm=lattice.warp.pitch * mm_per_px,
        weft_pitch_mm=lattice.weft.pitch * mm_per_px,
        warp_aperture_mm=(lattice.warp.pitch - warp.diameter) * mm_per_px,
        weft_aperture_mm=(lattice.weft.pitch - weft.diameter) * mm_per_px,
        warp_wire_mm=warp.diameter * mm_per_px,
        weft_wire_mm=weft.diameter * mm_per_px,
        warp_skew_deg=-math.degrees(math.atan(lattice.warp.slope)),
        weft_skew_deg=math.degrees(math.atan(lattice.weft.slope)),
        light="front" if lattice.bright else "back",
        apertures=int(np.isfinite(lattice.warp.ratio).sum()) // 2,  # two strips cross each aperture
    )


def _inspected_cells(
    lattice: Lattice, edges: tuple[Edge | None, Edge | None], selvedge: float
) -> tuple[Pixels, tuple[float, float]]:
    """The cells inside the selvedges, and the x range that lies inside them all the way down."""
    wires = lattice.warp.wires
    width, height = wires.size
    left = edges[0].x + selvedge if edges[0] else np.zeros_like(wires.strip_v)
    right = edges[1].x - selvedge if edges[1] else np.full_like(wires.strip_v, width)
    x, strips = (
        cell_middles(width, lattice.warp.pitch),
        wires.strip_at(cell_middles(height, lattice.weft.pitch)),
    )
    cells = ((x > left[:, None]) & (x < right[:, None])).view(np.uint8)[strips]
    return cells, (max(float(left.max()), 0.0), min(float(right.min()), float(width)))


def _worst_blur(family: Family, section: Section) -> float:
    """The mean blur, plus what the softest zone of eight pitches square has over the usual one."""
    wires = family.wires
    zone = wires.strip // 16 * wires.size[0] // 8 + (wires.u / (8 * family.pitch)).astype(int)
    plain = family.plain
    count = np.bincount(zone[plain])
    full = count >= 48
    if not full.any():
        return section.blur
    softness = np.bincount(zone[plain], wires.softness[plain].clip(max=family.pitch))[full] / count[full]
    # A blurred step rises over 2.5 standard deviations; a ridge, whose foot the top-hat cuts, over about 2.
    extra = (softness.max() ** 2 - median(softness) ** 2) / 4
    return math.sqrt(section.blur**2 + extra)


def _scatter(family: Family) -> float:
    deviations = np.abs(family.ratio - 1)
    return quantile(deviations[deviations < 0.5], 0.999)


def _wire_limit(sections: tuple[Section, Section], bright: bool, nominal: float, limits: Limits) -> float:
    """The recipe's limit in pixels, widened to what the picture leaves in doubt."""
    limit = nominal * limits.wire_pct / 100
    if bright and min(section.foot for section in sections) > 0.9 * nominal:
        limit *= FRONT_LIGHT_DOUBT  # glare adds to a wire, and dark flanks take from it
    return max(limit, WIRE_DOUBT * max(1, *(section.blur for section in sections)))


def _worst_mean(
    measured: MeshMeasurement, mesh: Mesh, limits: Limits, wire_limit_mm: float
) -> tuple[float, str]:
    """The frame's mean that is furthest out, as a multiple of its limit and in words."""
    pitch_share = limits.pitch_pct / 100
    checks = [
        ("warp pitch", measured.warp_pitch_mm, mesh.warp_pitch_mm, mesh.warp_pitch_mm * pitch_share, " mm"),
        ("weft pitch", measured.weft_pitch_mm, mesh.weft_pitch_mm, mesh.weft_pitch_mm * pitch_share, " mm"),
        ("warp wire", measured.warp_wire_mm, mesh.wire_mm, wire_limit_mm, " mm"),
        ("weft wire", measured.weft_wire_mm, mesh.wire_mm, wire_limit_mm, " mm"),
        ("warp skew", measured.warp_skew_deg, 0.0, limits.skew_deg, "°"),
        ("weft skew", measured.weft_skew_deg, 0.0, limits.skew_deg, "°"),
    ]
    name, value, nominal, limit, unit = max(checks, key=lambda check: abs(check[1] - check[2]) / check[3])
    return abs(value - nominal) / limit, f"{name} is {value:.3g}{unit}, not {nominal:.3g} ± {limit:.2g}{unit}"
