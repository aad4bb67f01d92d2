//! The option of every subcommand that runs a network.

use caloscope::device::Device;
use caloscope_core::Result;

#[derive(clap::Args)]
#[group(id = "devices")]
pub struct Options {
    /// Where networks run: cpu, cuda or wgpu; or one instruction set, of avx512, avx2 and portable
    #[arg(long, default_value = "cpu", value_name = "NAME")]
    device: String,
}

impl Options {
    pub fn open(&self) -> Result<Device> {
        self.device.parse()
    }
}
