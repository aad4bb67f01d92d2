//! How a farm starts one of caloscope's jobs.

use std::{env, ffi::OsString, num::NonZeroUsize, path};

use caloscope_core::{Result, choices, refuse};
use caloscope_task::device::Device;
use caloscope_workflow::{Farm, JobCommand, Resources, Scheduler};

/// A job needs these to find Geant4, the cache and a GPU's libraries. The user's other variables may hold secrets, and
/// `CUDA_VISIBLE_DEVICES` is for the scheduler to set.
const VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "CXX",
    "CALOSCOPE_CACHE",
    "XDG_CACHE_HOME",
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_ROOT",
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
];
/// Geant4's data sets and the switches of its physics start so.
const PREFIXES: &[&str] = &["G4", "GEANT4_", "WGPU_"];

/// A farm that does not wait for its jobs. `program` starts caloscope. The machine that submits need not have the `device`.
pub fn farm(scheduler: Scheduler, resources: Resources, program: &[OsString], device: &str) -> Result<Farm> {
    if scheduler == Scheduler::Htcondor && resources.partition.is_some() {
        refuse!("HTCondor has no partitions. Leave out «partition»");
    }
    let command = job_command(program, resources.cpus, device)?;
    if resources.gpus.is_some() != Device::names_a_gpu(device) {
        refuse!("«gpus» and «device=cuda» or wgpu go together. Give both or neither");
    }
    Ok(Farm { scheduler, resources, command, waits: false })
}

fn job_command(program: &[OsString], threads: NonZeroUsize, device: &str) -> Result<JobCommand> {
    if !Device::NAMES.contains(&device) {
        refuse!("unknown device {device:?}. {}", choices(device, Device::NAMES));
    }
    let mut environment = Vec::new();
    for (name, mut value) in env::vars_os() {
        let Some(name) = name.to_str().filter(|name| is_needed(name)) else { continue };
        if name == "CALOSCOPE_CACHE" && !value.is_empty() {
            // Jobs run in another folder.
            value = path::absolute(value)?.into();
        }
        environment.push((name.to_owned(), value));
    }
    Ok(JobCommand {
        words: [program, &["job".into(), "--threads".into(), threads.to_string().into()]].concat(),
        gpu_words: vec!["--device".into(), device.into()],
        environment,
    })
}

fn is_needed(name: &str) -> bool {
    VARIABLES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
