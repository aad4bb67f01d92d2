//! Functions of each value, and their derivatives.

use caloscope_kernels::elementwise::{log1p, map};

use super::{BackwardPass, Layer};
use crate::{Batch, Function, InstructionSet};

pub struct Apply {
    pub isa: InstructionSet,
    pub function: Function,
}

impl Layer for Apply {
    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let isa = self.isa;
        let input = [inputs[0]];
        match self.function {
            Function::Relu => map(isa, output, input, |_, [x]| if x < 0.0 { 0.0 } else { x }),
            Function::LeakyRelu(slope) => map(isa, output, input, move |_, [x]| if x < 0.0 { slope * x } else { x }),
            Function::Sqrt => map(isa, output, input, |_, [x]| x.sqrt()),
            Function::Log1p => map(isa, output, input, |_, [x]| log1p(x)),
            Function::Affine { scale, shift } => map(isa, output, input, move |_, [x]| scale * x + shift),
        }
    }

    fn backward(&mut self, BackwardPass { inputs, output, gradient, input_gradients, .. }: BackwardPass) {
        let isa = self.isa;
        match self.function {
            Function::Relu => map(isa, gradient, [output], |dy, [y]| if y > 0.0 { dy } else { 0.0 }),
            Function::LeakyRelu(slope) => {
                map(isa, gradient, [inputs[0]], move |dy, [x]| if x > 0.0 { dy } else { slope * dy })
            }
            Function::Sqrt => map(isa, gradient, [output], |dy, [y]| 0.5 * dy / y),
            Function::Log1p => map(isa, gradient, [inputs[0]], |dy, [x]| dy / (1.0 + x)),
            Function::Affine { scale, .. } => map(isa, gradient, [], move |dy, []| scale * dy),
        }
        input_gradients.iter_mut().flatten().for_each(|input_gradient| std::mem::swap(input_gradient, gradient));
    }
}
