import copy
import functools
import pickle
from contextlib import closing
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.simulator import Defect, Look, Loop, Roll
from models.cascade import Cascade
from models.recipe import DEFAULT_RECIPE
from service.line.inspector import Inspector
from service.line.report import Handover
from service.settings.position import Speed, Trigger
from tests.service.roll import passing
from tests.service.roll.passing import SIZE_PX, VIEW_MM, Watched

HOLE = Defect("hole", (120, 128), (18, 26))
RUN_IN = (0, 20, 40, 60, 80)


@functools.cache
def mesh():
    return passing.looped(Roll(defects=[HOLE]), 700)


@pytest.fixture(scope="module")
def cascade():
    cascade = Cascade(DEFAULT_RECIPE, "cpu")
    yield cascade
    cascade.close()


def encoder(cascade, picture=None, step_mm=20, **more):
    return Watched(cascade, picture or mesh(), kind="trigger", mm_per_frame=step_mm, **more)


@pytest.fixture
def line(cascade):
    line = encoder(cascade)
    assert line.pulse(*RUN_IN) == list(RUN_IN)
    return line


def follows(line, *places_mm):
    return line.pulse(*places_mm) == pytest.approx(places_mm, abs=0.5)


def holds_one_hole(line, slack_mm=3.0):
    (hole,) = line.ledger.defects
    return hole.along_mm[1] - hole.along_mm[0] < HOLE.along_mm[1] - HOLE.along_mm[0] + 2.54 + slack_mm


def test_jogging_and_reversing_book_nothing_twice_and_are_no_fault(line):
    assert follows(line, 100, 100, 80, 60, 40, 20, 20, 40, 60, 47, 67, 87, 107)
    assert holds_one_hole(line)
    assert (line.alarms, line.ledger.uninspected) == (set(), [])
    assert line.ledger.stretches[-1].along_mm[1] == pytest.approx(107 + VIEW_MM, abs=0.5)


@pytest.mark.parametrize("step_mm", [0, 10, 27, 40])
def test_a_count_that_is_off_is_corrected_and_raises_an_alarm_until_it_is_right(line, step_mm):
    places_mm = [80 + step_mm * n for n in range(1, 5)]
    assert follows(line, *places_mm)
    assert line.active == {"encoder_slip"}
    assert follows(line, *(places_mm[-1] + 20 * n for n in range(1, 4)))
    assert (line.active, line.ledger.uninspected) == (set(), [])
    assert holds_one_hole(line)


def test_a_jump_past_the_overlap_is_a_gap_and_its_frame_is_booked_beyond_it(line):
    position_mm, _ = line.pulse(400, 420)
    assert (line.gaps, line.active) == (["encoder_slip"], {"encoder_slip"})
    assert position_mm == line.ledger.uninspected[0][2] > 80 + VIEW_MM
    assert line.ledger.stretches[-1].along_mm[1] == pytest.approx(position_mm + 20 + VIEW_MM, abs=0.01)


@pytest.mark.parametrize("scale", [0.94, 1.06])
def test_scales_that_disagree_a_little_change_nothing_and_a_way_back_ends_where_it_began(cascade, scale):
    line = encoder(cascade, lambda mm: mesh()(mm * scale))
    assert line.pulse(*RUN_IN, 100) == [*RUN_IN, 100]
    assert follows(line, 80, 60, 40, 20, 0)
    assert not line.alarms


def test_the_count_stands_where_pictures_cannot_tell(cascade):
    same = Loop(Roll(defects=()), Look(), 30, SIZE_PX).pixels(0)
    cases = (
        encoder(cascade, lambda _: same),
        encoder(cascade, passing.drawn(5, jitter=0)),
        encoder(cascade, lambda mm: mesh()(mm * 7)),  # never related
        encoder(cascade, check=False),
    )
    for line in cases:
        assert line.pulse(0, 20, 0, 40, 20) == list(RUN_IN)
        assert (line.alarms, line.ledger.uninspected) == (set(), [])


def test_lost_and_dark_frames_keep_their_count(line):
    line.lose(1)
    assert line.pulse(120, None, 160) == [120, 140, 160]
    line.lose(6)
    assert line.pulse(300, 320) == [300, 320]
    assert (line.alarms, line.gaps) == (set(), [])


@pytest.mark.parametrize("renderer", [passing.simulated, passing.drawn])
@pytest.mark.parametrize("seed", [200, 201, 202])
def test_through_any_lens_a_right_count_stands_and_a_correction_is_right(cascade, renderer, seed):
    line = encoder(cascade, renderer(seed))
    assert line.pulse(0, 20, 40) == [0, 20, 40]
    assert not line.alarms
    assert line.pulse(20)[0] in (60, pytest.approx(20, abs=0.5))


def test_a_wavy_weave_with_little_irregularity_is_followed(cascade):
    line = encoder(cascade, passing.simulated(10_000_021, (768, 1088)))
    assert line.pulse(*(19.2 * n for n in range(9))) == [20 * n for n in range(9)]
    line.glance(*(19.2 * n for n in (7, 6, 5, 6, 7, 8)))
    assert (line.alarms, line.gaps) == (set(), [])


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([1, -1, 0, 1.5]), st.integers(10, 60)), min_size=2, max_size=3))
def test_at_full_rate_the_books_stay_near_the_mesh(cascade, moves):
    line = encoder(cascade, lambda mm: mesh()(300 + mm), 0.13)
    places_mm = list(accumulate([0, *(0.13 * rate for rate, count in moves for _ in range(count))]))
    assert line.pulse(*places_mm) == pytest.approx(places_mm, abs=2.5)
    assert not line.gaps


