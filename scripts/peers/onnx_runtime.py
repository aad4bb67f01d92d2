"""Inference beside ONNX Runtime, which counts with the fastest of four ways.

It runs our own export and PyTorch's export of the twin, each at a small batch and at ours.
"""

import os
import statistics
import tempfile
from itertools import cycle
from pathlib import Path

import onnxruntime
import torch
from timing import CRYSTALS, INFERENCE_BATCH, Caloscope, Rate, inputs, race, rate_of
from torch import Tensor
from torch_nets import CRYSTAL_MAP, IMAGE, NETS

BATCHES = [8, INFERENCE_BATCH]


def rates_of(path: Path, events: Tensor) -> dict[int, Rate]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name

    def at(batch: int) -> Rate:
        starts = range(0, 2 * INFERENCE_BATCH, batch)
        batches = cycle([events[torch.arange(start, start + batch) % len(events)].numpy() for start in starts])
        return rate_of(lambda: session.run(None, {name: next(batches)}), batch)

    return {batch: at(batch) for batch in BATCHES}


def our_export(ours: Caloscope, name: str, folder: Path) -> dict[int, Rate]:
    is_finder = name in NETS and NETS[name][1] == CRYSTAL_MAP
    events, model, path = CRYSTALS if is_finder else ours.showers, folder / "model.safetensors", folder / "ours.onnx"
    if name != "compact":
        ours.run("train", events, "--model", name, "--epochs", 1, "--batch", 2 if is_finder else 64, "-o", model)
    ours.run("export", model if model.exists() else name, "-o", path)
    return rates_of(path, 100 * inputs(events, CRYSTAL_MAP) if is_finder else inputs(events, IMAGE))


def twin_export(ours: Caloscope, name: str, folder: Path) -> dict[int, Rate]:
    # `compact` has no twin. ONNX has no adaptive pooling to a size that does not divide the map, as two others need.
    if name in ("compact", "alexnet", "dgres"):
        return {}
    (build, shape), path = NETS[name], folder / "twin.onnx"
    events = inputs(CRYSTALS if shape == CRYSTAL_MAP else ours.showers, shape)
    torch.onnx.export(build().eval(), (events[:2],), path, dynamic_shapes=({0: "event"},), verbose=False)
    return rates_of(path, events)


def compare(ours: Caloscope, names: list[str]) -> None:
    print(f"\nONNX Runtime {onnxruntime.__version__}\n")
    print("| Model | Events/s | ONNX Runtime, our export | the twin's | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            ways = {"export": our_export(ours, name, Path(folder)), "twin": twin_export(ours, name, Path(folder))}
        contenders = {f"{way} {batch}": rate for way, rates in ways.items() for batch, rate in rates.items()}
        rates = race({"ours": ours.rate(name, "inference")} | contenders)
        export, twin = (max((rates[f"{way} {batch}"] for batch in ways[way]), default=0) for way in ways)
        ratios.append(rates["ours"] / max(export, twin))
        twin_figure = f"{twin:,.0f}" if twin else ""
        print(f"| `{name}` | {rates['ours']:,.0f} | {export:,.0f} | {twin_figure} | {ratios[-1]:.1f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}")
