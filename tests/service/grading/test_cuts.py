import random

import pytest

from models.grading import CutRules
from service.grading import cuts
from service.grading.outfit import Outfit
from service.grading.shapes import CutSettings
from service.grading.wound import Flaw, Length, Wound
from service.station import Station


def flaw(from_mm, to_mm, label="hole"):
    return Flaw(from_mm, to_mm, "id", to_mm - from_mm, (0.0, 0.5), label, label, None, False)


def wound(length_mm, start_mm=0.0, **records):
    return Wound({"id": 1, "closed": "yes"}, 0.0, start_mm, start_mm + length_mm, **records)


def settings(**changes):
    return CutSettings(**dict(CutRules()) | {"uncertainty_pct": 0} | changes)


def spans(plan):
    return [(round(piece.start.from_start_mm), round(piece.end.from_start_mm)) for piece in plan.pieces]


def random_case(seed):
    rng = random.Random(seed)
    start_mm, length_mm = rng.choice([0, -7.25]), rng.uniform(0, 150)

    def some(most):
        starts = [start_mm + rng.uniform(0, length_mm) for _ in range(rng.randint(0, most))]
        return sorted(
            (at, min(at + rng.choice([0, 1, 9]) * rng.random(), start_mm + length_mm)) for at in starts
        )

    roll = wound(
        length_mm,
        start_mm,
        flaws=[flaw(*span, rng.choice(["hole", "anomaly"])) for span in some(4)],
        lengths=[Length(*span, "dark") for span in some(1)],
        marks=[(*span, rng.choice(["leader", "splice"])) for span in some(1)],
        estimates=[span for span in some(1) if span[0] < span[1]],
    )
    shortest = rng.randint(1, 25)
    return roll, settings(
        min_piece_mm=shortest,
        max_piece_mm=rng.choice([None, shortest, shortest + rng.randint(0, 15)]),
        margin_mm=rng.uniform(0.01, 3),
        trim_mm=rng.choice([0, 2.5]),
        tolerate_classes=rng.choice([[], ["anomaly"]]),
        tolerate_size_mm=rng.choice([0, 0.8]),
        measured_from=rng.choice(["start", "end", "either"]),
        uncertainty_pct=rng.choice([0, 2]),
        gap_uncertainty_mm=rng.uniform(0, 2),
    )


def good_millimetres(roll, rules):
    def reach(at):
        ahead = (at - roll.start_mm) * rules.uncertainty_pct / 100
        behind = (roll.end_mm - at) * rules.uncertainty_pct / 100
        ahead += sum(b - a + rules.gap_uncertainty_mm for a, b in roll.estimates if a < at)
        behind += sum(b - a + rules.gap_uncertainty_mm for a, b in roll.estimates if b > at)
        return (
            rules.margin_mm
            + {"start": ahead, "end": behind, "either": max(ahead, behind)}[rules.measured_from]
        )

    bad = [
        *(
            f
            for f in roll.flaws
            if f.label not in rules.tolerate_classes and f.size_mm > rules.tolerate_size_mm
        ),
        *roll.lengths,
        *roll.marks,
        *roll.estimates,
    ]
    bad = [(a - reach(a) - roll.start_mm, b + reach(b) - roll.start_mm) for a, b, *_ in bad]
    return [
        rules.trim_mm <= mm <= roll.length_mm - rules.trim_mm - 1
        and all(mm + 1 <= a or b <= mm for a, b in bad)
        for mm in range(int(roll.length_mm))
    ]


def test_no_way_of_cutting_gives_more():
    for seed in range(500):
        roll, rules = random_case(seed)
        good, longest = good_millimetres(roll, rules), rules.max_piece_mm or 1000
        best = [0]  # by where the last piece may end, trying every piece
        for end in range(1, len(good) + 1):
            sizes = range(rules.min_piece_mm, min(end, longest) + 1)
            best.append(max([best[-1], *(best[end - n] + n for n in sizes if all(good[end - n : end]))]))
        plan = cuts.plan(roll, rules, 176)
        used = [mm for a, b in spans(plan) for mm in range(a, b)]
        assert plan.good_mm == best[-1] == len(used) == len(set(used)), seed
        assert all(good[mm] for mm in used), seed
        assert all(rules.min_piece_mm <= piece.length_mm <= longest for piece in plan.pieces), seed
        ends = {end for span in spans(plan) for end in span} - {0, len(good)}
        assert [round(cut.place.from_start_mm) for cut in plan.cuts] == sorted(ends), seed


def test_margins_grow_with_distance_and_past_an_estimated_gap():
    rules = settings(uncertainty_pct=1, measured_from="start")
    roll = wound(50_000, flaws=[flaw(10_000, 10_000), flaw(40_000, 40_000)])
    assert spans(cuts.plan(roll, rules, 176)) == [(0, 9850), (10_150, 39_550), (40_450, 50_000)]
    roll.estimates = [(20_000, 20_500)]
    assert spans(cuts.plan(roll, rules, 176))[1:] == [(10_150, 19_750), (22_255, 38_050), (41_950, 50_000)]
    roll.estimates, roll.unplaced, roll.anchored_mm = [], [(30_000, 45_000)], 700
    assert spans(cuts.plan(roll, rules, 176)) == [(0, 9850), (10_150, 38_850), (41_150, 50_000)]


def test_a_long_plan_is_cut_short_but_its_totals_are_whole():
    plan = cuts.plan(wound(1e7), settings(min_piece_mm=100, max_piece_mm=100), 176)
    assert (plan.piece_count, len(plan.pieces), plan.good_mm) == (100_000, cuts.MAX_PIECES, 10**7)
    assert (plan.cuts[-1].before, plan.cuts[-1].after) == (cuts.MAX_PIECES, cuts.MAX_PIECES + 1)


@pytest.mark.parametrize(
    ("position", "given", "pct"),
    [(None, None, 0.5), ({"kind": "speed", "m_per_min": 1}, None, 3), ({"kind": "image"}, 0, 0)],
)
def test_uncertainty_follows_the_way_of_counting(position, given, pct):
    station = Station(source={"kind": "simulator"}, position=position)
    assert cuts.settings_for(CutRules(uncertainty_pct=given), Outfit.of(station)).uncertainty_pct == pct
