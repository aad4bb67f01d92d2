"""Holds each network against its PyTorch twin, with the same weights: outputs and gradients must agree to 1e-3.

    python scripts/peers/twins.py

The twins compute in double precision. Now and then single precision rounds a ReLU's input across zero, or swaps two
neighbours, and the gradient jumps; PyTorch's own does too, as the last column shows. A wrong formula would show in
every case. So the median of five cases is judged, and the worst stands beside it.
"""

import json
import subprocess
import sys
import tempfile
from copy import deepcopy
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch_nets import CRYSTAL_MAP, NETS

LIMIT = 1e-3


def in_torch_order(ours: Tensor, module: nn.Module, theirs: Tensor) -> Tensor:
    """Our filters are (kernel row, kernel column, input, output)."""
    if ours.dim() == 1:
        return ours
    if isinstance(module, nn.ConvTranspose2d):
        return ours.permute(2, 3, 0, 1).flip(2, 3)
    if ours.shape[3] == 2 * theirs.shape[0]:  # an EdgeConv's two halves
        return torch.cat(ours[0, 0].T.chunk(2), 1)
    return ours.permute(3, 2, 0, 1).reshape(theirs.shape)


def difference(ours: Tensor, theirs: Tensor) -> float:
    return float((ours.flatten() - theirs.flatten()).norm() / theirs.norm())


def run(net: nn.Module, x: Tensor) -> list[Tensor]:
    """The output in inference, that in training, and the gradients of half its squared distance from 1."""
    with torch.no_grad():
        inference = net.eval()(x)
    training = net.train()(x)
    ((training - 1).square().sum() / 2).backward()
    return [inference, training.detach(), torch.cat([tensor.grad.flatten() for tensor in net.parameters()])]


def compare(name: str, path: Path) -> list[float]:
    build, shape = NETS[name]
    net = build()
    with safe_open(path, "pt") as file:
        case = json.loads(file.metadata()["caloscope"])
        ours = [(file.get_tensor(tensor), file.get_tensor(f"gradient.{tensor}")) for tensor in case["tensors"]]
    parameters = [(module, tensor) for module in net.modules() for tensor in module.parameters(recurse=False)]
    for (module, tensor), (weights, _) in zip(parameters, ours, strict=True):
        tensor.data.copy_(in_torch_order(weights, module, tensor))
    for module in net.modules():
        if isinstance(module, nn.Dropout | nn.Dropout2d):
            module.p = 0.0

    points = torch.tensor(case["points"])
    x = (points if len(shape) == 2 else points[:, 3]).view(-1, *shape)
    if shape == CRYSTAL_MAP:
        x = x / 100  # ours scale their input themselves
    exact, single = run(deepcopy(net).double(), x.double()), run(net, x)
    gradients = [in_torch_order(g, *parameter).flatten() for parameter, (_, g) in zip(parameters, ours, strict=True)]
    found = [torch.tensor(case["inference"]), torch.tensor(case["training"]), torch.cat(gradients)]
    return [*map(difference, found, exact), difference(single[2], exact[2])]


def main() -> int:
    cases: dict[str, list[list[float]]] = {name: [] for name in NETS}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1, 6):
            subprocess.run(["cargo", "run", "--quiet", "--example", "twins", folder, str(seed)], check=True)
            for name, differences in cases.items():
                differences.append(compare(name, Path(folder) / name))
    print("| Model | Output in inference | Output in training | Gradients | PyTorch's own gradients in f32 |")
    print("|---|--:|--:|--:|--:|")
    medians = {name: torch.tensor(differences).median(0).values for name, differences in cases.items()}
    for name, differences in cases.items():
        figures = zip(medians[name], torch.tensor(differences).max(0).values, strict=True)
        print(f"| `{name}` | " + " | ".join(f"{median:.0e} ({worst:.0e})" for median, worst in figures) + " |")
    return int(not all((median[:3] <= LIMIT).all() for median in medians.values()))


if __name__ == "__main__":
    sys.exit(main())
