import multiprocessing
from types import SimpleNamespace

import onnx
import pytest

from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, BundleError
from models.cascade import Cascade
from models.recipe import Recipe
from models.runtime import InferenceError
from service.line import apart
from service.live import LineUnavailable, RecipeRefused
from service.recipes import probes, trial
from service.status import Status
from tests.bundle_zips import HANG, NAN, NAN_ON_BLACK, bundle_of, classifier


def line(state="inspecting"):
    return SimpleNamespace(status=lambda: Status(state=state))


@pytest.mark.parametrize("path", [SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER])
def test_the_shipped_bundles_pass(path):
    assert probes.try_bundle(path, "cpu") is None


@pytest.mark.parametrize("mesh", [{"count": 10}, {"warp_count": 24, "weft_count": 6, "wire_mm": 0.3}])
def test_the_trial_frame_sends_the_nets_to_work(mesh):
    recipe = Recipe(mesh={"wire_mm": 0.5} | mesh)
    cascade = Cascade(recipe, "cpu")
    assert cascade.inspect(probes._frame(recipe)).net_runs >= 2
    cascade.close()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (classifier(NAN), "not a number"),
        (classifier(NAN_ON_BLACK), "not a number"),
        (classifier(last="Identity"), "probabilities of 0 to 1"),
    ],
    ids=["nan", "nan-on-black", "logits"],
)
def test_a_net_with_unsound_answers_fails(tmp_path, model, message):
    with pytest.raises((BundleError, InferenceError), match=message):
        probes.try_bundle(bundle_of(tmp_path, model).path, "cpu")


@pytest.mark.parametrize("place", ["initializer", "subgraph", "fp16"])
def test_a_graph_that_names_a_file_is_never_run(tmp_path, place):
    (tmp_path / "weights.bin").write_bytes(bytes(12))
    model = classifier(HANG)
    graph = next(n for n in model.graph.node if n.op_type == "Loop").attribute[0].g
    tensor = (graph if place == "subgraph" else model.graph).initializer.add(
        name="far", data_type=1, dims=[3]
    )
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="../weights.bin")
    models = (classifier(), model) if place == "fp16" else (model, classifier())
    with pytest.raises(BundleError, match="refers to other files"):
        probes.try_bundle(bundle_of(tmp_path / "net", *models).path, "cpu")


@pytest.mark.parametrize(
    ("limit", "value", "state", "error", "message"),
    [
        ("LIMIT_S", 3, "inspecting", RecipeRefused, "no answer within 3 s"),
        ("MEMORY_SHARE", 1e-6, "inspecting", RecipeRefused, "the free memory"),
        ("LIMIT_S", 100, "stopping", LineUnavailable, "stopping"),
    ],
)
def test_a_trial_that_does_not_end_is_ended(tmp_path, monkeypatch, limit, value, state, error, message):
    monkeypatch.setattr(trial if hasattr(trial, limit) else apart, limit, value)
    with pytest.raises(error, match=message):
        trial.Trials("cpu").run(bundle_of(tmp_path, classifier(HANG)).path, line(state))
    assert "trial" not in [process.name for process in multiprocessing.active_children()]
