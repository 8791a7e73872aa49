import numpy as np
import pytest
from PIL import Image

from acquisition.simulator import Look
from models.training import simulated
from models.training.errors import TrainingError
from models.training.folder_samples import folder_samples
from models.training.scenes import Scene
from tests.surfaces import write_masked


@pytest.fixture
def few_scenes(monkeypatch):
    monkeypatch.setattr(simulated, "VALIDATION_SCENES", 3)
    monkeypatch.setattr(simulated, "POOL_SCENES", 40)


@pytest.mark.usefixtures("few_scenes")
def test_simulated_samples_are_seeded_and_never_use_held_out_looks(monkeypatch):
    looks, random = [], Look.random
    monkeypatch.setattr(Look, "random", lambda *given: looks.append(random(*given)) or looks[-1])

    def drawn(seed):
        samples, rng = simulated.simulated_samples("segmenter", seed), np.random.default_rng(seed)
        return np.array([samples.draw(rng) for _ in range(40)])

    assert np.array_equal(drawn(1), drawn(1))
    assert not np.array_equal(drawn(1), drawn(2))
    assert looks
    assert "twin" not in {look.highlight for look in looks}


def test_turning_a_scene_swaps_warp_and_weft():
    mask = np.zeros((170, 170), np.uint8)
    mask[:, 76:94] = 1
    rng, seen = np.random.default_rng(0), set()
    for _ in range(30):
        scene = simulated.turned(Scene("missing_warp", mask * 255, mask), rng)
        crop, index = simulated.window(scene, "classifier", rng)
        assert crop.max() == 255
        seen.add((simulated.CLASSES[index], "down" if (crop == crop[0]).all() else "across"))
    assert seen == {("missing_warp", "down"), ("missing_weft", "across")}


def test_masks_stay_on_their_defects_through_augmentation(tmp_path):
    samples = folder_samples(write_masked(tmp_path, 6, size=(300, 280)), "segmenter", None, 0)
    rng = np.random.default_rng(0)
    assert (samples.input_px, samples.pitch_px, samples.scale) == (256, None, 1)
    for crop, mask in (samples.draw(rng) for _ in range(30)):
        if mask.sum() > 100:
            assert np.median(crop[mask > 0]) > 1.3 * np.median(crop[mask == 0])


@pytest.mark.parametrize(("pitch_px", "expected"), [(None, (128, None, 0.5)), (32, (64, 8, 1))])
def test_class_folders_set_the_scale_and_hold_validation_pictures_back(tmp_path, pitch_px, expected):
    for name in ("good", "dent"):
        (tmp_path / name).mkdir()
        for number in range(3):
            Image.new("L", (256, 256), 50 * number).save(tmp_path / name / f"{number}.png")
    samples = folder_samples(tmp_path, "classifier", pitch_px, 0)
    assert (samples.input_px, samples.pitch_px, samples.scale) == expected
    assert sorted(int(label) for _, label in samples.validation) == [0, 1]


@pytest.mark.parametrize(("count", "clean_every", "message"), [(4, 1, "nothing to tell"), (2, 2, "too few")])
def test_data_that_can_teach_nothing_is_refused(tmp_path, count, clean_every, message):
    with pytest.raises(TrainingError, match=message):
        folder_samples(write_masked(tmp_path, count, clean_every=clean_every), "segmenter", None, 0)
