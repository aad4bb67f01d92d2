//! Where the compiled driver and the photon libraries are kept.

use std::{env, fs, path::PathBuf};

use caloscope_core::{Context, Result, invalid};

/// The cache's folder, which exists.
pub fn folder() -> Result<PathBuf> {
    let chosen = env::var_os("CALOSCOPE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen
        .or_else(|| Some(dirs::cache_dir()?.join("caloscope")))
        .ok_or_else(|| invalid!("there is no home folder for the cache. Set CALOSCOPE_CACHE to a folder"))?;
    fs::create_dir_all(&folder).at(format!("the cache {} (CALOSCOPE_CACHE moves it)", folder.display()))?;
    Ok(folder)
}
