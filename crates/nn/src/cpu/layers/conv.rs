//! Convolutions and dense layers.

use caloscope_kernels::{Buffer, ConvShape, Convolution, Finish, column_sums, elementwise};

use super::{Backward, Fused, Layer, Setup, norm::BatchNorm, parameter::Parameter};
use crate::{Batch, Isa, Weights, Window};

pub struct Conv {
    isa: Isa,
    kernel: Convolution,
    outputs: usize,
    weight: Parameter,
    bias: Option<Parameter>,
    /// The filters, where they are not the weights themselves.
    derived: Buffer,
    relu: bool,
}

impl Conv {
    pub fn new(setup: &Setup, number: usize, window: Window, fused: Fused) -> Self {
        let (node, input) = (&setup.graph.nodes()[number], setup.input_shape(number));
        let (outputs, tensor) = (node.shape.channels, node.tensors.start);
        let shape = ConvShape {
            size: input.map.unwrap_or([1, 1]).map(|size| size / fused.upsample),
            inputs: input.channels,
            outputs,
            kernel: window.size,
            stride: window.stride,
            padding: window.padding,
            upsample: fused.upsample,
        };
        let kernel = Convolution::new(setup.isa, shape, setup.batch);
        let mut bias = (node.tensors.len() > 1).then(|| Parameter::new(setup, tensor + 1));
        let mut weight = if let Some(norm) = fused.norm {
            let BatchNorm { scale, mut shift, .. } = BatchNorm::new(setup, norm);
            for (channel, bias) in bias.iter().flat_map(Parameter::values).enumerate() {
                shift[channel] += scale[channel] * bias;
            }
            bias = Some(Parameter { tensor, copies: [shift[..].into(), Buffer::default(), Buffer::default()] });
            let scaled =
                |plain: &[f32]| plain.iter().zip(scale.iter().cycle()).map(|(w, scale)| w * scale).collect::<Vec<_>>();
            Parameter::arranged(setup, tensor, |plain| kernel.arrange(&scaled(plain)))
        } else {
            Parameter::arranged(setup, tensor, |plain| kernel.arrange(plain))
        };
        let mut derived = Buffer::default();
        kernel.derive(weight.values(), &mut derived);
        if setup.batch.is_none() && !derived.is_empty() {
            weight.copies[0] = Buffer::default();
        }
        Self { isa: setup.isa, kernel, outputs, weight, bias, derived, relu: fused.slope == 0.0 }
    }

    fn filters(&self) -> &[f32] {
        if self.derived.is_empty() { self.weight.values() } else { &self.derived }
    }
}

impl Layer for Conv {
    fn prepare(&mut self, _: &Batch, _: &[&[f32]], _: u64) {
        self.kernel.derive(self.weight.values(), &mut self.derived);
    }

    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let finish = Finish { bias: self.bias.as_ref().map_or(&[], Parameter::values), relu: self.relu };
        self.kernel.forward(self.filters(), inputs[0], finish, output);
    }

    fn backward(&mut self, Backward { rule, inputs, output, gradient, to_inputs, .. }: Backward) {
        if self.relu {
            elementwise::map(self.isa, gradient, [output], |dy, [y]| if y > 0.0 { dy } else { 0.0 });
        }
        if let Some(bias) = &mut self.bias {
            bias.update(rule).apply(self.isa, &column_sums(self.isa, gradient, self.outputs));
        }
        if let Some(to_input) = &mut to_inputs[0] {
            self.kernel.input_gradient(self.filters(), gradient, to_input);
        }
        self.kernel.learn(inputs[0], gradient, self.weight.update(rule));
    }

    fn store(&self, copy: usize, weights: &mut Weights) {
        self.kernel.restore(&self.weight.copies[copy], &mut weights.0[self.weight.tensor]);
        self.bias.iter().for_each(|bias| bias.store(copy, weights));
    }
}
