//! The option of every subcommand that runs a network.

use crate::Device;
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
        if Device::names_a_gpu(&self.device) {
            // A GPU that is missing, lost or out of memory shows only as a panic in burn, often on a thread of its own.
            std::panic::set_hook(Box::new(|panic| {
                let cause =
                    panic.payload_as_str().and_then(|cause| cause.split(['\n', '{', '[']).next()).unwrap_or_default();
                super::console::tell(&format!(
                    "error: the device failed ({}). Check its driver, try a smaller --batch, or use --device cpu",
                    cause.trim()
                ));
                std::process::exit(1);
            }));
        }
        self.device.parse()
    }
}