def test_a_set_speed_stops_with_the_line_and_that_is_no_fault(cascade):
    line = Watched(cascade, mesh(), fps=5, kind="speed", m_per_min=0.6)
    shaking = 70 + np.random.default_rng(0).uniform(-0.2, 0.2, 40)
    places_mm = [*range(60, 71, 2), *shaking, *[None] * 60, 70, 70, *range(72, 90, 2)]
    positions_mm = line.pulse(*places_mm)
    assert len(set(positions_mm[10:108])) == 1
    assert positions_mm[-1] == pytest.approx(28, abs=1.5)
    assert (line.alarms, line.ledger.uninspected) == (set(), [])
    assert holds_one_hole(line)


@pytest.mark.parametrize("end", [lambda line: line.pulse(300), lambda line: line.inspector.books.close()])
def test_a_line_that_may_have_started_in_the_dark_leaves_a_gap(cascade, end):
    line = Watched(cascade, mesh(), fps=1, kind="speed", m_per_min=1.2)
    assert follows(line, 0, 20, 20)
    assert line.pulse(*[None] * 6)[-1] == 20
    end(line)
    assert (line.gaps, line.alarms) == (["motion_unknown"], set())


def test_a_set_speed_that_is_wrong_raises_the_alarm(cascade):
    line = Watched(cascade, mesh(), fps=1, kind="speed", m_per_min=0.6)
    assert follows(line, *range(0, 120, 15))
    assert line.active == {"encoder_slip"}


def test_a_new_process_goes_on_checking_from_a_small_count(cascade, line):
    line.glance(85, 90)
    count = pickle.dumps(copy.deepcopy(line.inspector.count))
    assert len(count) < 6000
    handover = Handover(line.inspector.books.bookmark, pickle.loads(count))
    line.inspector = Inspector(line.station, cascade, handover)
    assert follows(line, 60)


def test_the_setting_leaves_a_replayed_folders_key_as_it_was():
    assert ascii(Trigger(kind="trigger", mm_per_frame=20)) == "Trigger(kind='trigger', mm_per_frame=20.0)"
    assert ascii(Speed(kind="speed", m_per_min=1)) == "Speed(kind='speed', m_per_min=1.0)"


def test_a_standstill_that_shakes_and_goes_dark_is_no_fault(line):
    line.glance(*95 + np.random.default_rng(0).uniform(-0.4, 0.4, 20), None)
    assert line.inspector.eyes[0].trouble == "dark"
    line.glance(95)
    assert line.inspector.eyes[0].trouble is None
    assert line.pulse(100) == [100]
    assert (line.alarms, line.ledger.uninspected) == (set(), [])


def test_motion_with_no_pulses_is_a_gap_as_long_as_the_glances_saw(line):
    line.glance(93, 106)
    assert not line.active
    line.glance(119, 145, 170, 200, 230)
    assert (line.active, line.gaps) == ({"no_frames"}, ["no_frames"])
    assert follows(line, 240, 260)
    assert not line.active
    assert line.ledger.uninspected == [
        ("no_frames", pytest.approx(80 + VIEW_MM), pytest.approx(240, abs=0.5))
    ]


def test_the_fault_ends_when_the_line_stops_and_returns_when_it_moves(line):
    line.glance(105, 130, 130, 130)
    assert (line.alarms, line.active) == ({"no_frames"}, set())
    line.glance(140)
    assert not line.active
    line.glance(160, 180)
    assert (line.active, line.gaps) == ({"no_frames"}, ["no_frames"])


def test_an_encoder_that_is_dead_from_the_start_is_a_fault(cascade):
    line = encoder(cascade)
    line.glance(0, 15, 30, 45)
    assert (line.active, line.gaps) == ({"no_frames"}, ["no_frames"])


def test_pulses_whose_frames_were_lost_are_not_missing(line):
    line.lose(2)
    line.glance(125, 125)
    assert line.pulse(140) == [140]
    assert (line.alarms, line.gaps) == (set(), [])


@pytest.mark.parametrize(
    ("glances_mm", "pulses_mm", "alarms"),
    [
        ((60, 35, 10, -15, -40, -40, -15, 10, 35, 60, 85), (100, 120), set()),
        ((60, 35, 10, -15, -40), (-25, -5, 15), set()),  # pulses as soon as it runs forward
        ((-200, -200, 80), (100, 120), {"no_frames"}),  # too fast to follow
        ((-200,), (100, 120), {"no_frames"}),
    ],
)
def test_reversing_with_no_pulses_does_not_spoil_the_books(line, glances_mm, pulses_mm, alarms):
    line.glance(*glances_mm)
    assert follows(line, *pulses_mm)
    assert (line.alarms, line.active, line.gaps) == (alarms, set(), [])
    assert holds_one_hole(line)


@pytest.mark.parametrize("end", [lambda line: line.pulse(420), lambda line: line.inspector.books.close()])
def test_mesh_that_went_out_of_sight_and_never_came_back_is_a_gap(line, end):
    line.glance(400)
    assert (line.active, line.gaps) == ({"no_frames"}, [])
    end(line)
    assert line.gaps == ["no_frames"]


def test_a_new_scale_does_not_forgive_mesh_that_went_out_of_sight(line):
    line.glance(80, 400)
    with closing(Cascade(DEFAULT_RECIPE.model_copy(update={"mm_per_px": 0.087}), "cpu")) as rescaled:
        line.inspector.use(rescaled)
        line.pulse(420)
    assert line.gaps == ["no_frames"]
