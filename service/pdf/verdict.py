"""The report's opening: which roll it is, its grade, and the rules behind that."""

from collections.abc import Iterator
from typing import Any

from reportlab.lib.colors import Whiter, white
from reportlab.platypus import Flowable, Spacer, Table

from service.grading.report import Report
from service.grading.shapes import Grade, Reason
from service.pdf.font import FONT
from service.pdf.layout import AMBER, BODY_PT, GREEN, NAVY, RED, WIDTH_PT, facts, heading, note, text
from service.pdf.order import Order
from service.pdf.wording import NONE, Words, fixed, metres, number

COLOURS = {"pass": GREEN, "fail": RED, "withheld": AMBER}
BADGE_PT = 135.0
MAX_REASONS = 12


def opening(order: Order, words: Words) -> Iterator[Flowable]:
    report, roll, release = order.report, order.report.roll, order.report.release
    yield text(words("page.title"), 20, NAVY, spaceAfter=4)
    if order.superseded_by:
        yield text(words("notice.superseded", by=order.superseded_by), colour=RED, spaceAfter=4)
    elif not release:
        yield text(words("notice.provisional" if roll.closed else "notice.open"), colour=AMBER, spaceAfter=4)
    if report.outdates:
        yield text(words("notice.outdates", number=report.outdates), colour=AMBER, spaceAfter=4)
    if report.on_hold:
        yield text(words("notice.hold"), colour=RED, spaceAfter=4)
    about = "" if report.coverage.length_known else "≈ "
    pairs = {
        "name": words.roll(roll.id, roll.name),
        "order": roll.order,
        "lot": roll.lot,
        "line": report.plant.line,
        "length": f"{about}{metres(report.coverage.length_mm)} m",
        "width": roll.width_mm and f"{number(roll.width_mm, 1)} mm",
        "opened": words.moment(roll.opened),
        "closed": words.moment(roll.closed) if roll.closed else words("roll.running"),
    }
    if station := report.plant.station:
        pairs["station"] = words("roll.at_station", station=station, id=roll.station_roll_id)
    yield facts([(words(f"roll.{key}"), value or NONE) for key, value in pairs.items()])
    yield Spacer(0, 8)
    yield _banner(report.grade, words)
    yield note(words("grade.own_limits"))


def rules(report: Report, words: Words) -> Iterator[Flowable]:
    grade, given = report.grade, report.grade.rules
    unit = words.term("unit", given.method)
    limits = (words("rules.limit", name=each.name, limit=number(each.limit)) for each in given.grades)
    points = (
        words("rules.band", size=number(each.from_mm), points=number(each.points)) for each in given.points
    )
    figures = {"area": number(grade.inspected_m2), "length": metres(grade.inspected_mm)}
    result = words(f"rules.{given.method}_sum", total=number(grade.total), value=_value(grade), **figures)
    pairs = {
        "source": words("rules.default") if given.default else words("rules.recipe", name=given.recipe),
        "limits": not given.default and words("rules.in_unit", limits=words.listed(limits), unit=unit),
        "points": given.method == "points" and words.listed(points),
        "running": not given.default and words("rules.section", length=number(given.section_mm)),
        "fail_classes": words.listed(words.term("class", label) for label in given.fail_classes),
        "fail_size": given.fail_size_mm is not None and f"{number(given.fail_size_mm)} mm",
        "uninspected": f"{metres(given.max_uninspected_mm)} m",
        "result": grade.value is not None and result,
    }
    yield from heading(words("rules.title"), 130)
    yield facts([(words(f"rules.{key}"), value) for key, value in pairs.items() if value], columns=1)


def _banner(grade: Grade, words: Words) -> Table:
    colour = COLOURS[grade.outcome]
    badge = [text(words.term("outcome", grade.outcome), 19, white, alignment=1)]
    if grade.name not in (None, grade.outcome):
        badge.append(text(words("grade.named", name=grade.name), 12, white, alignment=1))
    if grade.provisional:
        badge.append(text(words("grade.so_far"), BODY_PT, white, alignment=1))
    lines = [_reason(reason, grade, words) for reason in grade.reasons[:MAX_REASONS]]
    if left_out := len(grade.reasons[MAX_REASONS:]):
        lines.append(words("grade.more", count=left_out))
    if grade.inspected_mm:
        widths = {"seen": number(grade.seen_width_mm, 1), "width": number(grade.width_mm, 1)}
        partly = grade.width_mm and grade.width_mm > grade.seen_width_mm
        lines.append(words("grade.strip_of" if partly else "grade.strip", **widths))
    style: list[Any] = [
        ("BACKGROUND", (0, 0), (0, 0), colour),
        ("BACKGROUND", (1, 0), (1, 0), Whiter(colour, 0.07)),
        ("FONT", (0, 0), (-1, -1), FONT),
        ("BOX", (0, 0), (-1, -1), 0.6, colour),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        *((f"{side}PADDING", (0, 0), (-1, -1), 9) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
    ]
    cells = [badge, [text(line, spaceAfter=2) for line in lines]]
    return Table([cells], [BADGE_PT, WIDTH_PT - BADGE_PT], style=style, splitInRow=1)


def _value(grade: Grade) -> str:
    """With more digits where two would make it seem to lie on a limit."""
    near = any(abs(each.limit - (grade.value or 0)) < 0.01 for each in grade.rules.grades)
    return number(grade.value, 4 if near else 2)


def _reason(reason: Reason, grade: Grade, words: Words) -> str:
    values = {
        name: value if isinstance(value, str) else number(value) for name, value in reason.values.items()
    }
    for name in ("length_mm", "allowed_mm"):
        if name in values:
            values[name.removesuffix("m")] = metres(float(reason.values[name]))
    if "value" in values:
        values["value"] = _value(grade)
    if "class" in values:
        values["class"] = words.term("class", values["class"])
    if grade.rules.default and reason.code in ("within_limit", "over_limit"):
        return words("grade.found" if grade.defects else "grade.none", count=fixed(grade.defects))
    return words(f"reason.{reason.code}", unit=words.term("unit", grade.rules.method), **values)
