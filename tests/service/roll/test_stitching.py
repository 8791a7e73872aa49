import numpy as np
import pytest

from tests.service.bridge import Bridge, row

FORWARD = range(0, 500, 20)
STAGGERS = [(0,), (0, 130), (40, 0)]


def scattered(rng):
    """Most lie at a seam. Wefts and warps cross, and some have a twin two pitches away."""
    defects = []
    for slot in range(4):
        start, seam = 200 + 110 * slot, 160 * rng.integers(1, 4)
        left = seam + rng.uniform(-25, 25)
        if rng.random() < 0.5:
            label = rng.choice(["missing_weft", "dense_weft"])
            across = (0, 660) if rng.random() < 0.6 else (left - 100, left + 120)
            defects += [(label, start + by, start + by + 5, *across) for by in (0, 11)[: rng.integers(1, 3)]]
        elif rng.random() < 0.5:
            defects.append(("hole", start, start + 14, left, left + rng.uniform(16, 45)))
        else:
            defects += [("hole", start, start + 6, left + by, left + by + 6) for by in (0, 12)]
    if all(label != "hole" for label, *_ in defects[:3]):
        left = 160 * rng.integers(1, 4) + rng.uniform(-8, 20)
        defects += [("missing_warp", 150, 330, left + by, left + by + 5) for by in (0, 11)]
    return defects


def test_one_record_per_defect_whatever_the_mounts_and_the_order():
    for seed in range(24):
        rng = np.random.default_rng(seed)
        defects, skew_deg = scattered(rng), rng.choice([0, 1.5, -1.5])
        mounts, off_mm = row(4, along_mm=STAGGERS[seed % 3]), rng.uniform(-1, 1, (4, 2)).tolist()
        bridge = Bridge(mounts, defects, off_mm, skew_deg)
        for at_mm in [*range(0, 700, rng.choice([13, 30, 70])), 500, 420, 350]:
            bridge.run([at_mm], rng.permutation(4).tolist())
        found = sorted(bridge.defects, key=lambda one: (one.label, one.along_mm))
        assert [one.label for one in found] == sorted(label for label, *_ in defects), seed
        for label, start, _, left, right in defects:
            assert any(
                one.label == label
                and np.allclose(one.across_mm, (left, right), atol=2)
                and one.along_mm[0] - 2 <= start <= one.along_mm[1]
                for one in found
            ), seed


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("sliver", ["missing_warp", "anomaly"])
def test_the_camera_that_sees_it_whole_gives_class_and_picture(order, sliver):
    bridge = Bridge(row(2), [("hole", 150, 166, 172, 190)], sliver=sliver).run(FORWARD, order)
    (hole,) = bridge.defects
    assert (hole.label, hole.across_mm, hole.camera) == ("hole", (172, 190), "c1")
    assert (hole.evidence.picture == 1).all()


def test_views_that_only_meet_share_a_defect_too():
    defects = [("hole", 150, 166, 170, 196), ("missing_weft", 250, 255, 0, 360)]
    bridge = Bridge(row(2, apart_mm=180), defects, sliver="anomaly").run(FORWARD)
    assert [(one.label, one.across_mm) for one in bridge.defects] == [
        ("hole", (170, 196)),
        ("missing_weft", (0, 360)),
    ]


def test_a_weft_is_one_record_past_a_dead_camera():
    bridge = Bridge(row(), [("missing_weft", 150, 155, 0, 500)], skew_deg=1)
    bridge.books.lane_down(1, "source_down", bridge.now)
    assert [one.across_mm for one in bridge.run(FORWARD, (0, 2)).records] == [(0, 500)]


def test_a_neighbours_clean_frames_leave_a_running_defect_in_view():
    bridge = Bridge(row(), [("missing_warp", 120, 900, 40, 45)]).run(range(0, 100, 20))
    for at_mm in range(100, 500, 20):
        assert len(bridge.run([at_mm]).books.in_view) == 1
    assert [one.along_mm for one in bridge.records] == [(120, 580)]
    assert bridge.books.defects_between(0, 200) == [(120, 580)]


@pytest.mark.parametrize("down_s", [2, 600])
def test_the_last_cameras_defect_gives_the_place_after_a_restart(down_s):
    defects = [("hole", 250, 262, 400, 412), ("missing_warp", 150, 900, 168, 173)]
    bridge = Bridge(row(), defects).run([*range(0, 201, 20), *[200] * 3])
    bridge.restart(down_s, 215)
    bridge.go(215)
    for lane in bridge.lanes:
        bridge.show(lane)
    bridge.run(range(235, 400, 20))
    assert [(one.label, one.along_mm) for one in bridge.records] == [
        ("missing_warp", (150, 495)),
        ("hole", (250, 262)),
    ]


def test_a_weft_that_stays_in_view_through_a_restart_keeps_its_record():
    bridge = Bridge(row(), [("missing_weft", 250, 255, 0, 500)]).run([*range(0, 201, 20), 200, 200])
    (before,) = bridge.defects
    bridge.restart(1, 200)
    assert [(one.id, one.across_mm) for one in bridge.run(range(200, 400, 20)).defects] == [
        (before.id, (0, 500))
    ]


def test_what_an_upstream_camera_found_goes_with_the_mesh_to_the_next_roll():
    defects = [("hole", 350, 362, 250, 262), ("missing_weft", 380, 385, 0, 340)]
    old = Bridge(row(2, along_mm=(0, 200)), defects).run(range(0, 221, 20))
    new = old.next_roll().run(range(240, 500, 20))
    assert [(one.along_mm, one.across_mm, one.camera) for one in new.defects] == [
        ((110, 122), (250, 262), "c1"),
        ((140, 145), (0, 340), "c1"),
    ]
    assert not {one.id for one in new.defects} & {one.id for one in old.defects}
    assert (new.uninspected, new.stretches[0].along_mm[0]) == ([], 0)
