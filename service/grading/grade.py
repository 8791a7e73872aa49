"""A roll's grade."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from models.grading import SECTION_MM, GradeRules
from service.grading.edge import Edge
from service.grading.recipes import Ran
from service.grading.shapes import Grade, GradeLimit, Outcome, Reason, Rules, SizePoints
from service.grading.spans import outside
from service.grading.wound import Flaw, Wound
from service.lanes import missed_by, seen_mm, seen_share
from service.records import Span

STRICTEST = GradeRules()  # what passes these passes any rules
PER_M2, PER_MM = 10, 100_000
NARROW_MM, NARROW_SHARE = 10.0, 0.02  # short of the given width by both: more than offsets are ever off


@dataclass(frozen=True, slots=True)
class Seen:
    inspected_mm: float
    uninspected_mm: float
    area_m2: float  # with the lanes that were seen of uninspected stretches, whose defects count too
    strip_mm: Span | None  # what every inspected stretch saw
    unknown_gaps: int
    missed_mm: dict[str, float]  # by camera
    partly_mm: float  # the length that those lanes would fill in full width

    @property
    def width_mm(self) -> float:
        return max(0.0, self.strip_mm[1] - self.strip_mm[0]) if self.strip_mm else 0.0


def seen(wound: Wound) -> Seen:
    good = [(part.to_mm - part.from_mm, *part.across_mm) for part in wound.lengths if part.reason is None]
    areas_mm2 = [length_mm * (right_mm - left_mm) for length_mm, left_mm, right_mm in good]
    missed_mm, partly_mm = defaultdict[str, float](float), 0.0
    for part in (part for part in wound.lengths if part.lanes):
        areas_mm2.append((part.to_mm - part.from_mm) * seen_mm(part.lanes))
        partly_mm += (part.to_mm - part.from_mm) * seen_share(part.lanes)
        for camera in missed_by(part.lanes):
            missed_mm[camera] += part.to_mm - part.from_mm
    return Seen(
        math.fsum(length_mm for length_mm, _, _ in good),
        math.fsum(part.to_mm - part.from_mm for part in wound.lengths if part.reason is not None),
        math.fsum(areas_mm2) / 1e6,
        (max(part[1] for part in good), min(part[2] for part in good)) if good else None,
        sum(bool(outside(gap, wound.leaders)) for gap in wound.estimates),
        dict(missed_mm),
        partly_mm,
    )


def rules_of(ran: Sequence[Ran]) -> GradeRules:
    """`ran` has the recipe that inspected most of the roll first."""
    return (ran[0].grade if ran else None) or STRICTEST


def scores(flaws: Sequence[Flaw], rules: GradeRules) -> list[float]:
    """A running defect is scored as one defect for each section that it begins."""
    section_mm = _section_mm(rules)
    wholes = [
        math.ceil(round(flaw.length_mm / section_mm, 6)) - 1 if flaw.length_mm > section_mm else 0
        for flaw in flaws
    ]
    if rules.method == "density":
        return [whole + 1 for whole in wholes]
    rows = [(row.from_mm, row.points) for row in reversed(rules.points)]

    def points(length_mm: float, width_mm: float) -> float:
        size_mm = round(max(length_mm, width_mm, 0), 6)
        return next(earned for from_mm, earned in rows if size_mm >= from_mm)

    return [
        (whole and whole * points(section_mm, flaw.width_mm))
        + points(flaw.length_mm - whole * section_mm, flaw.width_mm)
        for flaw, whole in zip(flaws, wholes, strict=True)
    ]


def grade(wound: Wound, ran: Sequence[Ran], sight: Seen) -> Grade:
    rules, main = rules_of(ran), ran[0] if ran else None
    outcome, name, total, value, reasons = _judge(wound.flaws, sight, rules)
    for other in ran[1:]:
        theirs = other.grade or STRICTEST
        if theirs != rules and outcome == "pass" and _judge(wound.flaws, sight, theirs)[0] != "pass":
            outcome, name = "withheld", None
            named = {"recipe": other.name} if other.recipe and other.name else None
            reasons.insert(
                0, Reason(code="other_recipe", values=named) if named else Reason(code="no_recipe")
            )
    if narrow := _narrow(wound, ran):
        outcome, name = "fail" if outcome == "fail" else "withheld", None
        reasons.insert(0, narrow)
    if not wound.arrived:
        outcome, name = "fail" if outcome == "fail" else "withheld", None
        reasons.insert(0, Reason(code="not_arrived"))
    if main and main.grade is None:
        reasons.append(Reason(code="default_rules" if main.recipe else "no_recipe"))
    if wound.is_open:
        reasons.append(Reason(code="roll_open"))
    return Grade(
        roll_id=wound.roll["id"],
        outcome=outcome,
        name=name,
        provisional=wound.is_open or not wound.arrived,
        value=value,
        total=total,
        defects=len(wound.flaws),
        reasons=reasons,
        rules=_stated(rules, main),
        length_mm=sight.inspected_mm + sight.uninspected_mm,
        inspected_mm=sight.inspected_mm,
        uninspected_mm=sight.uninspected_mm,
        uninspected_by_camera_mm=sight.missed_mm,
        inspected_m2=sight.area_m2,
        seen_width_mm=sight.width_mm,
        width_mm=wound.roll["width_mm"],
    )


def _judge(
    flaws: Sequence[Flaw], sight: Seen, rules: GradeRules
) -> tuple[Outcome, str | None, float, float | None, list[Reason]]:
    total = math.fsum(scores(flaws, rules))
    failures, doubts = _outright(flaws, rules), _doubts(sight, rules)
    scored_mm = sight.inspected_mm + sight.partly_mm
    per = sight.area_m2 / PER_M2 if rules.method == "density" else scored_mm / PER_MM
    if not (sight.area_m2 > 0 and per > 0):
        return "fail" if failures else "withheld", None, total, None, failures + doubts
    value, grades = total / per, _grades(rules)
    earned = next((one for one in grades if round(value, 9) <= one.limit), None)
    held_to = earned or grades[-1]
    figures: dict[str, str | float] = {
        "grade": held_to.name,
        "value": round(value, 4),
        "limit": held_to.limit,
    }
    if not earned:
        failures.append(Reason(code="over_limit", values=figures))
    if failures or doubts:
        return "fail" if failures else "withheld", None, total, value, failures + doubts
    return "pass", held_to.name, total, value, [Reason(code="within_limit", values=figures)]


def _narrow(wound: Wound, ran: Sequence[Ran]) -> Reason | None:
    """Mesh that an outer camera never saw looks like a narrower roll. Only the width given can tell."""
    if not (wound.views_mm and (width_mm := wound.roll["width_mm"])):
        return None
    found_mm = Edge(ran, 0, wound.views_mm).narrowest_mm
    if found_mm is None or width_mm - found_mm <= max(NARROW_MM, NARROW_SHARE * width_mm):
        return None
    return Reason(code="narrow", values={"found_mm": round(found_mm, 1), "width_mm": width_mm})


def _outright(flaws: Sequence[Flaw], rules: GradeRules) -> list[Reason]:
    reasons = [
        Reason(code="failing_class", values={"class": label, "count": count})
        for label in dict.fromkeys(rules.fail_classes)
        if (count := sum(flaw.label == label for flaw in flaws))
    ]
    limit_mm = rules.fail_size_mm
    if limit_mm is not None and (sizes_mm := [flaw.size_mm for flaw in flaws if flaw.size_mm >= limit_mm]):
        reasons.append(
            Reason(
                code="failing_size",
                values={"count": len(sizes_mm), "size_mm": round(max(sizes_mm), 1), "limit_mm": limit_mm},
            )
        )
    return reasons


def _doubts(sight: Seen, rules: GradeRules) -> list[Reason]:
    reasons = []
    if not (sight.area_m2 > 0 and sight.width_mm > 0):
        reasons.append(Reason(code="nothing_inspected"))
    if sight.unknown_gaps:
        reasons.append(Reason(code="unknown_gap", values={"count": sight.unknown_gaps}))
    if (length_mm := round(sight.uninspected_mm, 3)) > rules.max_uninspected_mm:
        allowed_mm = rules.max_uninspected_mm
        reasons.append(Reason(code="uninspected", values={"length_mm": length_mm, "allowed_mm": allowed_mm}))
    return reasons


def _section_mm(rules: GradeRules) -> float:
    return rules.section_mm or SECTION_MM[rules.method]


def _grades(rules: GradeRules) -> list[GradeLimit]:
    return [
        GradeLimit(name=name, limit=rules.grades[name])
        for name in sorted(rules.grades, key=rules.grades.__getitem__)
    ]


def _stated(rules: GradeRules, main: Ran | None) -> Rules:
    return Rules(
        recipe=main.name if main and main.recipe else None,
        recipe_number=main.number if main else None,
        default=rules is STRICTEST,
        method=rules.method,
        grades=_grades(rules),
        points=[SizePoints(**dict(row)) for row in rules.points],
        section_mm=_section_mm(rules),
        fail_classes=list(rules.fail_classes),
        fail_size_mm=rules.fail_size_mm,
        max_uninspected_mm=rules.max_uninspected_mm,
    )
