//! Runs a [`Graph`] on any back end of [burn](https://burn.dev), with burn's automatic differentiation.
//!
//! [`BurnDevice`] is a [`Device`](caloscope_nn::Device) like the CPU's. The features `cuda` and `wgpu` add the GPUs' back
//! ends. On burn's CPU back end it is the reference that the tests compare our own kernels with.
//!
//! - `forward`, `pool` and `neighbours` write each operation in burn's terms.
//! - `predictor` and `learner` run inference and training steps.
//! - `storage` moves weights to the device and back.
//!
//! ```no_run
//! use burn::backend::Flex;
//! use caloscope_gpu::BurnDevice;
//! use caloscope_nn::{Batch, Builder, Device, Init, Weights};
//!
//! let net = Builder::new([4, 8, 8]);
//! let graph = net.finish(net.image().dense(2))?;
//! let predictor = BurnDevice::<Flex>::open()?.predictor(&graph, &Weights::random(&graph, Init::He, 1));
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
mod storage;

use std::panic::{self, AssertUnwindSafe};

use burn::{backend::Autodiff, prelude::*, tensor::IndexingUpdateOp};
use caloscope_nn::{Graph, Learner, LearnerState, Precision, Predictor, Weights};
use learner::BurnLearner;
use predictor::BurnPredictor;
use storage::download_values;

pub struct BurnDevice<B: Backend>(pub B::Device);

#[cfg(feature = "cuda")]
pub type Cuda = BurnDevice<burn::backend::Cuda>;
#[cfg(feature = "wgpu")]
pub type Wgpu = BurnDevice<burn::backend::Wgpu>;

impl<B: Backend> BurnDevice<B> {
    /// The back end's default device, or why it cannot compute.
    pub fn open() -> Result<Self, String> {
        let device = B::Device::default();
        // burn reports a missing device or driver only by panicking.
        match panic::catch_unwind(AssertUnwindSafe(|| download_values(Tensor::<B, 1>::ones([2], &device).sum()))) {
            Ok(sum) if sum == [2.0] => Ok(Self(device)),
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
        Box::new(BurnPredictor::<B>::new(graph, weights, &self.0))
    }

    /// Mesa's software driver ends every loop after 65,535 iterations, so this tries a sum with more terms.
    fn truncates_long_sums(&self) -> bool {
        const TERMS: usize = 70_000;
        let indices = Tensor::zeros([TERMS], &self.0);
        let ones = Tensor::ones([TERMS], &self.0);
        download_values(Tensor::<B, 1>::zeros([1], &self.0).select_assign(0, indices, ones, IndexingUpdateOp::Add))
            != [TERMS as f32]
    }

    fn learner(&self, graph: &Graph, state: LearnerState, _: usize, _: Precision) -> Box<dyn Learner> {
        Box::new(BurnLearner::<Autodiff<B>>::new(graph, &state, &self.0))
    }
}
