"""The roll from above, as vector graphics: its start at the left, in as many rows as its length needs."""

import math
from collections.abc import Iterable, Iterator, Mapping

from reportlab.lib.colors import Color, HexColor, white
from reportlab.platypus import Flowable

from service.grading.report import Report
from service.pdf.font import FONT
from service.pdf.layout import GREY, INK, RULE, WIDTH_PT
from service.pdf.shading import THINNEST_PT, Span, shade
from service.pdf.symbols import Symbol
from service.pdf.wording import Words, number

MAX_ROWS, ROW_MM = 3, 10_000
LEFT_PT, RIGHT_PT = 74.0, 12.0
SCALE_PT, PIECES_PT, BETWEEN_PT, ROWS_PT = 12.0, 9.0, 9.0, 150.0
LABEL_PT = 6.8
PROUD_PT = 2.5  # a gap stands out of the strip, where no crowd of symbols can hide it
CROWD = 300
WIDE_MM, WIDE_TIMES = 500.0, 1.8  # a wider roll's rows are so much taller


def map_rows(report: Report, words: Words, symbols: Mapping[str, Symbol]) -> list[Flowable]:
    length_mm = report.coverage.length_mm
    rows = min(math.ceil(length_mm / ROW_MM), MAX_ROWS)
    spans = [(length_mm * n / rows, length_mm * (n + 1) / rows) for n in range(rows)]
    low_mm, high_mm = report.map.across_mm
    strip_pt = min(ROWS_PT / max(rows, 1), 80) * (WIDE_TIMES if high_mm - low_mm > WIDE_MM else 1)
    return [_Row(report, words, symbols, span, strip_pt) for span in spans]


