import numpy as np
import pytest
from PIL import Image

from models.training.errors import TrainingError
from models.training.evaluate import evaluate
from tests.toy_nets import SCRATCH, STAIN, toy_bundle


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def columns(start, stop):
    pixels = np.zeros((10, 100), np.uint8)
    pixels[:, start:stop] = 255
    return pixels


def test_mask_scores_by_hand(tmp_path):
    true_and_seen = [
        ((0, 40), (0, 40)),
        ((0, 20), (10, 30)),
        ((0, 10), (0, 0)),
        ((0, 0), (0, 10)),
        ((0, 0), (0, 0)),
    ]
    for number, (true, seen) in enumerate(true_and_seen):
        save(tmp_path / "masks" / f"{number}.png", columns(*true))
        save(tmp_path / "images" / f"{number}.png", columns(*seen))
    expected = {
        "images": 5,
        "defective_images": 3,
        "mean_iou": (1 + 1 / 3 + 0) / 3,
        "iou": 50 / 90,
        "dice": 100 / 140,
        "precision": 50 / 70,
        "recall": 50 / 70,
        "defective_flagged": 2 / 3,
        "clean_flagged": 1 / 2,
    }
    scores = evaluate(toy_bundle(tmp_path / "toy"), tmp_path)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_class_scores_by_hand_with_folders_matched_by_name(tmp_path):
    bundle, data = toy_bundle(tmp_path / "toy", "classifier"), tmp_path / "data"
    for number, (name, level) in enumerate(
        [("ok", 0), ("scratch", SCRATCH), ("scratch", 0), ("stain", STAIN)]
    ):
        save(data / name / f"{number}.png", np.full((50, 70), level, np.uint8))
    scores = evaluate(bundle, data)
    assert scores["confusion"] == [[1, 0, 0], [0, 1, 0], [1, 0, 1]]
    measured = [scores[name] for name in ("accuracy", "precision", "recall", "specificity")]
    assert measured == pytest.approx([3 / 4, 2.5 / 3, 2.5 / 3, (2 / 3 + 2) / 3])

    save(data / "dent" / "0.png", columns(0, 0))
    with pytest.raises(TrainingError, match="knows no class 'dent'"):
        evaluate(bundle, data)


def test_a_mesh_net_needs_a_pitch(tmp_path):
    bundle = toy_bundle(tmp_path / "toy", "classifier", pitch_px=8)
    save(tmp_path / "data" / "normal" / "blank.png", columns(0, 0))
    with pytest.raises(TrainingError, match=r"blank\.png: .* give --pitch-px"):
        evaluate(bundle, tmp_path / "data")
    assert evaluate(bundle, tmp_path / "data", pitch_px=10)["accuracy"] == 1
