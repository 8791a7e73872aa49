import numpy as np
import onnx
import pytest
import torch

from models.bundle import Manifest
from models.training import export as exporting
from models.training.errors import TrainingError
from models.training.folder_samples import folder_samples
from models.training.loop import Budget, fit, validate
from models.training.nets.layers import Net
from models.training.train import train
from tests.surfaces import write_masked


class OneLayer(Net):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Conv2d(1, 2, 3, padding=1)

    def forward(self, image):
        return [self.layer(image)]


class Drifting(OneLayer):
    def forward(self, image):
        return [self.layer(-image if torch.compiler.is_exporting() else image)]


@pytest.fixture
def samples(tmp_path):
    return folder_samples(write_masked(tmp_path, 8), "segmenter", None, 0)


def test_a_seeded_run_of_fixed_steps_repeats_exactly(samples):
    nets = [OneLayer() for _ in range(3)]
    assert [
        fit(net, samples, 0.01, Budget(1, steps=3), seed) for net, seed in zip(nets, (5, 5, 6), strict=True)
    ] == [3] * 3
    assert [torch.equal(net.layer.weight, nets[0].layer.weight) for net in nets] == [True, True, False]


def test_a_run_in_minutes_ends_by_itself(samples):
    assert fit(OneLayer(), samples, 0.01, Budget(0.002), 0) >= 1
    assert [Budget(2).spent(7, elapsed_s) for elapsed_s in (0, 30, 500)] == [0, 0.25, 1]


def test_divergence_is_an_error(samples):
    with pytest.raises(TrainingError, match="diverged"):
        fit(OneLayer(), samples, float("nan"), Budget(1, steps=50), 0)


def test_no_bundle_is_written_unless_onnx_agrees_with_torch(tmp_path):
    manifest = Manifest(arch="toy", task="segmenter", classes=("normal", "pit"), input_px=32, pitch_px=None)
    crops = np.random.default_rng(0).integers(256, size=(3, 1, 32, 32), dtype=np.uint8)
    with pytest.raises(TrainingError, match="FP32 ONNX graph differs from torch"):
        exporting.export(Drifting(), manifest, crops, tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
    bundle = exporting.export(OneLayer(), manifest, crops, tmp_path / "bundle")
    assert b".py" not in bundle.graph + bundle.graph_fp16
    onnx.checker.check_model(bundle.graph_fp16)


@pytest.mark.parametrize(
    ("arch", "out", "message"),
    [
        ("resnet", "new", "choose one of efficientnetv2-mesh, wt-unetpp"),
        ("wt-unetpp", ".", "holds other files"),
        ("wt-unetpp", "notes.txt/new", "not a writable folder"),
    ],
)
def test_slips_are_caught_before_training(tmp_path, arch, out, message):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TrainingError, match=message):
        train(arch, "simulator", tmp_path / out, Budget(60))


def test_another_programs_manifest_is_not_taken_for_a_bundle(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my data set"}')
    with pytest.raises(TrainingError, match="not a bundle"):
        train("wt-unetpp", "simulator", tmp_path, Budget(1, steps=1), 0, None)
    assert (tmp_path / "manifest.json").read_text() == '{"name": "my data set"}'


def test_validation_with_nothing_to_find_gives_no_score():
    class AllNormal(torch.nn.Module):
        def forward(self, pixels):
            return [torch.cat([pixels * 0 + 9, pixels * 0], dim=1)]

    blank = np.zeros((32, 32), np.uint8)
    assert validate(AllNormal(), [(blank, blank)]) == [None]
