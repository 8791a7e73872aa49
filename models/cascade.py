"""One frame to a verdict: the gauge proposes regions, one net names them and another outlines them."""

import time
from dataclasses import replace

from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, Bundle, load_bundle
from models.findings import Finding, Inspection, Pixels
from models.gauge import gauge, gauge_light, warm_gauge
from models.naming import name_regions
from models.outlining import outline_regions
from models.recipe import Recipe
from models.runtime import Runtime
from models.tiling import paint, require_normal_class, scan


class Cascade:
    """Loads, warms up and self-tests the recipe's nets. One thread uses an instance."""

    def __init__(self, recipe: Recipe, provider: str = "auto") -> None:
        self.recipe = recipe
        models, mesh = recipe.models, recipe.mesh
        # The shipped nets know only mesh.
        classifier = models.classifier or (SHIPPED_CLASSIFIER if mesh else None)
        segmenter = models.segmenter or (SHIPPED_SEGMENTER if mesh else None)
        self._classifier = load_bundle(classifier, "classifier") if classifier else None
        self._segmenter = load_bundle(segmenter, "segmenter") if segmenter else None
        bundles = [bundle for bundle in (self._classifier, self._segmenter) if bundle]

        self._scanner: Bundle | None = None
        if models.whole_frame:
            self._scanner = (
                self._classifier if models.classifier and not models.segmenter else self._segmenter
            )
            assert self._scanner, "the recipe has checked that it names a net"
            require_normal_class(self._scanner)
        if mesh:
            warm_gauge()
        else:
            for bundle in bundles:
                bundle.scales(None)  # refuses a net that needs a pitch

        self._runtime = Runtime(bundles, provider)
        self.provider, self.warnings = self._runtime.provider, self._runtime.warnings
        self.model_version = "+".join(bundle.version for bundle in bundles)

    def inspect(self, pixels: Pixels) -> Inspection:
        started = time.perf_counter()
        recipe = self.recipe
        if recipe.mesh:
            result = gauge(pixels, recipe.mesh, recipe.limits, recipe.mm_per_px)
        else:
            result = gauge_light(pixels, recipe.limits)
        if result.verdict != "uninspectable":
            result = self._explain(pixels, result)
        return replace(result, elapsed_ms=(time.perf_counter() - started) * 1000)

    def close(self) -> None:
        self._runtime.close()

    def _explain(self, pixels: Pixels, result: Inspection) -> Inspection:
        """Nets may add findings, and name and outline them. They never take one away."""
        models, mm_per_px, mesh = self.recipe.models, self.recipe.mm_per_px, result.mesh
        pitch_px = (mesh.warp_pitch_mm / mm_per_px, mesh.weft_pitch_mm / mm_per_px) if mesh else None
        regions = [finding for finding in result.findings if finding.gauge_label]
        chosen, rest = regions[: models.max_regions], regions[models.max_regions :]
        rest += [finding for finding in result.findings if not finding.gauge_label]
        score, runs = result.score, 0

        scanned: list[Finding] = []
        if self._scanner:
            whole = scan(self._runtime, self._scanner, pixels, self._scanner.scales(pitch_px))
            scanned = _unknown_to(result, whole.findings, pixels.shape)
            score, runs = max(score, whole.score if scanned else min(whole.score, 1.0)), whole.tiles

        if self._classifier:
            extra = 0 if self._scanner is self._classifier else models.max_regions - len(chosen)
            named = name_regions(
                self._runtime, self._classifier, pixels, pitch_px, chosen + scanned[:extra], models.class_from
            )
            chosen, scanned = named[: len(chosen)], named[len(chosen) :] + scanned[extra:]
            runs += len(named)

        if self._segmenter and pitch_px:
            chosen, tiles = outline_regions(
                self._runtime, self._segmenter, pixels, pitch_px, chosen, models.max_tiles
            )
            runs += tiles

        findings = (*chosen, *rest, *scanned)
        return replace(
            result, verdict="fail" if findings else "pass", score=score, findings=findings, net_runs=runs
        )


def _unknown_to(result: Inspection, scanned: tuple[Finding, ...], shape: tuple[int, ...]) -> list[Finding]:
    """Leaves out what the gauge has found already, and what lies on the belt or the selvedge."""
    known = paint(result.findings, shape)
    left, right = result.seen_px

    def unknown(finding: Finding) -> bool:
        x0, y0, x1, y1 = finding.box_px
        return x1 > left and x0 < right and not known[y0:y1, x0:x1].any()

    return [finding for finding in scanned if unknown(finding)]
