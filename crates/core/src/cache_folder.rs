//! Where everything is kept that is slow to make, and can be made again.

use std::{env, path::PathBuf};

use crate::{Result, invalid};

/// It need not exist, nor be writable.
pub fn cache_folder() -> Result<PathBuf> {
    let chosen = env::var_os("CALOSCOPE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("caloscope")))
        .ok_or_else(|| invalid!("there is no home folder for the cache. Set CALOSCOPE_CACHE to a folder"))
}
