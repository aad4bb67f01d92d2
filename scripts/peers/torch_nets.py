"""The published networks and `heatmap-image` in PyTorch: the twins of ours, and the baseline for speed.

Graph networks take (batch, hits, 4), with no mask for padding.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LAYERS, SIDE, CRYSTALS = 40, 18, 29


def conv_bn(c_in: int, c_out: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(c_in, c_out, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(c_out))


def dense_bn(c_in: int, c_out: int, act: nn.Module, bias: bool = True) -> nn.Sequential:
    return nn.Sequential(nn.Linear(c_in, c_out, bias), nn.BatchNorm1d(c_out), act)


class Bottleneck(nn.Module):
    def __init__(self, c_in: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_bn(c_in, width, 1), nn.Dropout2d(0.2), nn.ReLU(),
            conv_bn(width, width, 3, stride), nn.Dropout2d(0.2), nn.ReLU(),
            conv_bn(width, 4 * width, 1),
        )  # fmt: skip
        self.shortcut = nn.Identity() if c_in == 4 * width else conv_bn(c_in, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.shortcut(x))


def resnet() -> nn.Module:
    layers = [nn.AvgPool2d(2), conv_bn(LAYERS, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    c_in = 64
    for width in (64, 128, 256, 512):
        layers += [Bottleneck(c_in, width, 1 if width == 64 else 2), Bottleneck(4 * width, width, 1)]
        c_in = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(c_in, 2))


def lenet() -> nn.Module:
    def conv(c_in: int, c_out: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(c_in, c_out, 3), nn.BatchNorm2d(c_out), nn.ReLU())

    return nn.Sequential(
        conv(LAYERS, 80), conv(80, 160), nn.MaxPool2d(2), conv(160, 320), conv(320, 480), nn.Flatten(),
        dense_bn(4320, 960, nn.ReLU()), dense_bn(960, 480, nn.ReLU()),
        nn.Linear(480, 120), nn.ReLU(), nn.Linear(120, 2),
    )  # fmt: skip


def alexnet() -> nn.Module:
    def conv(c_in: int, c_out: int, kernel: int, padding: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(c_in, c_out, kernel, padding=padding), nn.ReLU())

    pool = nn.MaxPool2d(3, 2)
    return nn.Sequential(
        conv(LAYERS, 64, 3, 2), pool, conv(64, 192, 5, 2), pool,
        conv(192, 384, 3, 1), conv(384, 256, 3, 1), conv(256, 256, 3, 1), pool,
        nn.AdaptiveAvgPool2d(6), nn.Flatten(),
        nn.Dropout(), nn.Linear(9216, 4096), nn.ReLU(),
        nn.Dropout(), nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 2),
    )  # fmt: skip


def nearest(x: Tensor, k: int) -> Tensor:
    """(batch, hits, c) -> (batch, hits, k)"""
    with torch.no_grad():
        return (2 * x @ x.mT - x.square().sum(-1)[:, None]).topk(k).indices


def gather(x: Tensor, lists: Tensor) -> Tensor:
    """(batch, hits, c) -> (batch, hits, k, c)"""
    batch, hits, c = x.shape
    rows = (lists + hits * torch.arange(batch)[:, None, None]).flatten()
    return x.reshape(-1, c).index_select(0, rows).view(batch, hits, -1, c)


def edges(x: Tensor, k: int) -> Tensor:
    """(batch, hits, c) -> (batch, hits, k, 2c): neighbour minus centre, then centre."""
    neighbours = gather(x, nearest(x, k))
    centre = x[:, :, None].expand_as(neighbours)
    return torch.cat([neighbours - centre, centre], -1)


class EdgeConv(nn.Module):
    def __init__(self, c_in: int, c_out: int, k: int) -> None:
        super().__init__()
        self.k, self.mlp = k, dense_bn(2 * c_in, c_out, nn.LeakyReLU(0.2), bias=False)

    def forward(self, x: Tensor) -> Tensor:
        e = edges(x, self.k)
        return self.mlp(e.flatten(0, 2)).view(*e.shape[:3], -1).max(2).values


def edge_stack(k: int) -> list[nn.Module]:
    return [EdgeConv(a, b, k) for a, b in ((4, 64), (64, 64), (64, 128), (128, 256))]


class Dgcnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        act = nn.LeakyReLU(0.2)
        self.convs, self.embed = nn.ModuleList(edge_stack(20)), dense_bn(512, 1024, act, bias=False)
        self.head = nn.Sequential(
            dense_bn(2048, 512, act, bias=False), nn.Dropout(), dense_bn(512, 256, act), nn.Dropout(), nn.Linear(256, 2)
        )

    def forward(self, x: Tensor) -> Tensor:
        joined = torch.cat([x := conv(x) for conv in self.convs], -1)
        x = self.embed(joined.flatten(0, 1)).view(*joined.shape[:2], -1)
        return self.head(torch.cat([x.max(1).values, x.mean(1)], -1))


class DgRes(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convs, self.to_layers = nn.Sequential(*edge_stack(10)), nn.Linear(512, LAYERS, bias=False)
        self.resnet = resnet()

    def forward(self, x: Tensor) -> Tensor:
        planes = self.to_layers(edges(self.convs(x), 10)).permute(0, 3, 1, 2)
        return self.resnet(F.adaptive_max_pool2d(planes, SIDE))


class GravNetBlock(nn.Module):
    def __init__(self, c_in: int) -> None:
        super().__init__()
        self.before = nn.Sequential(nn.Linear(2 * c_in, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.coordinates, self.features = nn.Linear(64, 4, bias=False), nn.Linear(64, 64)
        self.after = nn.Sequential(nn.Linear(3 * 64, 64), nn.ReLU(), nn.BatchNorm1d(64))

    def forward(self, x: Tensor) -> Tensor:
        y = self.before(torch.cat([x, x.mean(1, keepdim=True).expand_as(x)], -1))
        s = self.coordinates(y)
        lists = nearest(s, 10)
        weights = (-10 * (gather(s, lists) - s[:, :, None]).square().sum(-1, keepdim=True)).exp()
        pulled = weights * gather(self.features(y), lists)
        return self.after(torch.cat([y, pulled.mean(2), pulled.max(2).values], -1).flatten(0, 1)).view_as(y)


class GravNet(nn.Module):
    """The paper gives its size, not its layers; these are ours."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.blocks = nn.BatchNorm1d(4), nn.ModuleList(GravNetBlock(c) for c in (4, 64, 64, 64))
        self.embed = nn.Sequential(nn.Linear(4 * 64, 48), nn.ReLU())
        self.head = nn.Sequential(
            nn.Linear(48 * 256, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(),
            nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 2),
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x.flatten(0, 1)).view_as(x)
        joined = torch.cat([x := block(x) for block in self.blocks], -1)
        return self.head(self.embed(joined).mT.flatten(1))