class _Row(Flowable):
    def __init__(
        self, report: Report, words: Words, symbols: Mapping[str, Symbol], span_mm: Span, strip_pt: float
    ) -> None:
        super().__init__()
        self._report, self._words, self._symbols = report, words, symbols
        self._span_mm, self._strip_pt = span_mm, strip_pt
        self._bottom_pt = BETWEEN_PT + PIECES_PT + SCALE_PT
        self.width, self.height = WIDTH_PT, self._bottom_pt + strip_pt + SCALE_PT

    def draw(self) -> None:
        canvas, report, strip = self.canv, self._report, (self._bottom_pt, self._strip_pt)
        canvas.setFont(FONT, LABEL_PT)
        self._scales()
        proud = (self._bottom_pt - PROUD_PT, self._strip_pt + 2 * PROUD_PT)
        shade(canvas, "uninspected", self._within(report.map.uninspected), *proud)
        self._partly_seen()
        for kind in ("leader", "splice"):
            marks = [(m.start.from_start_mm, m.end.from_start_mm) for m in report.marks if m.kind == kind]
            shade(canvas, kind, self._within(marks), *strip)
        self._pen(INK, 0.6)
        canvas.rect(LEFT_PT, self._bottom_pt, WIDTH_PT - LEFT_PT - RIGHT_PT, self._strip_pt)
        self._pieces()
        self._defects()

    def _x(self, from_start_mm: float) -> float:
        low, high = self._span_mm
        return LEFT_PT + (WIDTH_PT - LEFT_PT - RIGHT_PT) * min(
            max((from_start_mm - low) / (high - low), 0), 1
        )

    def _y(self, across_mm: float) -> float:
        low, high = self._report.map.across_mm
        share = min(max((across_mm - low) / (high - low or 1), 0), 1)
        return self._bottom_pt + self._strip_pt * (1 - share)

    def _within(self, spans_mm: Iterable[Span]) -> Iterator[Span]:
        low, high = self._span_mm
        whole_mm = self._report.coverage.length_mm
        for start, end in spans_mm:
            if min(start, whole_mm) <= high + 1e-6 and max(end, 0) >= low:
                yield self._x(start), self._x(end)

    def _pen(self, colour: Color, width_pt: float) -> None:
        self.canv.setStrokeColor(colour)
        self.canv.setLineWidth(width_pt)

    def _scales(self) -> None:
        canvas, (low, high), whole_mm = self.canv, self._span_mm, self._report.coverage.length_mm
        bottom, top = self._bottom_pt, self._bottom_pt + self._strip_pt
        power = 10.0 ** math.floor(math.log10((high - low) / 12))
        step_mm = next(power * n for n in (1, 2, 5, 10) if power * n * 12 >= high - low)

        def ticks(first_mm: float, last_mm: float) -> list[float]:
            steps = range(math.ceil(first_mm / step_mm - 1e-9), math.floor(last_mm / step_mm + 1e-9) + 1)
            return [n * step_mm for n in steps]

        canvas.setFillColor(GREY)
        for tick in ticks(low, high):
            self._pen(RULE, 0.25)
            canvas.line(x := self._x(tick), bottom, x, top)
            self._pen(INK, 0.4)
            canvas.line(x, top, x, top + 2.5)
            canvas.drawCentredString(x, top + 4.5, number(tick / 1000))
        for tick in ticks(whole_mm - high, whole_mm - low):
            canvas.line(x := self._x(whole_mm - tick), bottom, x, bottom - 2.5)
            canvas.drawCentredString(x, bottom - 9.5, number(tick / 1000))
        canvas.drawString(0, top + 4.5, self._words("map.from_start"))
        canvas.drawString(0, bottom - 9.5, self._words("map.from_end"))
        canvas.drawString(0, (bottom + top) / 2 - 2.5, self._words("map.across"))
        for across_mm, y in zip(self._report.map.across_mm, (top - 7, bottom + 2), strict=True):
            canvas.drawRightString(LEFT_PT - 5, y, number(across_mm, 1))

    def _partly_seen(self) -> None:
        """Clears the hatching. A strip that was missed shows, however narrow it is."""
        self.canv.setFillColor(white)
        sides_mm = self._report.map.across_mm
        for lane in self._report.map.partly_seen:
            top, bottom = map(self._y, lane.across_mm)
            top -= THINNEST_PT / 2 * (lane.across_mm[0] > sides_mm[0] + 1)
            bottom += THINNEST_PT / 2 * (lane.across_mm[1] < sides_mm[1] - 1)
            for left, right in self._within([lane.from_start_mm]) if top > bottom else ():
                rim = 0.5 * (right - left > THINNEST_PT)  # the gap's outline would pass for a weft defect
                self.canv.rect(left - rim, bottom, right - left + 2 * rim, top - bottom, stroke=0, fill=1)

    def _pieces(self) -> None:
        canvas, plan = self.canv, self._report.cut_plan
        if not plan.pieces or plan.piece_count > len(plan.pieces):  # the rest would look like waste
            return
        canvas.setFillColor(GREY)
        canvas.drawString(0, BETWEEN_PT + 1.5, self._words("map.pieces"))
        for piece in plan.pieces:
            for left, right in self._within([(piece.start.from_start_mm, piece.end.from_start_mm)]):
                shade(canvas, "piece", [(left, right)], BETWEEN_PT, PIECES_PT - 1)
                if right - left > 2 + 4 * len(str(piece.number)):
                    canvas.setFillColor(INK)
                    canvas.drawCentredString((left + right) / 2, BETWEEN_PT + 1.5, str(piece.number))

    def _defects(self) -> None:
        canvas, boxes = self.canv, self._report.map.defects
        radius_pt = 1.5 if len(boxes) > CROWD else 2.8
        shown = [(box, span) for box in boxes for span in self._within([box.from_start_mm])]
        for box, (left, right) in shown:
            top, bottom = map(self._y, box.across_mm)
            if box.count > 1:  # its width is that of the group, not of a defect
                top = bottom = (top + bottom) / 2
            if max(right - left, top - bottom) > 2 * radius_pt:
                canvas.setFillColor(HexColor(self._symbols[box.label].colour))
                self._pen(GREY, 0.1)
                width, height = max(right - left, THINNEST_PT), max(top - bottom, THINNEST_PT)
                canvas.rect((left + right - width) / 2, (bottom + top - height) / 2, width, height, fill=1)
        for box, span in shown:
            self._symbols[box.label].draw(canvas, sum(span) / 2, self._y(sum(box.across_mm) / 2), radius_pt)
