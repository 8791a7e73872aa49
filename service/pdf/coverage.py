"""What was seen of the roll: its map, and the stretches and marks on it."""

from collections.abc import Iterator, Mapping

from reportlab.platypus import Flowable

from service.grading.report import Report
from service.grading.shapes import Place
from service.pdf.layout import AMBER, facts, heading, note, table, text
from service.pdf.legend import MAX_CLASSES, Legend
from service.pdf.roll_map import map_rows
from service.pdf.symbols import Symbol
from service.pdf.wording import NONE, Words, fixed, metres, number

MAX_ROWS = 200


def span(start: Place, end: Place) -> list[str]:
    """From both ends, each in the order in which someone who measures from there meets it."""
    if start == end:
        return [metres(start.from_start_mm), metres(start.from_end_mm)]
    return [
        f"{metres(start.from_start_mm)} – {metres(end.from_start_mm)}",
        f"{metres(end.from_end_mm)} – {metres(start.from_end_mm)}",
    ]


def left_out(words: Words, key: str, shown: int, total: int) -> Iterator[Flowable]:
    if total > shown:
        yield note(words(key, shown=fixed(shown), total=fixed(total), rest=fixed(total - shown)), AMBER)


def roll_map(report: Report, words: Words, symbols: Mapping[str, Symbol]) -> Iterator[Flowable]:
    if report.coverage.length_mm <= 0:
        yield from (*heading(words("map.title")), text(words("map.empty")))
        return
    parts = [*map_rows(report, words, symbols), Legend(report, words, symbols)]
    yield from heading(words("map.title"), 40 + sum(part.height for part in parts))
    yield from parts
    yield from left_out(words, "map.more_classes", MAX_CLASSES, len(report.classes))
    yield note(words("map.ends") + words("map.crowded") * any(box.count > 1 for box in report.map.defects))


def coverage(report: Report, words: Words) -> Iterator[Flowable]:
    seen, about = report.coverage, "" if report.coverage.length_known else "≈ "
    edges = {"low": number(seen.seen_from_mm, 1), "high": number(seen.seen_to_mm, 1)}
    strip = words("coverage.strip", width=number(seen.seen_width_mm, 1), **edges)
    pairs = {
        "inspected": f"{metres(seen.inspected_mm)} m",
        "uninspected": f"{about}{metres(seen.uninspected_mm)} m",
        "leader": seen.leader_mm and f"{metres(seen.leader_mm)} m",
        "width": strip if seen.seen_width_mm else NONE,
        "area": f"{number(seen.inspected_m2, 3)} m²",
    }
    yield from heading(words("coverage.title"))
    yield facts([(words(f"coverage.{key}"), value) for key, value in pairs.items() if value])
    if seen.gap_count or seen.inspected_mm:
        yield note(
            words("coverage.gaps" if seen.gap_count else "coverage.whole", count=fixed(seen.gap_count))
        )
    if missed_mm := report.grade.uninspected_by_camera_mm:
        lengths = words.listed(f"{camera} {metres(mm)} m" for camera, mm in missed_mm.items())
        yield note(words("coverage.by_camera", lengths=lengths))
    if gaps := seen.gaps[:MAX_ROWS]:
        rows = [
            [
                *span(gap.start, gap.end),
                f"{'' if gap.length_known else '≈ '}{metres(gap.length_mm)}",
                words.term("gap", gap.reason)
                + words("coverage.estimate") * (not gap.length_known)
                + words("coverage.cameras", names=words.listed(gap.cameras)) * bool(gap.cameras),
            ]
            for gap in gaps
        ]
        yield table(words.head("from_start", "from_end", "length_m", "cause"), rows, (4, 4, 3, 8), range(3))
    if seen.gap_count > len(gaps):
        yield from left_out(words, "coverage.more", len(gaps), seen.gap_count)
        totals = seen.uninspected_by_reason_mm.items()
        yield note(words.listed(f"{words.term('gap', cause)} {metres(mm)} m" for cause, mm in totals))
    if marks := report.marks[:MAX_ROWS]:
        rows = [
            [
                *span(m.start, m.end),
                metres(m.end.from_start_mm - m.start.from_start_mm),
                words.term("shade", m.kind),
            ]
            for m in marks
        ]
        yield table(words.head("from_start", "from_end", "length_m", "mark"), rows, (4, 4, 3, 8), range(3))
        yield from left_out(words, "coverage.more_marks", len(marks), len(report.marks))
