"""The twelve shower variables of ahcal in NumPy, and XGBoost on them: the reference values and the baseline.

Positions are in cells from the detector's axis, depths in layers from 0; no variable is energy-weighted.
"""

import numpy as np
import pyarrow.parquet as pq
import xgboost
from ahcal import LAYER_MM, LAYERS, PITCH_MM, SIDE

NO_SHOWER = LAYERS + 2
WIDE_CELLS = 40.0 / PITCH_MM


def first_run(flags: np.ndarray, length: int, start: int = 0) -> int:
    runs = (i for i in range(start, LAYERS - length + 1) if flags[i : i + length].all())
    return next(runs, NO_SHOWER)


def fractal_dimension(hit: np.ndarray, beta: int, alphas: tuple[int, ...]) -> float:
    def boxes(size: int) -> int:
        return int(hit.reshape(LAYERS, SIDE // size, size, SIDE // size, size).any((2, 4)).sum())

    return 1 + float(np.mean([np.log(boxes(beta) / boxes(a)) / np.log(a) for a in alphas]))


def variables(hit: np.ndarray) -> dict[str, float]:
    """`hit` is a boolean (layer, y, x) array with at least one hit."""
    layer, row, column = np.nonzero(hit)
    counts = hit.sum((1, 2))
    x2, y2 = (np.bincount(layer, (v - 8.5) ** 2, LAYERS) / np.maximum(counts, 1) for v in (column, row))
    padded = np.pad(hit, ((0, 0), (1, 1), (1, 1))).astype(int)
    around = sum(padded[layer, row + dy, column + dx] for dy in range(3) for dx in range(3))
    start = first_run(counts >= 5, 3)
    fired, wide = int((counts > 0).sum()), int((np.minimum(x2, y2) > WIDE_CELLS**2).sum())
    return {
        "shower_density": float(np.mean(around)),
        "shower_start": start,
        "shower_end": NO_SHOWER if start == NO_SHOWER else min(first_run(counts <= 2, 2, start), LAYERS),
        "shower_length": NO_SHOWER if start == NO_SHOWER else int((x2 + y2)[start:].argmax()),
        "hits": len(layer),
        "shower_radius": float(np.sqrt(((x2 + y2) * counts).sum() / len(layer))),
        "fd_1": fractal_dimension(hit, 1, (2, 3, 6, 9, 18)),
        "fd_6": fractal_dimension(hit, 6, (9, 18)),
        "fired_layers": fired,
        "shower_layers": wide,
        "shower_layer_ratio": wide / fired,
        "z_depth": float(np.sqrt(np.mean(layer**2.0))),
    }


def load(path: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    table = pq.read_table(path)
    rows = []
    for x, y, z in zip(*(table[name].to_numpy() for name in "xyz")):
        hit = np.zeros((LAYERS, SIDE, SIDE), bool)
        hit[tuple(np.rint(v).astype(int) for v in (z / LAYER_MM, y / PITCH_MM + 8.5, x / PITCH_MM + 8.5))] = True
        rows.append(variables(hit))
    return list(rows[0]), np.array([list(r.values()) for r in rows]), np.abs(table["pdg"].to_numpy()) == 211


def boost(values: np.ndarray, is_pion: np.ndarray, rounds: int = 200) -> xgboost.Booster:
    settings = {"objective": "binary:logistic", "eta": 0.05, "max_depth": 6, "subsample": 0.8, "colsample_bytree": 0.8}
    return xgboost.train(settings, xgboost.DMatrix(values, is_pion), rounds)
