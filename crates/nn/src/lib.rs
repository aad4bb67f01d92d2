//! Neural networks as data, with their CPU executor and their trainer.
//!
//! - A [`Builder`] writes a [`Graph`] of [`Op`]s. Its input is a [`Batch`] of sparse volumes.
//! - A [`Device`], such as [`Cpu`], turns a graph and its [`Weights`] into a [`Predictor`] or a [`Learner`].
//! - A [`Trainer`] drives a learner through [`Examples`], which supply the batches and the loss.
//! - [`TensorWriter`] and [`TensorFile`] store weights, and [`onnx`] exports a graph for other programs.
//!
//! ```
//! use caloscope_nn::{Batch, Builder, Cpu, Device, Init, Reduce, Weights};
//!
//! let net = Builder::new([4, 8, 8]);
//! let graph = net.finish(net.image().conv(16, 3).relu().pool_all(Reduce::Max).dense(2))?;
//! let predictor = Cpu::default().predictor(&graph, &Weights::random(&graph, Init::He, 1));
//! let mut batch = Batch::default();
//! batch.push([([0.0, 3.0, 5.0], 1.5)]);
//! assert_eq!(predictor.predict(&batch).len(), 2);
//! # Ok::<(), caloscope_nn::Error>(())
//! ```

mod batch;
mod cpu;
mod device;
mod error;
mod fitted_line;
mod graph;
pub mod onnx;
mod tensor_file;
mod train;
mod weights;

pub use batch::{Batch, Feature, Point};
pub use caloscope_kernels::{Dropout, InstructionSet, MultiplyAdds, Precision, UpdateRule};
pub use cpu::Cpu;
pub use device::{Device, Learner, LearnerState, Predictor, dropout_at};
pub use error::{Error, Result};
pub use fitted_line::FittedLine;
pub use graph::{
    Builder, Function, GRAVITY, Graph, NORM_EPSILON, NORM_MOMENTUM, Node, Op, Over, Reduce, Role, Scope, Shape, Tensor,
    Value, Window, coordinates,
};
pub use tensor_file::{TensorFile, TensorWriter};
pub use train::{Epoch, Examples, Loss, Optimiser, Schedule, TrainedWeights, Trainer, Training, TrainingProgress};
pub use weights::{Init, Weights};
