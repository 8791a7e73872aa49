import pytest
import torch


@pytest.fixture(autouse=True)
def one_torch_thread(monkeypatch):
    """On a busy machine torch's threads spin while they wait for each other, and training crawls."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
