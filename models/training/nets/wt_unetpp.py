"""A slim WT-U-Net++, after He and Zhu, 2023 (doi 10.11772/j.issn.1001-9081.2022091452).

docs/models.md lists what is inferred and what is slimmer than the paper.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.training.nets.layers import ChannelAttention, concatenate, conv
from models.training.nets.unetpp import UNetPlusPlus

MESH_WIDTHS = (16, 32, 48, 64)  # runs on up to ten tiles inside a frame's time
SURFACE_WIDTHS = (32, 48, 64, 96)
BAND_WIDTH = 16
STRIDE = 4


class Haar(nn.Module):
    """One level, as four half-size channels in PyWavelets' order and signs: cA, cH, cV, cD."""

    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        signs = [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]
        self.register_buffer("filters", torch.tensor(signs).reshape(4, 1, 2, 2) / 2)

    def forward(self, image: Tensor) -> Tensor:
        return functional.conv2d(image, self.filters, stride=2)


class MixConvInception(nn.Module):
    """MCI: branches that see 1×1, 3×3 and 5×5 pixels, through kernels no larger than 3×3."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.point = conv(width, BAND_WIDTH, 1)
        self.near = conv(width, BAND_WIDTH, 3)
        self.far = conv(BAND_WIDTH, BAND_WIDTH, 3)

    def forward(self, features: Tensor) -> Tensor:
        near = self.near(features)
        return concatenate(self.point(features), near, self.far(near))


class WaveletStem(nn.Module):
    """The bands' features and the image itself, joined at a quarter of the size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bands = nn.Sequential(
            Haar(), conv(4, BAND_WIDTH, 3), conv(BAND_WIDTH, width, 3, stride=2), MixConvInception(width)
        )
        self.image = nn.Conv2d(1, STRIDE**2, STRIDE, stride=STRIDE)  # as many values out as pixels in
        self.join = nn.Sequential(conv(3 * BAND_WIDTH + STRIDE**2, width, 1), conv(width, width, 3))

    def forward(self, image: Tensor) -> Tensor:
        joined: Tensor = self.join(concatenate(self.bands(image), self.image(image)))
        return joined


def max_pool_attention(channels: int) -> nn.Module:
    return ChannelAttention(channels, max(channels // 4, 8), nn.AdaptiveMaxPool2d(1))


def wt_unetpp(classes: int, lattice: bool) -> UNetPlusPlus:
    widths = MESH_WIDTHS if lattice else SURFACE_WIDTHS
    return UNetPlusPlus(classes, widths, WaveletStem(widths[0]), STRIDE, max_pool_attention)
