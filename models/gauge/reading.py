"""The gauge's verdict on one frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.calibration.optics import PLAIN, Optics
from models.findings import ANOMALY, Finding, Inspection, MeshMeasurement, Pixels
from models.gauge.cells import cell_middles
from models.gauge.edges import Edge, find_edge
from models.gauge.ends import shows_end
from models.gauge.lattice import MIN_PITCHES, Family, Lattice, find_lattice, period
from models.gauge.light import Exposure, dimmest_zone
from models.gauge.means import measurement, wire_limit_px, worst_mean
from models.gauge.ranks import median, quantile
from models.gauge.regions import Regions, confidence, find_regions
from models.gauge.section import measure_section, worst_blur
from models.recipe import Limits, Mesh

UNINSPECTABLE_SCORE = 100.0
SHADED = 0.22  # of the frame's brightest; no calibrated fall-off leaves mesh as dim as this
SHARP_PX = 1.6  # blur that is always accepted: fine meshes are no sharper than the lens


@dataclass(frozen=True, slots=True)
class Reading(Inspection):
    """A frame that could be judged, and how near it came to being refused."""

    brightness: int = 0  # the grey level that `min_brightness` is held against
    blur_share: float = 0.0  # of the most that is accepted
    faintness: float = 0.0  # above 1, a break within one aperture may not show in part of the view


@dataclass(frozen=True)
class Survey:
    """The first half of a reading. The nets can work on its regions while `verdict` measures the wire."""

    mesh: Mesh
    limits: Limits
    mm_per_px: float
    lattice: Lattice
    edges: tuple[Edge | None, Edge | None]
    seen_px: tuple[float, float]
    inspected: Pixels  # the cells that are neither belt nor selvedge
    fault: str | None
    brightness: int

    @cached_property
    def regions(self) -> Regions:
        if self.fault:
            return Regions([], 0.0)
        found = find_regions(self.lattice, self.limits.spacing_pct / 100, self.inspected)
        at_end = shows_end(self.lattice, found.findings, self.seen_px)
        return Regions([], 0.0, "no_mesh", at_end=True) if at_end else found

    @property
    def pixels(self) -> Pixels:
        """With the flat field applied."""
        return self.lattice.warp.image

    def verdict(self) -> Inspection:
        """Its findings begin with the regions', in their order."""
        lattice, mesh, limits = self.lattice, self.mesh, self.limits
        warp, weft, wire = lattice.warp, lattice.weft, mesh.wire_mm / self.mm_per_px
        warp_section = measure_section(warp, weft, lattice.bright, wire)
        weft_section = measure_section(weft, warp, lattice.bright, wire)
        if warp_section is None or weft_section is None:
            return refuse("no_mesh")
        measured = measurement(lattice, warp_section, weft_section, self.mm_per_px)
        blur_share = max(
            worst_blur(family, section) / max(family.pitch * limits.blur_pct / 100, SHARP_PX)
            for family, section in ((warp, warp_section), (weft, weft_section))
        )
        blurred = blur_share > 1 and not self.regions.at_end
        if fault := self.fault or ("defocused" if blurred else self.regions.fault):
            return refuse(fault, measured)
        if self.regions.faintness.usual > 1 and not limits.accept_faint:
            return refuse("faint", measured)

        findings = tuple(self.regions.findings)
        wire_limit = wire_limit_px((warp_section, weft_section), lattice.bright, wire, limits)
        excess, detail = worst_mean(measured, mesh, limits, wire_limit * self.mm_per_px)
        if excess > 1:
            box = (round(self.seen_px[0]), 0, round(self.seen_px[1]), len(warp.image))
            findings += (Finding(ANOMALY, confidence(excess), box, detail=detail),)
        # Short-lived deviations were put down to dust, so they cannot lift a pass's score to the limit.
        scatter = max(_scatter(warp), _scatter(weft)) * 100 / limits.spacing_pct
        left, right = (median(edge.x) if edge else None for edge in self.edges)
        return Reading(
            verdict="fail" if findings else "pass",
            score=min(max(self.regions.score, excess, min(scatter, 0.99)), UNINSPECTABLE_SCORE),
            findings=findings,
            mesh=measured,
            seen_px=self.seen_px,
            edges_px=(left, right),
            brightness=self.brightness,
            blur_share=blur_share,
            faintness=self.regions.faintness.worst,
        )


