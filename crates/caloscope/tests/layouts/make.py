"""Writes the files that README.md lists as made here. Run it in this folder, with h5py, pandas and uproot."""

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import uproot

hits = pd.read_csv("../data/hits.csv")
counts = hits.groupby("event").size().to_numpy()
codes = hits.groupby("event").pdg.first().to_numpy()
lists = {name: ak.unflatten(hits[name].to_numpy("f4"), counts) for name in ("x", "y", "z", "energy")}
indices = {
    "column": np.rint(hits.x / 40.3 + 8.5),
    "row": np.rint(hits.y / 40.3 + 8.5),
    "layer": np.rint(hits.z / 30),
}
indices = {name: values.to_numpy("i8") for name, values in indices.items()}
is_real = np.arange(counts.max()) < counts[:, None]


def padded(name: str, filler: float) -> np.ndarray:
    array = np.full(is_real.shape, filler, "f4")
    array[is_real] = hits[name]
    return array


with h5py.File("groups.h5", "w") as file:
    arrays = {
        "steps/event_id": hits.event,
        "steps/position": hits[["x", "y", "z"]].to_numpy("f4"),
        "steps/energy": hits.energy.to_numpy("f4"),
        "steps/pdg": np.resize([11, 22, 2112], len(hits)),
        "primary/event_id": np.arange(20)[::-1],
        "primary/pdg": codes[::-1],
        "primary/beam_energy": np.full(20, 5.0),
        "last/cloud": np.stack([padded(name, 0) for name in ("energy", "z", "event", "y", "x")], axis=-1),
        "stale/nhits": counts,
        "minus_one/energy": padded("energy", -1),
    }
    for name in ("x", "y", "z", "energy"):
        arrays[f"stale/{name}"] = padded(name, hits[name][1])
        arrays[f"miscounted/{name}"] = hits[name].to_numpy("f4")
    arrays["miscounted/nhits"] = counts[:-1]
    for name in ("x", "y", "z"):
        arrays[f"minus_one/{name}"] = padded(name, hits[name][0])
    for name, array in arrays.items():
        file.create_dataset(name, data=array, compression="gzip")

images = np.zeros((20, 18, 18, 40), "f4")
images[hits.event, indices["column"], indices["row"], indices["layer"]] = hits.energy
pd.DataFrame({"image": list(images.reshape(20, -1)), "pdg": codes}).to_parquet("flat_lists.parquet")

ids = (indices["column"] - 9 & 0xFFFF).astype("u8") << 32 | (indices["row"] - 9 & 0xFFFF).astype("u8") << 48
ids |= (indices["layer"] + 1).astype("u8") << 8
pd.DataFrame({"event": hits.event, "cellID": ids, "energy": hits.energy}).to_parquet("cell_ids.parquet")


def write_edm4hep(path: str, weights: np.ndarray) -> None:
    def of_particles(secondary: object, primary: object) -> ak.Array:
        return ak.from_regular(np.stack([np.broadcast_to(value, 20) for value in (secondary, primary)], axis=1))

    mass = np.where(codes == 11, 0.000511, 0.13957)
    momentum = np.sqrt((5 + mass) ** 2 - mass**2)
    angle = np.linspace(0, 0.1, 20)
    branches = {
        "Hits.cellID": ak.unflatten(ids, counts),
        "Hits.energy": ak.values_astype(lists["energy"], "f8") / 1000,
        **{f"Hits.position.{name}": lists[name] for name in "xyz"},
        "EventHeader.weight": ak.from_regular(weights[:, None]),
        "MCParticles.PDG": of_particles(22, codes),
        "MCParticles.generatorStatus": of_particles(0, 1),
        "MCParticles.mass": of_particles(0.0, mass),
        "MCParticles.momentum.x": ak.values_astype(of_particles(0.0, momentum * np.sin(angle)), "f4"),
        "MCParticles.momentum.y": of_particles(0.1, 0.0),
        "MCParticles.momentum.z": ak.values_astype(of_particles(0.0, momentum * np.cos(angle)), "f4"),
    }
    with uproot.recreate(path) as file:
        types = {name: array.type.content for name, array in branches.items()}
        file.mktree("events", types, counter_name=lambda name: "n_" + name.replace(".", "_")).extend(branches)


write_edm4hep("edm4hep_gun.root", np.zeros(20))
write_edm4hep("edm4hep_weighted.root", np.arange(20) / 4)
