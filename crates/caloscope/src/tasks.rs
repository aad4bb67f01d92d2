//! The list of tasks, with their built-in models, bundled events and studies.

use caloscope_cluster::FindClusters;
use caloscope_energy::MeasureEnergy;
use caloscope_pid::Identify;
use caloscope_task::{BuiltInModel, BuiltInStudy, BundledEvents, Registry};

pub static REGISTRY: Registry = Registry {
    tasks: &[&Identify, &MeasureEnergy, &FindClusters],
    models: &[
        BuiltInModel {
            name: "compact",
            task: "identify",
            detector: "ahcal",
            bytes: include_bytes!("../assets/compact.safetensors"),
        },
        BuiltInModel {
            name: "compact-cepc",
            task: "identify",
            detector: "cepc",
            bytes: include_bytes!("../assets/compact-cepc.safetensors"),
        },
        BuiltInModel {
            name: "energy",
            task: "measure",
            detector: "ahcal",
            bytes: include_bytes!("../assets/energy.safetensors"),
        },
        BuiltInModel {
            name: "energy-beam",
            task: "measure",
            detector: "ahcal-beam",
            bytes: include_bytes!("../assets/energy-beam.safetensors"),
        },
        BuiltInModel {
            name: "energy-cepc",
            task: "measure",
            detector: "cepc",
            bytes: include_bytes!("../assets/energy-cepc.safetensors"),
        },
        BuiltInModel {
            name: "heatmap",
            task: "cluster",
            detector: "bgo",
            bytes: include_bytes!("../assets/heatmap.safetensors"),
        },
        BuiltInModel {
            name: "heatmap-padme",
            task: "cluster",
            detector: "padme",
            bytes: include_bytes!("../assets/heatmap-padme.safetensors"),
        },
    ],
    events: &[
        BundledEvents {
            file_name: "showers.parquet",
            task: "identify",
            simulation: "caloscope simulate --detector ahcal --particle e-,pi- --energy 5GeV,30GeV --events 300",
            bytes: include_bytes!("../assets/showers.parquet"),
        },
        BundledEvents {
            file_name: "crystals.parquet",
            task: "cluster",
            simulation: "caloscope simulate --detector bgo --events 200",
            bytes: include_bytes!("../assets/crystals.parquet"),
        },
    ],
    studies: &[
        BuiltInStudy { name: "identification-quick", text: include_str!("../studies/identification-quick.toml") },
        BuiltInStudy { name: "identification", text: include_str!("../studies/identification.toml") },
        BuiltInStudy { name: "identification-paper", text: include_str!("../studies/identification-paper.toml") },
        BuiltInStudy { name: "clustering-quick", text: include_str!("../studies/clustering-quick.toml") },
        BuiltInStudy { name: "clustering", text: include_str!("../studies/clustering.toml") },
        BuiltInStudy { name: "clustering-paper", text: include_str!("../studies/clustering-paper.toml") },
        BuiltInStudy { name: "energy", text: include_str!("../studies/energy.toml") },
        BuiltInStudy { name: "four-classes", text: include_str!("../studies/four-classes.toml") },
        BuiltInStudy { name: "four-classes-cepc", text: include_str!("../studies/four-classes-cepc.toml") },
    ],
};