def survey(
    pixels: Pixels, mesh: Mesh, limits: Limits, mm_per_px: float, optics: Optics = PLAIN
) -> Survey | Inspection:
    """Finds the lattice and the roll's edges. A frame with no lattice gets its verdict at once."""
    if not optics.fits(pixels.shape):
        return refuse("wrong_size")
    height, width = pixels.shape
    nominal = mesh.warp_pitch_mm / mm_per_px, mesh.weft_pitch_mm / mm_per_px
    exposure = Exposure.of(pixels)
    if fault := exposure.fault(limits.min_brightness):
        return refuse(fault)
    if width < MIN_PITCHES * nominal[0] or height < MIN_PITCHES * nominal[1]:
        return refuse("too_small")
    brightness = exposure.brightest
    if optics.light:  # it only brightens: darkness was judged before it, and glare is judged after
        pixels = optics.flatten(pixels)
        exposure = Exposure.of(pixels)
    lattice = find_lattice(pixels, *nominal, mesh.wire_mm / mm_per_px, optics)
    if lattice is None:
        return refuse("blinded" if exposure.saturated > 0.5 else _why_no_lattice(pixels, nominal[0]))

    edges = find_edge(lattice, -1), find_edge(lattice, +1)
    inspected, seen_px = _inspected_cells(lattice, edges, selvedge_px(mesh, lattice.warp.pitch, mm_per_px))
    open_share = (1 - mesh.wire_mm / mesh.warp_pitch_mm) * (1 - mesh.wire_mm / mesh.weft_pitch_mm)
    if any(edge and edge.covered for edge in edges):
        fault = "covered"
    elif seen_px[1] - seen_px[0] < width * limits.min_mesh_pct / 100:
        fault = "no_mesh"
    elif _exposure_within(pixels, seen_px, exposure).blinds(lattice.bright, 1 - open_share):
        fault = "blinded"
    return Survey(mesh, limits, mm_per_px, lattice, edges, seen_px, inspected, fault, brightness)


def selvedge_px(mesh: Mesh, pitch_px: float, mm_per_px: float) -> float:
    """At least a pitch, as the strips that measure the weft reach half of one to either side."""
    return max(2 * pitch_px if mesh.selvedge_mm is None else mesh.selvedge_mm / mm_per_px, pitch_px)


def gauge_light(pixels: Pixels, limits: Limits, optics: Optics = PLAIN) -> Inspection:
    """All that can be checked of material that is no lattice."""
    if not optics.fits(pixels.shape):
        return refuse("wrong_size")
    exposure = Exposure.of(pixels)
    blank = "blank" if exposure.brightest - exposure.darkest < 2 else None
    if fault := exposure.fault(limits.min_brightness) or blank:
        return refuse(fault)
    return Reading("pass", 0.0, seen_px=(0.0, float(pixels.shape[1])), brightness=exposure.brightest)


def refuse_dark_corner(result: Inspection, pixels: Pixels, limits: Limits, mm_per_px: float) -> Inspection:
    """A flat field makes any corner look lit, so a pass needs light all over the camera's `pixels`."""
    if result.verdict != "pass":
        return result
    mesh = result.mesh
    pitch_px = max(mesh.warp_pitch_mm, mesh.weft_pitch_mm) / mm_per_px if mesh else 0
    level, brightest = dimmest_zone(pixels, result.seen_px, pitch_px), Exposure.of(pixels).brightest
    if level < limits.min_brightness or (mesh and level < SHADED * brightest):
        return refuse("dark", mesh)
    return replace(result, brightness=min(level, brightest)) if isinstance(result, Reading) else result


def refuse(reason: str, measured: MeshMeasurement | None = None) -> Inspection:
    return Inspection("uninspectable", UNINSPECTABLE_SCORE, reason, mesh=measured)


def _why_no_lattice(pixels: Pixels, nominal_pitch: float) -> str:
    repeat = period(pixels)
    return "defocused" if repeat and abs(repeat / nominal_pitch - 1) < 0.1 else "no_mesh"


def _exposure_within(pixels: Pixels, seen_px: tuple[float, float], whole: Exposure) -> Exposure:
    """Beyond the roll's edge a backlight saturates freely."""
    columns = pixels[:, int(seen_px[0]) : int(seen_px[1])]
    return whole if columns.shape == pixels.shape else Exposure.of(columns)


def _inspected_cells(
    lattice: Lattice, edges: tuple[Edge | None, Edge | None], selvedge: float
) -> tuple[Pixels, tuple[float, float]]:
    """The cells inside the selvedges, and the x range that lies inside them all the way down."""
    wires = lattice.warp.wires
    width, height = wires.size
    left = edges[0].x + selvedge if edges[0] else np.zeros_like(wires.strip_v)
    right = edges[1].x - selvedge if edges[1] else np.full_like(wires.strip_v, width)
    x = cell_middles(width, lattice.warp.pitch)
    strips = wires.strip_at(cell_middles(height, lattice.weft.pitch))
    if any(edges):
        cells = ((x > left[:, None]) & (x < right[:, None])).view(np.uint8)[strips]
    else:
        cells = np.ones((len(strips), len(x)), np.uint8)
    return cells, (max(float(left.max()), 0.0), min(float(right.min()), float(width)))


def _scatter(family: Family) -> float:
    deviations = np.abs(family.ratio - 1)
    return quantile(deviations[deviations < 0.5], 0.999)
