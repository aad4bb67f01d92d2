//! The option of every subcommand that runs a network.

use crate::device::Device;
use caloscope_core::Result;

#[derive(clap::Args)]
#[group(id = "devices")]
pub struct Options {
    /// Where networks run: cpu, cuda or wgpu; or one instruction set, of avx512, avx2 and portable
    #[arg(long, default_value = "cpu", value_name = "NAME")]
    pub device: String,
}

impl Options {
    pub fn open(&self) -> Result<Device> {
        let device: Device = self.device.parse()?;
        if matches!(&*device.to_string(), "cuda" | "wgpu") {
            // A GPU that runs out of memory, or is lost, shows only as a panic in burn, often on a thread of its own.
            std::panic::set_hook(Box::new(|panic| {
                let cause = panic.payload_as_str().and_then(|cause| cause.lines().next()).unwrap_or_default();
                super::console::tell(&format!(
                    "error: the device failed ({cause}). Try a smaller --batch, or --device cpu"
                ));
                std::process::exit(1);
            }));
        }
        Ok(device)
    }
}
