//! Runs a [`Graph`] on any back end of [burn](https://burn.dev), with burn's automatic differentiation.
//!
//! [`BurnDevice`] is a [`Device`](caloscope_nn::Device) like the CPU's. The features `cuda` and `wgpu` add the GPUs' back
//! ends. On burn's CPU back end it is the reference that the tests compare our own kernels with.
//!
//! - `forward`, `pool` and `neighbours` write each operation in burn's terms.
//! - `take` and `products` replace what burn does too slowly or too coarsely on a GPU.
//! - `predictor` and `learner` run inference and training steps.
//! - `storage` moves weights to the device and back.
//!
//! ```no_run
//! use burn::backend::Flex;
//! use caloscope_gpu::{BurnDevice, Products};
//! use caloscope_nn::{Batch, Builder, Device, Init, Weights};
//!
//! let net = Builder::new([4, 8, 8]);
//! let graph = net.finish(net.image().dense(2))?;
//! let predictor = BurnDevice::<Flex>::open(Products::Whole)?.predictor(&graph, &Weights::random(&graph, Init::He, 1));
//! let mut batch = Batch::default();
//! batch.push([([0.0, 3.0, 5.0], 1.5)]);
//! assert_eq!(predictor.predict(&batch).len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod forward;
mod learner;
mod neighbours;
mod pool;
mod predictor;
mod products;
mod storage;
mod take;

use std::panic::{self, AssertUnwindSafe};

use burn::{prelude::*, tensor::IndexingUpdateOp};
use caloscope_nn::{Graph, Learner, LearnerState, Precision, Predictor, Weights};
use learner::BurnLearner;
use predictor::BurnPredictor;
pub use products::Products;
use storage::download_values;

#[derive(Clone)]
pub struct BurnDevice<B: Backend> {
    device: B::Device,
    products: Products,
}

/// Compiled kernels and the choices among them are kept in `cache`, since making them takes minutes.
#[cfg(feature = "cuda")]
pub fn open_cuda(cache: std::path::PathBuf) -> Result<BurnDevice<burn::backend::Cuda>, String> {
    use burn::cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};
    CubeClRuntimeConfig::storage().lock().get_or_insert_with(|| {
        let mut config = CubeClRuntimeConfig::default();
        config.compilation.cache = Some(CacheConfig::File(cache.clone()));
        config.autotune.cache = CacheConfig::File(cache);
        config.into()
    });
    BurnDevice::open(Products::Split)
}

#[cfg(feature = "wgpu")]
pub fn open_wgpu() -> Result<BurnDevice<burn::backend::Wgpu>, String> {
    BurnDevice::open(Products::Whole)
}

impl<B: Backend> BurnDevice<B> {
    /// The back end's default device, or why it cannot compute.
    pub fn open(products: Products) -> Result<Self, String> {
        let device = B::Device::default();
        // burn reports a missing device or driver only by panicking.
        match panic::catch_unwind(AssertUnwindSafe(|| download_values(Tensor::<B, 1>::ones([2], &device).sum()))) {
            Ok(sum) if sum == [2.0] => Ok(Self { device, products }),
            Ok(_) => Err("it adds up wrongly".to_owned()),
            Err(cause) => {
                let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
                Err(text.unwrap_or_default().to_owned())
            }
        }
    }
}

impl<B: Backend> caloscope_nn::Device for BurnDevice<B> {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor> {
        Box::new(BurnPredictor::new(graph, weights, self.clone()))
    }

    /// Mesa's software driver ends every loop after 65,535 iterations, so this tries a sum with more terms.
    fn truncates_long_sums(&self) -> bool {
        const TERMS: usize = 70_000;
        let indices = Tensor::zeros([TERMS], &self.device);
        let ones = Tensor::ones([TERMS], &self.device);
        download_values(Tensor::<B, 1>::zeros([1], &self.device).select_assign(0, indices, ones, IndexingUpdateOp::Add))
            != [TERMS as f32]
    }

    fn learner(&self, graph: &Graph, state: LearnerState, _: usize, _: Precision) -> Box<dyn Learner> {
        Box::new(BurnLearner::new(graph, &state, self.clone()))
    }
}
