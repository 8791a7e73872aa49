from contextlib import closing

import pytest

from models import providers
from models.bundle import SHIPPED_SEGMENTER, load_bundle
from models.gauge import survey
from models.runtime import Runtime
from models.sessions import BoundSession
from service.net_benchmark import parity
from tests.scenes import simulated


@pytest.mark.parametrize("stale", [False, True])
def test_parity_accepts_the_gpus_graph_and_notices_a_stale_answer(monkeypatch, stale):
    """The FP16 graph and its bound buffers run on the CPU here."""
    bundle, scene = load_bundle(SHIPPED_SEGMENTER), simulated(3, "hole", size=(512, 400), plain=True)
    frame = survey(scene.pixels, scene.recipe.mesh, scene.recipe.limits, scene.recipe.mm_per_px)
    card = BoundSession(bundle, "cpu")
    monkeypatch.setattr(providers, "BoundSession", lambda *_: card)
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    with closing(Runtime([bundle], "cuda")) as runtime:
        if stale:
            run = card.run
            card.run = lambda crops: run(crops[[0] * len(crops)])
        found = parity(runtime, [bundle], [frame])
    assert found["holds"] == (found["disagreement"] < 0.02) == (not stale)
