import numpy as np
import pytest

from service.alarms.recent import Recent
from service.lanes import seen_mm, unseen_strips
from service.roll import wide_coverage
from tests.service.bridge import Bridge, row
from tests.service.ledger import VIEW_MM

ORIGIN = 3000  # of the grid of millimetres


def missed(bridge):
    return [
        (one.reason, *one.along_mm, [lane.camera for lane in one.lanes or () if lane.reason])
        for one in bridge.stretches
        if one.reason
    ]


def wander(bridge, rng, looked, steps):
    """Marks in `looked` every millimetre that a good frame showed."""
    down = set()
    for _ in range(steps):
        bridge.go(
            bridge.at_mm + int(rng.choice([0, 7, 20, 60, 130, -25, -110], p=[0.1, *[0.2] * 3, *[0.1] * 3]))
        )
        for lane in rng.permutation(len(bridge.lanes)).tolist():
            down ^= {lane} if rng.random() < 0.06 else set()
            shift_mm, luck = -int(rng.integers(15)), rng.random()
            if lane in down:
                bridge.books.lane_down(lane, "source_down", bridge.now)
            elif luck < 0.15:
                bridge.spoil(lane, shift_mm=shift_mm)
            elif luck < 0.9:
                bridge.show(lane, shift_mm)
                top = ORIGIN + bridge.at_mm + shift_mm + bridge.mounts[lane].along_mm
                looked[lane, top : top + VIEW_MM] = True
            if rng.random() < 0.3:
                bridge.read()


def claims(bridge, zero_mm):
    for one in bridge.stretches:
        start, end = (round(ORIGIN + zero_mm + mm) for mm in one.along_mm)
        assert (one.reason is None) == all(lane.reason is None for lane in one.lanes)
        yield slice(start, end), np.array([[lane.reason is None] for lane in one.lanes])


def test_each_lane_reads_as_a_grid_does_in_any_order_of_frames():
    for seed in range(40):
        rng, looked = np.random.default_rng(seed), np.zeros((3, 12_000), bool)
        old = Bridge(row(along_mm=[(0,), (0, 150), (30, 0, 260)][seed % 3])).run([0])
        for lane, mount in enumerate(old.mounts):
            looked[lane, ORIGIN + mount.along_mm :][:VIEW_MM] = True
        wander(old, rng, looked, 25)
        new = old.next_roll()
        assert all((looked[:, span] == seen).all() for span, seen in claims(old, 0)), seed

        new.go(zero_mm := new.at_mm + 20)
        wander(new, rng, looked, 25)
        new.books.close()
        assert all((looked[:, span] >= seen).all() for span, seen in claims(new, zero_mm)), seed
        assert zero_mm + new.stretches[0].along_mm[0] <= old.stretches[-1].along_mm[1], seed


