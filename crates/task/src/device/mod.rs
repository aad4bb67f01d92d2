//! Where networks run. A model that was trained on one device runs on any.

mod agreement;

use std::{fmt, ops::Deref, str::FromStr, sync::Arc};

pub use agreement::Difference;
use caloscope_core::{Error, Result, choices, refuse};
pub use caloscope_nn::Precision;
use caloscope_nn::{Cpu, InstructionSet};

/// It is typed as `cpu`, `cuda` or `wgpu`, or as one of the CPU's instruction sets: `avx512`, `avx2` or `portable`.
#[derive(Clone)]
pub struct Device {
    name: String,
    executor: Arc<dyn caloscope_nn::Device>,
}

impl Device {
    pub const NAMES: [&str; 6] = ["cpu", "cuda", "wgpu", "avx512", "avx2", "portable"];

    fn cpu(isa: InstructionSet) -> Self {
        Self { name: isa.to_string(), executor: Arc::new(Cpu(isa)) }
    }

    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    fn gpu(name: &str, opened: Result<impl caloscope_nn::Device + 'static, String>) -> Result<Self> {
        match opened {
            Ok(executor) => Ok(Self { name: name.to_owned(), executor: Arc::new(executor) }),
            Err(cause) => {
                let cause = cause.split(['\n', '{', '[']).next().unwrap_or_default().trim();
                // burn compiles CUDA's kernels at run time, with the toolkit's NVRTC and headers.
                let needs = if name == "cuda" { "NVIDIA's driver and the CUDA toolkit" } else { "its driver" };
                refuse!("there is no working {name} device ({cause}). Install {needs}, or use «device=cpu»")
            }
        }
    }

    pub fn names_a_gpu(name: &str) -> bool {
        ["cuda", "wgpu"].iter().any(|gpu| gpu.eq_ignore_ascii_case(name))
    }

    /// The precision to train in: the one that was asked for, or else the fastest.
    pub fn training_precision(&self, asked: Option<Precision>) -> Result<Precision> {
        let fastest = self.fastest_precision();
        if asked == Some(Precision::Bf16) && fastest != Precision::Bf16 {
            let lack = if self.is_default() {
                "this CPU lacks them".to_owned()
            } else {
                format!("«device={self}» has none")
            };
            let message = format!(
                "«precision=bf16» needs the instructions AVX-512 BF16, and {lack}. Give «precision=f32», or leave it out \
                 to get the fastest that each machine has"
            );
            return Err(Error::setting("precision", message));
        }
        Ok(asked.unwrap_or(fastest))
    }

    pub fn is_default(&self) -> bool {
        self.name == InstructionSet::best().to_string()
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::cpu(InstructionSet::best())
    }
}

impl FromStr for Device {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        let name = &*name.to_lowercase();
        if let Some(isa) = InstructionSet::available().into_iter().find(|isa| name == "cpu" || name == isa.to_string())
        {
            return Ok(Self::cpu(isa));
        }
        match name {
            #[cfg(feature = "cuda")]
            "cuda" => Self::gpu(name, caloscope_gpu::open_cuda(caloscope_core::cache_folder()?)),
            #[cfg(feature = "wgpu")]
            "wgpu" => Self::gpu(name, caloscope_gpu::open_wgpu()),
            _ if Self::names_a_gpu(name) => {
                refuse!(
                    "this caloscope was built without {name}. Build it with `--features {name}`, or use «device=cpu»"
                )
            }
            "avx512" | "avx2" => refuse!("this CPU has no {name}. Use «device=cpu»"),
            _ => refuse!("unknown device {name:?}. {}", choices(name, Self::NAMES)),
        }
    }
}

impl Deref for Device {
    type Target = dyn caloscope_nn::Device;
    fn deref(&self) -> &Self::Target {
        &*self.executor
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
