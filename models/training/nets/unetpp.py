"""UNet++ (Zhou et al., 2018): nested decoders with dense skips, and an output at every depth."""

import itertools
from collections.abc import Callable, Sequence

from torch import Tensor, nn

from models.training.nets.layers import Net, concatenate, conv


class Node(nn.Module):
    """Raises the features from the row below by deconvolution, and fuses them with all earlier in its row."""

    def __init__(self, width: int, below: int, earlier: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(below, width, 2, stride=2)
        self.fuse = nn.Sequential(conv(width * (earlier + 1), width, 1), conv(width, width, 3))

    def forward(self, earlier: list[Tensor], below: Tensor) -> Tensor:
        fused: Tensor = self.fuse(concatenate(*earlier, self.up(below)))
        return fused


class UNetPlusPlus(Net):
    """`stem` gives the top row, `widths[0]` channels at 1/`stride` size; `attention` ends each encoder."""

    def __init__(
        self,
        classes: int,
        widths: Sequence[int],
        stem: nn.Module,
        stride: int,
        attention: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        self.encoders = nn.ModuleList([nn.Sequential(stem, attention(widths[0]))])
        self.encoders.extend(
            nn.Sequential(nn.MaxPool2d(2), conv(above, width, 3), conv(width, width, 3), attention(width))
            for above, width in itertools.pairwise(widths)
        )
        depths = range(1, len(widths))
        self.nodes = nn.ModuleDict(
            {
                f"{row}_{depth}": Node(widths[row], widths[row + 1], depth - row)
                for depth in depths
                for row in range(depth)
            }
        )
        self.heads = nn.ModuleDict(
            {
                str(depth): nn.Sequential(
                    nn.Conv2d(widths[0], classes * stride**2, 1), nn.PixelShuffle(stride)
                )
                for depth in depths
            }
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        rows: list[list[Tensor]] = []
        for depth, encoder in enumerate(self.encoders):
            rows.append([encoder(rows[-1][0] if rows else image)])
            for row in reversed(range(depth)):
                rows[row].append(self.nodes[f"{row}_{depth}"](rows[row], rows[row + 1][-1]))
        return [head(rows[0][int(depth)]) for depth, head in self.heads.items()]

    def keep_output(self, index: int) -> None:
        depth = list(self.heads)[index]
        self.heads = nn.ModuleDict({depth: self.heads[depth]})
        del self.encoders[int(depth) + 1 :]
