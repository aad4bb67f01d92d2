"""Holds each network against its PyTorch twin, with the same weights: outputs and gradients must agree to 1e-3.

    python scripts/peers/twins.py

The twins compute in double precision, so that the differences are ours alone.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch_nets import NETS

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


def compare(name: str, path: Path) -> list[float]:
    build, shape, _ = NETS[name]
    net = build().double()
    with safe_open(path, "pt") as file:
        case = json.loads(file.metadata()["caloscope"])
        ours = [(file.get_tensor(tensor), file.get_tensor(f"gradient.{tensor}")) for tensor in case["tensors"]]
    parameters = [(module, tensor) for module in net.modules() for tensor in module.parameters(recurse=False)]
    for (module, tensor), (weights, _) in zip(parameters, ours, strict=True):
        tensor.data.copy_(in_torch_order(weights, module, tensor))
    for module in net.modules():
        if isinstance(module, nn.Dropout | nn.Dropout2d):
            module.p = 0.0

    points = torch.tensor(case["points"]).double()
    x = (points if len(shape) == 2 else points[:, 3]).view(-1, *shape)
    if name.startswith("autoencoder"):
        x = x / 100  # ours scale their input themselves
    with torch.no_grad():
        inference = net.eval()(x)
    training = net.train()(x)
    training.backward(torch.tensor(case["output_gradient"]).double().view_as(training))
    gradients = [in_torch_order(g, *parameter).flatten() for parameter, (_, g) in zip(parameters, ours, strict=True)]
    return [
        difference(torch.tensor(case["inference"]), inference),
        difference(torch.tensor(case["training"]), training.detach()),
        difference(torch.cat(gradients), torch.cat([tensor.grad.flatten() for _, tensor in parameters])),
    ]


def main() -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cargo", "run", "--quiet", "-p", "caloscope", "--example", "twins", folder], check=True)
        print("| Model | Output in inference | Output in training | Gradients |\n|---|--:|--:|--:|")
        for name in NETS:
            differences = compare(name, Path(folder) / name)
            print(f"| `{name}` | " + " | ".join(f"{value:.0e}" for value in differences) + " |", flush=True)
            worst = max(worst, *(value if value <= LIMIT else float("inf") for value in differences))
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
