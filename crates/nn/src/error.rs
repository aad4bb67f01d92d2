//! What can go wrong in building, storing or training a network.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the network is not valid: {0}")]
    Graph(String),
    #[error("the file is damaged, cut off or of another kind ({0})")]
    File(String),
    #[error("the checkpoint belongs to a training with other events or settings")]
    OtherTraining,
    #[error("the loss {symptom} in epoch {epoch}, step {step}. {cause}")]
    Diverged { symptom: String, epoch: usize, step: u64, cause: String },
    #[error("training was stopped")]
    Stopped,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
