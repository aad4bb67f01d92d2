//! A fine-tuned network beside the one that it started from.
//!
//! A network that sees no more muons soon forgets them. So the original stays in the model, and still says how probable
//! each class is that the new events lacked. The two together divide the rest among the tuned classes.

use caloscope_nn::onnx::Wire;
use serde::{Deserialize, Serialize};

use crate::classifier::softmax;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blend {
    /// For each class.
    pub is_tuned: Vec<bool>,
    /// The tuned network's weight in the logits of those classes, from 0 to 1.
    pub share: f32,
}

impl Blend {
    /// `logits` are the original's, and then the tuned one's.
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        let (original, tuned) = logits.split_at(self.is_tuned.len());
        let classes = || (0..self.is_tuned.len()).filter(|&class| self.is_tuned[class]);
        let blended = |class: usize| (1.0 - self.share) * original[class] + self.share * tuned[class];
        let mut probabilities = softmax(original);
        let together: f32 = classes().map(|class| probabilities[class]).sum();
        for (class, share) in classes().zip(softmax(&classes().map(blended).collect::<Vec<_>>())) {
            probabilities[class] = together * share;
        }
        probabilities
    }

    /// The same in ONNX, for logits with axes `[event, 2 × class]`.
    pub fn exported<'a>(&self, logits: Wire<'a>) -> Wire<'a> {
        let classes = self.is_tuned.len();
        let flags: Vec<f32> = self.is_tuned.iter().map(|&is_tuned| is_tuned.into()).collect();
        let is_tuned = logits.onnx.floats(&flags, &[classes]).above(0.5);
        let original = logits.slice(1, 0..classes);
        let blended = original * (1.0 - self.share) + logits.slice(1, classes..2 * classes) * self.share;
        let probabilities = original.apply("Softmax");
        let together = is_tuned.choose(probabilities, 0.0).sum(1).widen(1);
        is_tuned.choose(together * is_tuned.choose(blended, -1e30).apply("Softmax"), probabilities)
    }
}
