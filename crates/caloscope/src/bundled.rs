//! The few Geant4 showers that come with the program, for `demo` and `bench`.

use std::path::{Path, PathBuf};

use caloscope_core::{Context, Result};

pub struct Bundled {
    pub name: &'static str,
    bytes: &'static [u8],
}

/// Electrons and pions in `ahcal`.
pub const SHOWERS: Bundled = Bundled { name: "showers.parquet", bytes: include_bytes!("../assets/showers.parquet") };
/// Overlapping photons in `bgo`.
pub const CRYSTALS: Bundled = Bundled { name: "crystals.parquet", bytes: include_bytes!("../assets/crystals.parquet") };

impl Bundled {
    pub fn write_into(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.name);
        std::fs::write(&path, self.bytes).at(path.display())?;
        Ok(path)
    }
}
