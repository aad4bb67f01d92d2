//! The few Geant4 showers that come with the program, for `demo` and `bench`.

use std::path::{Path, PathBuf};

use caloscope_core::{Context, Result};

pub struct Bundled {
    pub name: &'static str,
    /// The options of `simulate` that remake it.
    pub simulation: &'static str,
    bytes: &'static [u8],
}

pub const SHOWERS: Bundled = Bundled {
    name: "showers.parquet",
    simulation: "--detector ahcal --particle e-,pi- --energy 5GeV,30GeV --events 300",
    bytes: include_bytes!("../assets/showers.parquet"),
};

pub const CRYSTALS: Bundled = Bundled {
    name: "crystals.parquet",
    simulation: "--detector bgo --events 200",
    bytes: include_bytes!("../assets/crystals.parquet"),
};

impl Bundled {
    pub fn write_into(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.name);
        std::fs::write(&path, self.bytes).at(path.display())?;
        Ok(path)
    }
}
