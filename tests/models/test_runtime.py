import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from models.bundle import BundleError, Manifest, save_bundle
from models.runtime import QUEUE_JOBS, InferenceError, Runtime
from models.sessions import CpuSession
from tests.toy_nets import CLASSES, SCRATCH, SIDE, STAIN, toy_bundle

LEVELS = np.array([0, STAIN, SCRATCH], np.uint8)


def crops_of(classes):
    return np.broadcast_to(LEVELS[classes, None, None], (len(classes), SIDE, SIDE))


@pytest.fixture
def classifier(tmp_path):
    return toy_bundle(tmp_path / "classifier", "classifier")


@pytest.fixture
def runtime(classifier):
    with closing(Runtime([classifier], "cpu")) as runtime:
        yield runtime


def test_every_caller_gets_its_own_rows(tmp_path, classifier):
    bundles = [classifier, toy_bundle(tmp_path / "segmenter")]

    def ask(seed):
        classes = np.random.default_rng(seed).integers(3, size=1 + seed)
        answer = runtime.submit(bundles[seed % 2], crops_of(classes)).result()
        return answer.argmax(axis=1).reshape(len(classes), -1)[:, 0].tolist() == classes.tolist()

    with closing(Runtime(bundles, "cpu")) as runtime, ThreadPoolExecutor(8) as callers:
        assert all(callers.map(ask, range(60)))


def test_waiting_jobs_share_a_batch_and_a_full_queue_holds_the_caller(runtime, classifier, monkeypatch):
    busy, go, sizes, run = threading.Event(), threading.Event(), [], CpuSession.run

    def slow(session, crops):
        sizes.append(len(crops))
        busy.set()
        go.wait()
        return run(session, crops)

    monkeypatch.setattr(CpuSession, "run", slow)
    runtime.submit(classifier, crops_of([0]))
    busy.wait()
    queued = [runtime.submit(classifier, crops_of([1])) for _ in range(QUEUE_JOBS)]
    queued.pop().cancel()
    with ThreadPoolExecutor(1) as caller:
        one_more = caller.submit(runtime.submit, classifier, crops_of([2]))
        try:
            with pytest.raises(TimeoutError):
                one_more.result(0.1)
        finally:
            go.set()
        assert one_more.result().result().argmax() == 2
    assert {int(answer.result().argmax()) for answer in queued} == {1}
    assert sizes[1] >= QUEUE_JOBS - 1


def test_a_bad_run_fails_its_job_and_not_the_runtime(runtime, classifier, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CpuSession, "run", lambda *_: np.full((1, 3), np.nan))
        with pytest.raises(InferenceError, match="not a number"):
            runtime.submit(classifier, crops_of([1])).result()
    assert runtime.submit(classifier, crops_of([1])).result().argmax() == 1


def test_closing_answers_what_is_queued_and_refuses_more(runtime, classifier):
    answers = [runtime.submit(classifier, crops_of([2])) for _ in range(5)]
    runtime.close()
    assert all(answer.done() for answer in answers)
    with pytest.raises(InferenceError, match="closed"):
        runtime.submit(classifier, crops_of([2]))


@pytest.mark.parametrize("crops", [[], np.zeros((1, SIDE, SIDE)), np.zeros((1, 16, 64), np.uint8)])
def test_wrong_crops_are_refused(runtime, classifier, crops):
    with pytest.raises(ValueError, match="expected uint8 crops of 32×32"):
        runtime.submit(classifier, crops)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"gain": 0}, InferenceError, "two different inputs gave the same output"),
        ({"gain": np.nan}, InferenceError, "not a number"),
        ({"classes": CLASSES[:2]}, BundleError, "the manifest implies"),
        ({"input_px": 64}, BundleError, "cannot run this graph"),
    ],
)
def test_a_net_that_cannot_be_trusted_never_gets_ready(tmp_path, fields, error, message):
    with pytest.raises(error, match=message):
        Runtime([toy_bundle(tmp_path, **fields)], "cpu")


def test_a_graph_that_is_not_onnx_is_named(tmp_path):
    manifest = Manifest(arch="toy", task="classifier", classes=CLASSES, input_px=SIDE, pitch_px=None)
    with pytest.raises(BundleError, match="cannot run this graph"):
        Runtime([save_bundle(tmp_path, manifest, b"text", b"text")], "cpu")
