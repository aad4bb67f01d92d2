//! Compiles the driver against the user's Geant4, and keeps it in the cache.
//!
//! A cached driver's name ends with the checksum of its bytes, so that one rename stores both.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use caloscope_core::{Context, Error, Progress, Result, StableHash};
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use super::{installation::config, last_messages, unless_interrupted};
use crate::cache;

/// The driver's files. The first includes the others.
const SOURCES: [(&str, &str); 9] = [
    ("main.cc", include_str!("driver/main.cc")),
    ("geometry.hh", include_str!("driver/geometry.hh")),
    ("gun.hh", include_str!("driver/gun.hh")),
    ("handover.hh", include_str!("driver/handover.hh")),
    ("path_bounds.hh", include_str!("driver/path_bounds.hh")),
    ("photonuclear.hh", include_str!("driver/photonuclear.hh")),
    ("record.hh", include_str!("driver/record.hh")),
    ("setup.hh", include_str!("driver/setup.hh")),
    ("spots.hh", include_str!("driver/spots.hh")),
];

pub struct Driver {
    pub program: PathBuf,
    /// Holds the program where the cache cannot.
    _temporary_folder: Option<TempDir>,
}

impl Driver {
    /// The sound one in the cache, or else a new one.
    pub fn open(geant4_version: &str, progress: &dyn Progress) -> Result<Self> {
        let flags = format!("{} {}", config("--cflags")?, config("--libs")?);
        let identity = StableHash::new("driver", 1).text("flags", &flags);
        let identity = SOURCES.iter().fold(identity, |hash, (name, text)| hash.text(name, text)).finish();
        let stem = format!("driver-{geant4_version}-{identity:016x}-");
        let cache = caloscope_core::cache_folder()?;
        if let Some(program) = find_sound(&cache, &stem, progress) {
            return Ok(Self { program, _temporary_folder: None });
        }

        progress.note(&format!("Compiling the driver for Geant4 {geant4_version}"));
        let compile_in = |folder: &TempDir| {
            compile(&flags, folder.path()).map_err(|failure| unless_interrupted(failure, progress, 0))
        };
        // It is built aside and renamed, so that another process never runs half of it.
        match fs::create_dir_all(&cache).and_then(|()| tempfile::tempdir_in(&cache)).at(cache.display()) {
            Ok(build_folder) => {
                let built = compile_in(&build_folder)?;
                let program = cache.join(stem + &checksum(&built)?);
                fs::rename(built, &program).at(program.display())?;
                Ok(Self { program, _temporary_folder: None })
            }
            Err(cause) => {
                cache::note_unwritable("the driver", &cause, progress);
                let build_folder = tempfile::tempdir().at(env::temp_dir().display())?;
                Ok(Self { program: compile_in(&build_folder)?, _temporary_folder: Some(build_folder) })
            }
        }
    }
}

/// A program in the cache whose name is `stem` and its checksum. Damaged ones are deleted where that is allowed.
fn find_sound(cache: &Path, stem: &str, progress: &dyn Progress) -> Option<PathBuf> {
    for entry in fs::read_dir(cache).ok()?.flatten() {
        let name = entry.file_name();
        let Some(stated) = name.to_str().and_then(|name| name.strip_prefix(stem)) else { continue };
        let program = entry.path();
        // One that we may not read is another user's, and not for us to judge.
        let Ok(found) = checksum(&program) else { continue };
        let is_executable = fs::metadata(&program).is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
        if found == stated && is_executable {
            return Some(program);
        }
        progress.note(&format!("{} is damaged, and is not used", program.display()));
        let _ = fs::remove_file(program);
    }
    None
}

fn checksum(program: &Path) -> Result<String> {
    Ok(format!("{:016x}", xxh3_64(&fs::read(program).at(program.display())?)))
}

fn compile(flags: &str, folder: &Path) -> Result<PathBuf> {
    let source = folder.join(SOURCES[0].0);
    let program = folder.join("driver");
    SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)).at(folder.display())?;
    // conda's Geant4 needs conda's compiler, which lies beside it.
    let beside = Some(Path::new(&config("--prefix")?).join("bin/c++")).filter(|compiler| compiler.exists());
    let compiler = env::var_os("CXX").map(PathBuf::from).or(beside).unwrap_or("c++".into());
    let flags = flags.split_whitespace();
    let rpaths = flags.clone().filter_map(|flag| Some(format!("-Wl,-rpath,{}", flag.strip_prefix("-L")?)));
    let mut command = Command::new(&compiler);
    command.arg(&source).args(flags).args(rpaths).args(["-O2", "-w", "-pthread", "-o"]).arg(&program);
    let failure = |cause: String| {
        Error::System(format!(
            "{} cannot compile the Geant4 driver. Set CXX to the compiler that built Geant4; \
             for conda's, install cxx-compiler.{cause}",
            compiler.display()
        ))
    };
    let output = command.output().map_err(|error| failure(format!(" {error}")))?;
    if output.status.success() { Ok(program) } else { Err(failure(last_messages(&output.stderr))) }
}