def autoencoder(deep: bool) -> nn.Module:
    """The paper gives depths, dropout and upsampling; filter counts and kernel sizes are ours."""
    encoder = [(48, 5), (32, 5), (24, 3), (16, 3)] + [(12, 3)] * deep
    layers: list[nn.Module] = []
    c_in = 1
    for c_out, kernel in encoder:
        layers += [nn.Conv2d(c_in, c_out, kernel, padding=kernel // 2), nn.ReLU()]
        c_in = c_out
    for left, (c_out, kernel) in reversed(list(enumerate(encoder))):
        layers += [nn.ConvTranspose2d(c_in, c_out, kernel, padding=kernel // 2), nn.ReLU()]
        layers += [nn.Dropout(0.2)] * deep + [nn.Upsample(scale_factor=2)] * (left < 2)
        c_in = c_out
    return nn.Sequential(*layers, nn.ConvTranspose2d(c_in, 1, 3, padding=1))


class Heatmap(nn.Module):
    """Gives each crystal's slots, with axes (batch, row, column, output)."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.start = nn.Sequential(conv_bn(7, width, 3), nn.ReLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_bn(width, width, 3), nn.ReLU(), conv_bn(width, width, 3)) for _ in range(4)
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(width, 2 * width, 1), nn.ReLU(), nn.Conv2d(2 * width, 32, 1))
        along = (2 * torch.arange(CRYSTALS) + 1) / CRYSTALS - 1
        self.register_buffer(
            "fixed", torch.stack([torch.ones(CRYSTALS, CRYSTALS), *torch.meshgrid(along, along, indexing="ij")])
        )

    def forward(self, x: Tensor) -> Tensor:
        logarithm = crowding = torch.log(1 + 100 * x) / 2
        for size, padding in [((1, 25), (0, 12)), ((25, 1), (12, 0))]:
            crowding = F.avg_pool2d(crowding, size, 1, padding, count_include_pad=False)
        x = torch.cat([x / 2, x.sqrt(), logarithm, 3 * crowding.sqrt(), self.fixed.expand(x.shape[0], -1, -1, -1)], 1)
        x = self.start(x.contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            x = x + block(x)
        return self.head(x).permute(0, 2, 3, 1)


IMAGE, CRYSTAL_MAP = (LAYERS, SIDE, SIDE), (1, CRYSTALS, CRYSTALS)
# name: (network, shape of one event)
NETS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "lenet": (lenet, IMAGE),
    "alexnet": (alexnet, IMAGE),
    "resnet": (resnet, IMAGE),
    "dgcnn": (Dgcnn, (128, 4)),
    "gravnet": (GravNet, (256, 4)),
    "dgres": (DgRes, (256, 4)),
    "autoencoder-1": (lambda: autoencoder(False), CRYSTAL_MAP),
    "autoencoder-2": (lambda: autoencoder(True), CRYSTAL_MAP),
    "heatmap-image": (Heatmap, CRYSTAL_MAP),
}