@pytest.mark.parametrize("along_mm", [(0,), (0, 250), (40, 0)])
def test_a_healthy_line_shows_no_gap_at_its_head_or_at_a_change_of_roll(along_mm):
    bridge, at_mm = Bridge(row(along_mm=along_mm)), 0
    for _ in range(3):
        ids = set()
        for _ in range(60):  # cameras that are not in step
            bridge.go(at_mm := at_mm + 12)
            bridge.show(at_mm // 12 % 3)
            assert bridge.books.unseen_from(-1e9, bridge.books.passed_mm) is None
            assert not bridge.uninspected
            ids |= {one.id for one in bridge.stretches}
        old, bridge = bridge, bridge.next_roll()
        assert not old.uninspected
        assert ids <= {one.id for one in old.stretches}
        assert {one.across_mm for one in old.stretches} == {(0, 500)}
    assert old.stretches[0].along_mm[0] == 0


def test_a_dead_camera_misses_only_its_lane_until_it_returns():
    bridge = Bridge(row()).run([0, 50])
    bridge.books.lane_down(1, "source_down", bridge.now)
    bridge.run(range(100, 251, 50), (0, 2))
    assert bridge.books.unseen_from(0, bridge.books.passed_mm) == 150
    bridge.run([300])
    assert missed(bridge) == [("source_down", 150, 200, ["c1"]), ("source_down", 200, 300, ["c1"])]
    lanes = bridge.stretches[2].lanes
    assert (unseen_strips(lanes), seen_mm(lanes)) == ([(180, 320)], 360)
    assert not bridge.run([220, 140]).uninspected


def test_a_camera_that_says_nothing_is_missed_all_the_same():
    bridge = Bridge(row()).run(range(0, 700, 50), (0, 1))
    assert missed(bridge) == [("lost", 0, 100, ["c2"]), ("lost", 100, 150, ["c2"])]
    bridge.books.close()
    assert bridge.stretches[-1].along_mm[1] == 750
    assert all(one.reason for one in bridge.stretches)


def test_a_strip_between_views_is_never_vouched_for():
    (stretch,) = Bridge(row(2, apart_mm=183)).run([0]).stretches
    assert (stretch.reason, stretch.across_mm) == ("between_views", None)
    assert unseen_strips(stretch.lanes) == [(180, 183)]


EDGE, WHOLE = {"seen_mm": (0, 115), "edges_mm": (None, 120)}, {}


@pytest.mark.parametrize(
    ("rounds", "reason"),
    [
        ([(WHOLE, EDGE, "dark")], None),
        ([(EDGE, "no_mesh", "blinded")], None),
        ([(WHOLE, EDGE, "dark"), (WHOLE, WHOLE, "dark")], "dark"),
        ([(WHOLE, WHOLE, "dark")], "dark"),
        ([(WHOLE, EDGE, "incomplete")], "incomplete"),
        ([(EDGE, "no_mesh", WHOLE)], "no_mesh"),
        ([("dark", EDGE, "dark")], "dark"),
        ([("dark", "dark", "dark")], "dark"),
        ([(WHOLE, EDGE, WHOLE)], "between_views"),
    ],
)
def test_bare_belt_is_no_gap_only_past_an_edge_that_was_seen(rounds, reason):
    bridge = Bridge(row())
    for number, shows in enumerate(rounds):
        bridge.go(number * VIEW_MM)
        for lane, shown in enumerate(shows):
            if isinstance(shown, str):
                bridge.spoil(lane, shown)
            else:
                bridge.show(lane, **shown)
    last = bridge.stretches[-1]
    assert last.reason == reason
    assert reason or last.across_mm == (0, last.lanes[-1].across_mm[1])


def test_measurements_are_means_by_width_and_each_lane_keeps_its_pitch():
    bridge = Bridge(row(2))
    bridge.go(0)
    bridge.show(0, warp_pitch_mm=2.5)
    bridge.show(1, seen_mm=(0, 60), warp_pitch_mm=2.9)
    (stretch,) = bridge.stretches
    assert stretch.mesh.warp_pitch_mm == pytest.approx(2.6)
    assert [lane.warp_pitch_mm for lane in stretch.lanes] == [2.5, 2.9]


def test_a_restart_leaves_a_gap_and_what_the_upstream_camera_then_missed():
    bridge = Bridge(row(2, along_mm=(0, 150))).run(range(0, 101, 50))
    bridge.restart(600, 100)
    bridge.run(range(100, 400, 50))
    gap, *rest = [one for one in bridge.stretches if one.reason]
    assert (gap.reason, gap.length_known, gap.along_mm[0]) == ("restart", False, 200)
    assert sum(one.along_mm[1] - one.along_mm[0] for one in rest) == 150
    assert {lane.camera for one in rest for lane in one.lanes if lane.reason} == {"c1"}


def test_the_work_for_a_frame_does_not_grow_while_a_camera_is_dead(monkeypatch):
    lengths_mm, weave = [], wide_coverage.weave
    monkeypatch.setattr(
        wide_coverage, "weave", lambda *given: lengths_mm.append(given[2][1] - given[2][0]) or weave(*given)
    )
    monkeypatch.setattr("service.roll.books.REWIND_MM", 2000)
    bridge = Bridge(row(2)).run([0])
    bridge.books.lane_down(1, "source_down", bridge.now)
    bridge.run(range(90, 6000, 90), [0]).run([5800, 5900])
    assert max(lengths_mm) <= 600
    assert {one.camera for one in bridge.references} == {"c0"}
    assert missed(bridge)[-1] == ("source_down", 5700, 5800, ["c1"])


def test_cameras_take_turns_at_reference_pictures():
    references = Bridge(row(2)).run(range(0, 2100, 100)).references
    assert [(one.metre, one.camera) for one in references] == [(0, "c0"), (1, "c1"), (2, "c0")]


def test_for_alarms_defects_age_while_another_camera_is_dead():
    bridge, recent = Bridge(row(), [("hole", 50, 60, 20, 30)]), Recent()
    bridge.books.lane_down(1, "source_down", bridge.now)
    recent.note(bridge.run(range(0, 1000, 100), (0, 2), read=False).books.take_entry())
    assert (len(recent.within(900)), len(recent.within(800))) == (1, 0)
    assert (recent.saw(500, 25), recent.saw(500, 250)) == (True, False)
