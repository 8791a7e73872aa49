"""One frame to a verdict: the gauge proposes regions, one net names them and another outlines them."""

import copy
import functools
import time
from dataclasses import replace

import numpy as np

from models.anomaly.mesh import begin_on_mesh
from models.anomaly.outcome import unnamed
from models.anomaly.taught import TaughtStage
from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, load_bundle
from models.calibration.optics import PLAIN, Optics
from models.compiled import load_all
from models.detection import SAME_IOU, iou
from models.findings import ANOMALY, Finding, Inspection, Pixels
from models.gauge import Survey, gauge_light, refuse_dark_corner, survey, warm_gauge
from models.naming import Naming
from models.outlining import Outlining
from models.recipe import DEFAULT_RECIPE, Recipe
from models.runtime import InferenceError, Runtime
from models.tiling import footprint, paint, require_normal_class, scan


class Cascade:
    """Loads, warms up and self-tests the recipe's nets. One thread uses an instance."""

    def __init__(self, recipe: Recipe, provider: str = "auto", optics: Optics = PLAIN) -> None:
        self.recipe, self.optics = recipe, optics
        _ = optics.flat_field  # made now, or the first frame would wait for it
        models, mesh = recipe.models, recipe.mesh
        # The shipped nets know only mesh.
        classifier = models.classifier or (SHIPPED_CLASSIFIER if mesh else None)
        segmenter = models.segmenter or (SHIPPED_SEGMENTER if mesh else None)
        self._classifier = load_bundle(classifier, "classifier") if classifier else None
        self._segmenter = load_bundle(segmenter, "segmenter") if segmenter else None
        detector = load_bundle(models.detector, "detector") if models.detector else None
        bundles = [bundle for bundle in (self._classifier, self._segmenter, detector) if bundle]

        # `whole_frame` is for the named segmenter; failing that, for another named net; or the shipped one.
        tiled = self._segmenter if models.segmenter or not models.classifier else self._classifier
        tiles_too = models.whole_frame and (models.segmenter or not detector)
        self._scanners = [net for net in (tiled if tiles_too else None, detector) if net]
        for scanner in self._scanners:
            require_normal_class(scanner)
        if mesh:
            warm_gauge()
            load_all()
            _rehearse()
        else:
            for bundle in bundles:
                bundle.scales(None)  # refuses a net that needs a pitch

        taught, anomaly = recipe.taught, recipe.anomaly
        self._taught = TaughtStage(recipe) if taught and taught.texture and anomaly.enabled else None
        self._runtime = Runtime(bundles, provider)
        self.provider, self.warnings = self._runtime.provider, self._runtime.warnings
        self.model_version = "+".join(bundle.version for bundle in bundles)

    def seen_through(self, recipe: Recipe, optics: Optics) -> "Cascade":
        """For another camera, on the same nets and thread. Its `recipe` may differ in scale and limits."""
        other = copy.copy(self)
        other.recipe, other.optics = recipe, optics
        _ = optics.flat_field
        return other

    def inspect(self, pixels: Pixels) -> Inspection:
        started = time.perf_counter()
        recipe, optics, taken = self.recipe, self.optics, pixels
        if recipe.mesh:
            first = survey(taken, recipe.mesh, recipe.limits, recipe.mm_per_px, optics)
            pixels = first.pixels if isinstance(first, Survey) else taken
            result = self._explain(pixels, first) if isinstance(first, Survey) else first
        else:
            result = gauge_light(taken, recipe.limits, optics)
            pixels = taken if result.verdict == "uninspectable" else optics.flatten(taken)
        if self._taught and result.verdict != "uninspectable":
            result = self._taught.add_to(result, pixels)
        if self._scanners and result.verdict != "uninspectable":
            scanning = time.perf_counter()
            result = self._scan(pixels, result)
            result = replace(result, nets_ms=result.nets_ms + _ms_since(scanning))
        if optics.light:
            result = refuse_dark_corner(result, taken, recipe.limits, recipe.mm_per_px)
        return replace(result, elapsed_ms=_ms_since(started))

    def close(self) -> None:
        self._runtime.close()

    def _explain(self, pixels: Pixels, surveyed: Survey) -> Inspection:
        """Nets name and outline the worst regions. They never take one away."""
        assert self._classifier
        assert self._segmenter
        models, pitch_px = self.recipe.models, surveyed.lattice.pitch_px
        looks_on = self.recipe.anomaly.enabled and not self._taught and not surveyed.fault
        anomalies = begin_on_mesh(pixels, surveyed, self.recipe.anomaly) if looks_on else None
        regions = surveyed.regions.findings[: models.max_regions]
        naming = Naming(self._runtime, self._classifier, pixels, pitch_px, regions)
        outlining = Outlining(self._runtime, self._segmenter, pixels, pitch_px, regions, models.max_tiles)
        result = surveyed.verdict()  # while the nets run on their own thread
        if anomalies and result.verdict != "uninspectable":
            result = anomalies().added_to(result)
        gauged = time.perf_counter()
        try:
            named, outlined = naming.findings(models.class_from), outlining.findings()
        except InferenceError as error:
            error.gauged = None if self._scanners or self._taught else result
            raise
        explained = [
            replace(name, box_px=outline.box_px, mask=outline.mask)
            for name, outline in zip(named, outlined, strict=True)
        ]
        if result.verdict == "uninspectable":
            return result
        findings = (*explained, *result.findings[len(regions) :])
        return replace(
            result, findings=findings, net_runs=len(regions) + outlining.tiles, nets_ms=_ms_since(gauged)
        )

    def _scan(self, pixels: Pixels, result: Inspection) -> Inspection:
        """Adds what nets find in the whole frame. They never take a finding away."""
        models, mm_per_px, mesh = self.recipe.models, self.recipe.mm_per_px, result.mesh
        pitch_px = (mesh.warp_pitch_mm / mm_per_px, mesh.weft_pitch_mm / mm_per_px) if mesh else None
        found, runs, score = list[Finding](), 0, result.score
        for scanner in self._scanners:
            whole = scan(self._runtime, scanner, pixels, scanner.scales(pitch_px))
            new = _unknown_to(result, found, whole.findings, pixels.shape)
            found, runs = found + new, runs + whole.tiles
            score = max(score, whole.score if new else min(whole.score, 1.0))
        # The classifier renames only its own partner's findings: both nets are shipped, or both are named.
        if self._classifier and bool(models.classifier) == bool(models.segmenter or models.detector):
            chosen = found[: max(models.max_regions - len(result.findings), 0)]
            naming = Naming(self._runtime, self._classifier, pixels, pitch_px, chosen)
            found[: len(chosen)] = naming.findings(models.class_from)
            runs += len(chosen)
        # The anomaly stage's findings have an outline and no class from the gauge. A net may name them.
        kept = [
            finding
            for finding in result.findings
            if finding.label != ANOMALY
            or finding.gauge_label
            or finding.mask is None
            or unnamed([finding], found)
        ]
        return replace(
            result,
            verdict="fail" if found else result.verdict,
            score=score,
            findings=(*kept, *found),
            net_runs=result.net_runs + runs,
        )


