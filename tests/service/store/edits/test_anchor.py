import pytest

from service.store.edits import EditRefused, EditUntimely
from service.store.tables import stretches
from tests.service.store.edits.mill import hole, missing_warp

pytestmark = pytest.mark.both_databases

SLIP = "encoder_slip"


@pytest.mark.parametrize("guess_mm", [200, 9000])
@pytest.mark.parametrize("crash", [False, True])
def test_the_gap_gets_its_length_and_tracking_goes_on(mill, guess_mm, crash):
    one = mill(hole(200), hole(5700), hole(6050), missing_warp(5900, 6400), hole(6300))
    one.run(400).lose(5000, guess_mm).run(6000).commit()
    assert [approximate for *_, approximate in one.found(1)] == [False, True, True, True]
    one.run(6020)  # its entry waits
    assert one.anchor(1, 6000) == (5000 - guess_mm, 1, 0, 1)
    assert one.coverage(1) == [(None, True, 0, 500), (SLIP, True, 500, 5400), (None, True, 5400, 6100)]
    assert not one.rolls()[0]["approximate"]
    if crash:
        one.crash()
    one.run(6500).commit().check()
    places = [(200, 210), (5700, 5710), (5900, 6400), (6050, 6060), (6300, 6310)]
    assert one.found(1) == [(*place, crash and place[0] == 6300) for place in places]
    assert one.rolls()[0]["position_mm"] == 6500


def test_a_defect_seen_just_after_a_gap_is_not_stretched_over_it(mill):
    one = mill(hole(5495)).run(400).lose(5000, 0).run(5600).commit()
    one.anchor(1, 5600)
    assert one.found(1) == [(5495, 5505, True)]


def test_what_lies_between_several_gaps_stays_approximate_and_a_split_there_knows_no_lengths(mill):
    one = mill(hole(1500), hole(4000)).run(400).lose(1000, 200).run(1800).lose(2000, 400).run(4200).commit()
    assert one.anchor(1, 4200).gaps == 2
    assert [gap[2:] for gap in one.coverage(1) if gap[0]] == [(500, 1200), (1700, 3800)]
    assert one.check().found(1) == [(1300, 1310, True), (4000, 4010, False)]
    among = [row for row in one.rows(stretches, 1) if row.approximate]
    assert (among[0].along_from_mm, among[-1].along_to_mm, one.rolls()[0]["unknown_gaps"]) == (500, 3800, 0)
    one.split(1, 1400)
    assert [roll["unknown_gaps"] for roll in one.check().rolls()] == [1, 1]
    assert one.found(2) == [(2600, 2610, True)]


def test_with_no_gap_more_mesh_is_uninspected_and_less_shortens_the_roll(mill):
    one = mill(hole(500), hole(1045), hole(2500)).run(1040).commit()
    assert one.anchor(1, 1044) == (0, 0, 0, 1)
    assert one.anchor(1, 1340) == (300, 0, 300, 1)
    one.run(3040).commit().check()
    assert one.coverage(1) == [
        (None, True, 0, 1040),
        ("uncounted", True, 1040, 1340),
        (None, True, 1340, 3440),
    ]
    assert one.anchor(1, 3320) == (-20, 0, 0, 0.99)
    assert one.found(1) == [(500, 510, False), (1344.85, 1354.85, False), (2785.3, 2795.3, False)]
    assert one.run(3100).commit().check().rolls()[0]["position_mm"] == 3380


def test_a_gap_never_vanishes_and_a_value_far_too_small_is_refused(mill):
    one = mill().run(400).lose(300, 300).run(2700).commit()
    before = one.rolls(), one.coverage(1)
    with pytest.raises(EditRefused, match="the least that fits is 2,451 mm"):
        one.anchor(1, 2450)
    assert (one.rolls(), one.coverage(1)) == before
    assert one.run(2800).commit().anchor(1, 2560).scale < 1
    assert [(gap[3] - gap[2]) for gap in one.check().coverage(1) if gap[0]] == [pytest.approx(1, abs=0.02)]


def test_a_typing_error_can_be_amended(mill):
    one = mill(hole(1600)).run(400).lose(1000, 200).run(1800).commit()
    one.anchor(1, 18_000)
    with pytest.raises(EditRefused, match="send amend"):
        one.run(2000).commit().anchor(1, 2000)
    one.anchor(1, 2000, amend=True)
    assert one.run(2100).commit().check().found(1) == [(1600, 1610, False)]
    assert one.coverage(1) == [(None, True, 0, 500), (SLIP, True, 500, 1400), (None, True, 1400, 2200)]


def test_a_gap_that_may_go_on_is_anchored_only_once_the_roll_is_closed(mill):
    one = mill().run(400).lose(0, 0).commit()
    with pytest.raises(EditUntimely, match="let the line run"):
        one.anchor(1, 900)
    one.change_roll().anchor(1, 900)
    assert one.check().coverage(1) == [(None, True, 0, 500), (SLIP, True, 500, 900)]
    with pytest.raises(EditUntimely, match="roll 2 has seen no"):
        one.anchor(2, 900)
