import pytest

from models.recipe import Recipe
from service.recipes import changeover, probes
from service.recipes.trial import Trials
from tests.service.recipes.plant import Plant, text


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Its trials run in this process."""

    def run(_, subject, line):
        if not isinstance(subject, Recipe):
            probes.try_bundle(subject, "cpu")

    monkeypatch.setattr(Trials, "run", run)
    monkeypatch.setattr(changeover, "POLL_S", 0.01)
    monkeypatch.setattr(changeover, "FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr(changeover, "LONGEST_PAUSE_S", 0.05)
    monkeypatch.setattr("service.store.sqlite.BUSY_TIMEOUT_S", 0.3)
    plant = Plant(tmp_path)
    plant.edit(text("file"))
    with plant.running:
        plant.start()
        yield plant
