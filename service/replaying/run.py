"""Both recipes over each stored picture, one picture at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

from models.findings import Pixels
from service.replaying.archive import Archive, Kind, NoPicture, Record
from service.replaying.eye import Eye
from service.replaying.outcomes import Outcome, Result, compare
from service.replaying.pairing import Pairing
from service.replaying.sight import look
from service.station import Station

NOTHING_WORSE, WORSE, NOTHING_JUDGED = 0, 1, 2
KEPT = 50  # results of each outcome, for people; the JSON has them all


class Replay:
    """Loads the nets. Its totals are whole once `results` has run out."""

    def __init__(self, archive: Archive, pairing: Pairing, provider: str, station: Station) -> None:
        self._views = {name: view for name, view in zip(station.names, station.views, strict=True) if name}
        self.archive, self.pairing = archive, pairing
        self.counts = Counter[Outcome]()
        self.stored, self.judged = Counter[Kind](), Counter[Kind]()
        self.reasons = Counter[tuple[Kind, str]]()
        self.kept = defaultdict[Outcome, list[Result]](list)
        self.products = Counter[str]()
        self.other_scale = 0
        with ExitStack() as stack:
            self.baseline, self.candidate = (
                Eye(side.recipe, provider, station.optics, stack)
                for side in (pairing.baseline, pairing.candidate)
            )
            self.close = stack.pop_all().close

    @property
    def alike(self) -> bool:
        """The candidate is the baseline."""
        one, other = self.baseline.cascade, self.candidate.cascade
        return (one.recipe.version, one.model_version) == (other.recipe.version, other.model_version)

    @property
    def worse(self) -> int:
        return sum(count for outcome, count in self.counts.items() if outcome.effect == "worse")

    @property
    def exit_code(self) -> int:
        return WORSE if self.worse else NOTHING_WORSE if self.judged else NOTHING_JUDGED

    def results(self, limit: int | None) -> Iterator[Result]:
        for record in self.archive.records(self.pairing.products, limit):
            try:
                result = self._judge(record, *self.archive.pictures(record))
            except NoPicture as error:
                result = Result(record, Outcome.not_judged, str(error))
            self._count(result)
            yield result

    def _judge(self, record: Record, picture: Pixels, mask: Pixels | None) -> Result:
        eyes, view = (self.baseline, self.candidate), self._views.get(record.camera or "")
        if record.camera and not view:
            return Result(record, Outcome.not_judged, "camera_unknown")
        sights = [
            look(eye.cascade_for(picture, record.kind, view), picture, mask, record.label) for eye in eyes
        ]
        if record.across_mm and self.baseline.across_pct != self.candidate.across_pct:
            if not (view_mm := self.archive.view_mm(record, self.pairing.baseline.recipe.mm_per_px)):
                return Result(record, Outcome.not_judged, "place_unknown", *sights)
            sights = [
                eye.in_place(sight, record.across_mm, view_mm)
                for eye, sight in zip(eyes, sights, strict=True)
            ]
        return compare(record, picture, *sights)

    def _count(self, result: Result) -> None:
        record = result.record
        self.counts[result.outcome] += 1
        self.stored[record.kind] += 1
        self.products[record.product] += 1
        self.other_scale += record.recipe_version not in (None, *self.pairing.versions)
        if result.reason:
            self.reasons[record.kind, result.reason] += 1
        else:
            self.judged[record.kind] += 1
        if result.outcome != Outcome.unchanged and len(self.kept[result.outcome]) < KEPT:
            self.kept[result.outcome].append(result)