@functools.cache
def _rehearse() -> None:
    """A drawn mesh with a hole. The libraries' first calls would double the first frame's time."""
    recipe, wires = DEFAULT_RECIPE, np.arange(480) % 30 < 6
    pixels = np.where(wires[:, None] | wires, 200, 30).astype(np.uint8)
    pixels[200:300, 200:300] = 30
    assert recipe.mesh
    surveyed = survey(pixels, recipe.mesh, recipe.limits, recipe.mm_per_px)
    assert isinstance(surveyed, Survey)
    begin_on_mesh(pixels, surveyed, recipe.anomaly)()
    surveyed.verdict()


def _ms_since(start_s: float) -> float:
    return (time.perf_counter() - start_s) * 1000


def _unknown_to(
    result: Inspection, found: list[Finding], scanned: tuple[Finding, ...], shape: tuple[int, ...]
) -> list[Finding]:
    """Leaves out what the gauge or another net has found already, and what lies on belt or selvedge."""
    if not scanned:
        return []
    earlier = (*(finding for finding in result.findings if finding.gauge_label), *found)
    known = paint(earlier, shape)
    boxes = np.array([finding.box_px for finding in earlier], np.float32).reshape(-1, 4)
    left, right = result.seen_px

    def unknown(finding: Finding) -> bool:
        x0, y0, x1, y1 = finding.box_px
        # An outline may fill little of the box that a detector draws round the same defect.
        if finding.mask is None and (iou(np.array([finding.box_px], np.float32), boxes) > SAME_IOU).any():
            return False
        own = footprint(finding)
        shared = int(np.count_nonzero(known[y0:y1, x0:x1][own]))
        return x1 > left and x0 < right and 2 * shared < max(int(own.sum()), 1)

    return [finding for finding in scanned if unknown(finding)]
