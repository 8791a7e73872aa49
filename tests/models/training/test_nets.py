import numpy as np
import pytest
import pywt
import torch
from torch import nn

from models.training.archs import ARCHS
from models.training.loop import loss_of
from models.training.nets.efficientnetv2_mesh import SpaDown, SplitShuffle
from models.training.nets.layers import normalise
from models.training.nets.wt_unetpp import Haar, wt_unetpp


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", ARCHS)
def test_every_weight_of_every_arch_learns(name):
    arch = ARCHS[name]
    net = arch.build(3, True)
    target = torch.randint(3, (4,) if arch.task == "classifier" else (4, 64, 64))
    outputs = net(torch.randn(4, 1, 64, 64))
    assert {logits.shape for logits in outputs} == {(4, 3, *target.shape[1:])}
    sum(loss_of(logits, target) for logits in outputs).backward()
    assert [name for name, weight in net.named_parameters() if not weight.grad.any()] == []


def test_haar_is_pywavelets():
    image = torch.randn(1, 1, 12, 20)
    approximation, details = pywt.dwt2(image[0, 0].numpy(), "haar")
    np.testing.assert_allclose(Haar()(image)[0], [approximation, *details], atol=1e-5)


def test_half_of_the_channels_bypass_a_block_and_are_shuffled_in():
    block = nn.Threshold(99, -1)  # marks what went through it
    channels = torch.arange(6.0).reshape(1, 6, 1, 1)
    assert SplitShuffle(block)(channels).flatten().tolist() == [0, -1, 1, -1, 2, -1]


def test_spa_down_halves_the_size_and_widens():
    assert SpaDown(8, 24)(torch.randn(2, 8, 16, 16)).shape == (2, 24, 8, 8)


@pytest.mark.parametrize("kept", range(3))
def test_pruning_keeps_the_chosen_output_exactly(kept):
    net, image = wt_unetpp(2, lattice=True).eval(), torch.randn(1, 1, 64, 96)
    expected = net(image)[kept]
    net.keep_output(kept)
    (logits,) = net(image)
    assert torch.equal(logits, expected)
    assert len(net.encoders) == kept + 2


def test_normalising_removes_brightness_and_survives_a_blank_window():
    pixels = torch.randint(100, (1, 1, 8, 8), dtype=torch.uint8)
    torch.testing.assert_close(normalise(pixels), normalise(pixels + 120))
    assert not normalise(torch.zeros_like(pixels)).any()
