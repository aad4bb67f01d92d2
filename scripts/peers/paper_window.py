"""Reads the clustering paper's merging and matching in several ways, and prints the table of docs/accuracy.md.

    python scripts/peers/paper_window.py MODEL_FILE CRYSTALS [--events N]

MODEL_FILE is an autoencoder, whose raw output comes from its PyTorch twin. CRYSTALS are unseen bgo events.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from safetensors import safe_open
from torch_nets import CRYSTALS, NETS
from twins import in_torch_order

PITCH_MM, BIN_MM, WINDOW, REACH = 20.0, 5.0, 5, 2
HALF_MM = CRYSTALS * PITCH_MM / 2
PHOTON_MEV, CLUSTER_MEV, UNIT_MEV = 20.0, 10.0, 100.0


def raw_outputs(model: Path, events: list[dict[str, list[float]]]) -> np.ndarray:
    """In MeV, with the axes event, y and x."""
    with safe_open(model, "pt") as file:
        net = NETS[json.loads(file.metadata()["caloscope"])["name"]][0]().eval()
        layers = sorted(int(name.removesuffix(".weight")) for name in list(file.keys()) if name.endswith(".weight"))
        ours = [file.get_tensor(f"{layer}.{part}") for layer in layers for part in ("weight", "bias")]
    theirs = [(module, tensor) for module in net.modules() for tensor in module.parameters(recurse=False)]
    for (module, tensor), weights in zip(theirs, ours, strict=True):
        tensor.data.copy_(in_torch_order(weights, module, tensor))
    images = np.zeros((len(events), 1, CRYSTALS, CRYSTALS), np.float32)
    for image, event in zip(images, events, strict=True):
        rows, columns = (((np.array(event[axis]) + HALF_MM) // PITCH_MM).astype(int) for axis in "yx")
        image[0, rows, columns] = event["energy"]
    with torch.no_grad():
        return torch.cat([net(batch / UNIT_MEV) * UNIT_MEV for batch in torch.tensor(images).split(16)])[:, 0].numpy()


def around(row: int, column: int) -> tuple[slice, slice]:
    return slice(max(row - REACH, 0), row + REACH + 1), slice(max(column - REACH, 0), column + REACH + 1)


def merged_from_peaks(raw: np.ndarray) -> np.ndarray:
    """As caloscope does: from the highest maximum down."""
    highest = torch.nn.functional.max_pool2d(torch.tensor(raw), WINDOW, 1, REACH).numpy()
    is_peak = (raw == highest) & (raw > CLUSTER_MEV / WINDOW**2)
    left, merged = raw.copy(), np.zeros_like(raw)
    for event, row, column in np.argwhere(is_peak)[np.argsort(-raw[is_peak])]:
        window = left[event][around(row, column)]
        merged[event, row, column] = window.sum()
        window[:] = 0
    return merged


def merged_by_sliding(raw: np.ndarray) -> np.ndarray:
    """The window moves along y, then steps in x, and at each place adds what it holds into its maximum."""
    merged, events = raw.transpose(2, 1, 0).copy(), np.arange(len(raw))
    for column, row in np.ndindex(merged.shape[0] - WINDOW + 1, merged.shape[1] - WINDOW + 1):
        window = merged[column : column + WINDOW, row : row + WINDOW]
        values = window.reshape(WINDOW**2, -1).copy()
        window[:] = 0
        window[values.argmax(0) // WINDOW, values.argmax(0) % WINDOW, events] = values.sum(0)
    return merged.transpose(2, 1, 0)


def residuals(merged: np.ndarray, events: list[dict[str, list[float]]], once: bool) -> np.ndarray:
    """Each photon takes the nearest cluster in its window. With `once`, no later photon can have that one."""
    found = []
    for clusters, event in zip(merged * (merged >= CLUSTER_MEV), events, strict=True):
        for x, y, energy in zip(event["true_x"], event["true_y"], event["true_energy"], strict=True):
            rows, columns = around(int((y + HALF_MM) // BIN_MM), int((x + HALF_MM) // BIN_MM))
            bins = np.argwhere(clusters[rows, columns]) + np.array([rows.start, columns.start])
            if energy >= PHOTON_MEV and len(bins):
                dy, dx = (np.array([y, x]) - ((bins + 0.5) * BIN_MM - HALF_MM)).T
                nearest = np.hypot(dx, dy).argmin()
                found.append([dx[nearest], dy[nearest], energy - clusters[tuple(bins[nearest])]])
                clusters[tuple(bins[nearest])] *= not once
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("crystals", type=Path)
    parser.add_argument("--events", type=int, default=1000)
    options = parser.parse_args()
    events = pq.read_table(options.crystals).slice(0, options.events).to_pylist()
    raw = raw_outputs(options.model, events)
    from_peaks = merged_from_peaks(raw)
    readings = [
        ("ours: from the highest maximum down, and photons may share a cluster", from_peaks, False),
        ("the same, but a cluster is matched once", from_peaks, True),
        ("a window that slides along y and steps in x", merged_by_sliding(raw), False),
    ]
    print("| Reading | Mean Δx | Mean Δy | σx | Mean ΔE | σE |\n|---|--:|--:|--:|--:|--:|")
    for name, merged, once in readings:
        found = residuals(merged, events, once)
        (dx, dy, de), (sigma_x, _, sigma_e) = found.mean(0), found.std(0)
        print(f"| {name} | {dx:.2f} | {dy:.2f} | {sigma_x:.2f} | {de:.1f} | {sigma_e:.1f} |".replace("-", "−"))


if __name__ == "__main__":
    main()
