//! Convolutions and dense layers.

use caloscope_kernels::{AlignedBuffer, BiasAndRelu, ConvShape, Convolution, column_sums, gate_and_sum};

use super::{BackwardPass, FusedOps, Layer, LayerSetup, StatePart, norm::BatchNorm, parameter::Parameter};
use crate::{Batch, Dropout, InstructionSet, MultiplyAdds, Weights, Window, dropout_at};

pub struct Conv {
    isa: InstructionSet,
    kernel: Convolution,
    outputs: usize,
    weight: Parameter,
    bias: Option<Parameter>,
    /// The filters that the kernel derives from the weights. It is empty where it multiplies by the weights themselves.
    derived_filters: AlignedBuffer,
    relu: bool,
    /// The node of the dropout after the ReLU, and its mask in this step.
    dropout: Option<(usize, Dropout)>,
}

impl Conv {
    pub fn new(setup: &LayerSetup, number: usize, window: Window, fused: FusedOps) -> Self {
        let node = &setup.graph.nodes()[number];
        let input = setup.input_shape(number);
        let outputs = node.shape.channels;
        let tensor = node.tensors.start;
        let shape = ConvShape {
            size: input.map.unwrap_or([1, 1]).map(|size| size / fused.upsample),
            inputs: input.channels,
            outputs,
            kernel: window.size,
            stride: window.stride,
            padding: window.padding,
            upsample: fused.upsample,
        };
        let kernel = Convolution::new(setup.isa, shape, setup.purpose_of(number));
        let mut bias = (node.tensors.len() > 1).then(|| Parameter::new(setup, tensor + 1));
        let mut weight = if let Some(norm) = fused.norm {
            // In inference a batch norm is y = scale·x + shift, which folds into the weights and the bias.
            let BatchNorm { scale, mut shift, .. } = BatchNorm::new(setup, norm);
            for (channel, bias) in bias.iter().flat_map(Parameter::values).enumerate() {
                shift[channel] += scale[channel] * bias;
            }
            bias = Some(Parameter { tensor, values: shift[..].into(), moments: Default::default() });
            let scaled = |plain: &[f32]| {
                plain.iter().zip(scale.iter().cycle()).map(|(weight, scale)| weight * scale).collect::<Vec<_>>()
            };
            Parameter::arranged(setup, tensor, |plain| kernel.arrange(&scaled(plain)))
        } else {
            Parameter::arranged(setup, tensor, |plain| kernel.arrange(plain))
        };
        let derived_filters = kernel.derive(weight.values());
        if !setup.is_training() && !derived_filters.is_empty() {
            // Inference reads only the derived filters, so the weights' memory can be freed.
            weight.values = AlignedBuffer::default();
        }
        let dropout = fused.dropout.map(|(node, rate)| (node, dropout_at(node, rate, 0)));
        Self { isa: setup.isa, kernel, outputs, weight, bias, derived_filters, relu: fused.slope == 0.0, dropout }
    }

    fn filters(&self) -> &[f32] {
        if self.derived_filters.is_empty() { self.weight.values() } else { &self.derived_filters }
    }
}

impl Layer for Conv {
    fn prepare(&mut self, _: &Batch, _: &[&[f32]], seed: u64) {
        self.dropout = self.dropout.map(|(node, mask)| (node, dropout_at(node, mask.rate, seed)));
    }

    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let bias_and_relu = BiasAndRelu { bias: self.bias.as_ref().map_or(&[], Parameter::values), relu: self.relu };
        self.kernel.forward(self.filters(), inputs[0], bias_and_relu, output);
        if let Some((_, mask)) = self.dropout {
            mask.drop_in_place(self.isa, output);
        }
    }

    fn backward(&mut self, BackwardPass { rule, inputs, output, gradient, input_gradients, .. }: BackwardPass) {
        // A dropped output is zero, so the ReLU's gate holds the dropout's mask too.
        let kept_factor = self.dropout.map_or(1.0, |(_, mask)| mask.kept_factor());
        let sums = self.relu.then(|| gate_and_sum(self.isa, output, kept_factor, gradient, self.outputs));
        if let Some(bias) = &mut self.bias {
            let sums = sums.unwrap_or_else(|| column_sums(self.isa, gradient, self.outputs));
            bias.update(rule).apply(self.isa, &sums);
        }
        if let Some(input_gradient) = &mut input_gradients[0] {
            self.kernel.input_gradient(self.filters(), gradient, input_gradient);
        }
        self.kernel.learn(inputs[0], gradient, self.weight.update(rule), &mut self.derived_filters);
    }

    fn store(&self, part: StatePart, weights: &mut Weights) {
        self.kernel.restore(self.weight.part(part), &mut weights.0[self.weight.tensor]);
        self.bias.iter().for_each(|bias| bias.store(part, weights));
    }

    fn multiply_adds(&self, _: &Batch, values: usize) -> MultiplyAdds {
        self.kernel.forward_multiply_adds(values)
    }

    fn gradient_multiply_adds(&self, values: usize) -> MultiplyAdds {
        self.kernel.backward_multiply_adds(values)
    }
}
