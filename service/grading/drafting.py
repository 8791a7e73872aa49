"""A roll's report as its records stand."""

import heapq
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import groupby
from typing import Literal

from models.grading import CutRules
from service.grading import cuts, sections
from service.grading.edge import Edge
from service.grading.grade import grade, rules_of, scores, seen
from service.grading.outfit import Outfit
from service.grading.recipes import Ran
from service.grading.report import (
    ClassCount,
    Report,
    ReportDefect,
    ReportMark,
    ReportRecipe,
    ReportRoll,
)
from service.grading.wound import Flaw, Wound

MAX_DEFECTS, MAX_PICTURES = 500, 12
REVIEWS: dict[str | None, Literal["unreviewed", "confirmed", "relabelled"]] = {
    None: "unreviewed",
    "confirm": "confirmed",
    "relabel": "relabelled",
}


def cut_rules(ran: Sequence[Ran]) -> CutRules:
    return ran[0].recipe.cut if ran and ran[0].recipe else CutRules()


def draft(wound: Wound, ran: Sequence[Ran], outfit: Outfit, outdates: int | None) -> Report:
    sight, edge, rules = seen(wound), Edge(ran, outfit.view_px, wound.views_mm), rules_of(ran)
    flaws, scored, failing = wound.flaws, scores(wound.flaws, rules), rules.fail_classes
    ranks = [(flaw.label in failing, score, flaw.size_mm) for flaw, score in zip(flaws, scored, strict=True)]
    worst = heapq.nlargest(MAX_DEFECTS, range(len(flaws)), key=ranks.__getitem__)
    setups = {setup for one in ran for setup, _ in groupby(length.setup for length in one.lengths)}
    calibrated = bool(setups) and all(setup and setup.calibrated for setup in setups)
    at_this_scale = calibrated and all(setup and setup.mm_per_px == outfit.mm_per_px for setup in setups)
    models = {setup.model_version for setup in setups if setup} | {found[2] for found in wound.found_by}
    classes = Counter(flaw.label for flaw in wound.flaws)
    return Report(
        provisional=True,
        release=None,
        outdates=outdates,
        on_hold=wound.roll["held"] is not None,
        made=datetime.now(UTC),
        wiresight=version("wiresight"),
        plant=outfit.plant,
        roll=ReportRoll.model_validate(dict(wound.roll)),
        grade=grade(wound, ran, sight),
        coverage=sections.coverage(wound, sight, edge),
        classes=[ClassCount(label=label, count=count) for label, count in classes.most_common()],
        rejected=wound.rejected,
        unreviewed=sum(flaw.review_state is None for flaw in wound.flaws),
        calibrated=calibrated,
        calibration_date=outfit.calibration_date if at_this_scale else None,
        measurements=list(sections.measurements(ran)),
        map=sections.roll_map(wound),
        defects=[_listed(at + 1, flaws[at], wound, edge, scored[at]) for at in sorted(worst)],
        pictures=[flaws[at].id for at in worst if flaws[at].id in wound.pictures][:MAX_PICTURES],
        cut_plan=cuts.plan(wound, cuts.settings_for(cut_rules(ran), outfit), sight.width_mm),
        marks=[
            ReportMark.model_validate(
                {"kind": kind, "start": wound.place(from_mm), "end": wound.place(to_mm)}
            )
            for from_mm, to_mm, kind in wound.marks
        ],
        recipes=_recipes(wound, ran),
        model_versions=sorted(models),
    )


def _listed(number: int, flaw: Flaw, wound: Wound, edge: Edge, score: float) -> ReportDefect:
    return ReportDefect(
        number=number,
        id=flaw.id,
        label=flaw.label,
        found_as=flaw.found_as,
        review=REVIEWS[flaw.review_state],
        place=wound.place((flaw.from_mm + flaw.to_mm) / 2),
        across_mm=sum(flaw.across_mm) / 2,
        from_edge_mm=edge.distance_mm(flaw),
        length_mm=flaw.to_mm - flaw.from_mm,
        width_mm=flaw.width_mm,
        score=score,
        approximate=flaw.approximate,
    )


def _recipes(wound: Wound, ran: Sequence[Ran]) -> list[ReportRecipe]:
    """Older books name a recipe only on their defects."""
    others = {found[:2] for found in wound.found_by} - {(one.name, one.version) for one in ran}
    return [
        *(
            ReportRecipe(name=one.name, number=one.number, version=one.version, inspected_mm=one.inspected_mm)
            for one in ran
        ),
        *(ReportRecipe(name=name, number=None, version=of, inspected_mm=0) for name, of in sorted(others)),
    ]
