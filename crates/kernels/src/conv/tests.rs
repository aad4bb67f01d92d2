//! Each algorithm against the definition of a convolution, in both precisions. bf16 is emulated on the instruction sets
//! that lack it, so these tests cover it on any CPU.

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use super::{direct::Direct, narrow::Narrow, winograd::Winograd, *};
use crate::{
    UpdateRule,
    precision::{pair, unpair},
};

const BF16: Precisions = Precisions { forward: Precision::Bf16, backward: Precision::Bf16 };
/// The relative error of a sum of products whose two factors are rounded to bf16.
const BF16_ERROR: f32 = 0.0024;

struct Case {
    shape: ConvShape,
    weights: Vec<f32>,
    input: Vec<f32>,
    output_gradient: Vec<f32>,
}

impl Case {
    fn random(shape: ConvShape, events: usize, random: &mut Pcg64Mcg) -> Self {
        let mut values = |count| (0..count).map(|_| random.random_range(-1.0..1.0)).collect();
        let [sources, targets] = shape.pixels();
        Self {
            shape,
            weights: values(shape.taps() * shape.inputs * shape.outputs),
            input: values(events * sources * shape.inputs),
            output_gradient: values(events * targets * shape.outputs),
        }
    }

    fn rounded(&self) -> Self {
        let [weights, input, output_gradient] = [&self.weights, &self.input, &self.output_gradient]
            .map(|values| values.iter().map(|&value| unpair(pair(value, 0.0))[0]).collect());
        Self { shape: self.shape, weights, input, output_gradient }
    }

    /// The output, the input's gradient and the weights' gradient.
    fn by_definition(&self) -> [Vec<f32>; 3] {
        let ConvShape { inputs, outputs, .. } = self.shape;
        let [sources, targets] = self.shape.pixels();
        let mut results = [&self.output_gradient, &self.input, &self.weights].map(|like| vec![0.0; like.len()]);
        for row in 0..self.output_gradient.len() / outputs {
            for (source, tap) in self.shape.reads(row % targets) {
                for pair in 0..inputs * outputs {
                    let x = (row / targets * sources + source) * inputs + pair / outputs;
                    let y = row * outputs + pair % outputs;
                    let w = tap * inputs * outputs + pair;
                    results[0][y] += self.input[x] * self.weights[w];
                    results[1][x] += self.output_gradient[y] * self.weights[w];
                    results[2][w] += self.input[x] * self.output_gradient[y];
                }
            }
        }
        results
    }

    /// As [`Self::by_definition`].
    fn by(&self, algorithm: impl ConvAlgorithm + 'static) -> [Vec<f32>; 3] {
        let convolution = Convolution { shape: self.shape, algorithm: Box::new(algorithm) };
        let mut results = [&self.output_gradient, &self.input, &self.weights].map(|like| vec![f32::NAN; like.len()]);
        let mut weights = convolution.arrange(&self.weights);
        let mut derived = convolution.derive(&weights);
        let filters = if derived.is_empty() { &weights } else { &derived };
        convolution.forward(filters, &self.input, BiasAndRelu::default(), &mut results[0]);
        convolution.input_gradient(filters, &self.output_gradient, &mut results[1]);
        // After one step without momentum, the velocity is the gradient.
        let mut velocity = vec![0.0; weights.len()];
        let rule = UpdateRule::Sgd { rate: 0.5, momentum: 0.0 };
        let update = Update { rule, weights: &mut weights, moments: [&mut velocity, &mut []] };
        convolution.learn(&self.input, &self.output_gradient, update, &mut derived);
        convolution.restore(&velocity, &mut results[2]);
        let bits = |filters: &[f32]| filters.iter().map(|word| word.to_bits()).collect::<Vec<_>>();
        assert!(bits(&derived) == bits(&convolution.derive(&weights)), "the filters follow the weights that moved");
        results
    }
}

/// Each error is the length of the difference, relative to the length of the expected values.
fn assert_within(results: &[Vec<f32>; 3], expected: &[Vec<f32>; 3], limits: [f32; 3], what: &str) {
    for (pass, (results, expected)) in results.iter().zip(expected).enumerate() {
        let difference: f32 = results.iter().zip(expected).map(|(ours, right)| (ours - right).powi(2)).sum();
        let length: f32 = expected.iter().map(|right| right * right).sum();
        let error = (difference / length.max(f32::MIN_POSITIVE)).sqrt();
        assert!(error <= limits[pass], "{what}, pass {pass}: off by {error}");
    }
}

fn pick(random: &mut Pcg64Mcg, choices: &[usize]) -> usize {
    *choices.choose(random).unwrap()
}

fn random_shape(random: &mut Pcg64Mcg, kernel: [usize; 2], channels: [&[usize]; 2]) -> ConvShape {
    ConvShape {
        size: kernel.map(|taps| taps + random.random_range(0..8)),
        inputs: pick(random, channels[0]),
        outputs: pick(random, channels[1]),
        kernel,
        stride: 1,
        padding: kernel.map(|taps| random.random_range(0..taps)),
        upsample: 1,
    }
}

#[test]
fn direct_bf16_is_exactly_the_product_of_the_rounded_factors() {
    let random = &mut Pcg64Mcg::seed_from_u64(1);
    for number in 0..24 {
        let kernel = [pick(random, &[1, 2, 3]), pick(random, &[1, 3])];
        let channels: &[usize] = &[1, 16, 17, 34, 47, 83];
        let (shape, events) = match number {
            // Sums of several passes, and a batch of many chunks.
            0 => (ConvShape::dense(1101, 1030), 3),
            1 => (ConvShape::dense(19, 70), 3501),
            _ => {
                let shape = random_shape(random, kernel, [channels; 2]);
                (ConvShape { stride: pick(random, &[1, 2]), ..shape }, pick(random, &[1, 2, 5]))
            }
        };
        let case = Case::random(shape, events, random);
        for (precisions, expected) in [(Precisions::F32, case.by_definition()), (BF16, case.rounded().by_definition())]
        {
            for isa in InstructionSet::available() {
                let what = format!("{isa}, {precisions:?}, {shape:?}");
                assert_within(&case.by(Direct::new(isa, shape, precisions)), &expected, [1e-5; 3], &what);
            }
        }
    }
}

#[test]
fn each_winograd_scheme_amplifies_rounding_no_more_than_is_known() {
    let random = &mut Pcg64Mcg::seed_from_u64(2);
    for (points, amplification) in [(4, 1.7), (5, 2.6), (6, 5.3), (7, 9.5), (8, 21.0)] {
        // Each of these has a coarse kernel of that side.
        for (taps, upsample, side) in [(3, 1, 3), (5, 2, 3), (5, 1, 5)].into_iter().filter(|scheme| scheme.2 < points) {
            let shape = random_shape(random, [taps; 2], [&[16, 19, 34]; 2]);
            let padding = if upsample > 1 { 2 } else { shape.padding[0] };
            let shape = ConvShape { padding: [padding; 2], upsample, ..shape };
            let case = Case::random(shape, pick(random, &[1, 3, 7]), random);
            let expected = case.by_definition();
            for isa in InstructionSet::available() {
                for (precisions, limit) in [(Precisions::F32, 1e-5), (BF16, 1.5 * amplification * BF16_ERROR)] {
                    let results = case.by(Winograd::new(isa, shape, precisions, points + 1 - side));
                    assert_within(
                        &results,
                        &expected,
                        [limit; 3],
                        &format!("{isa}, {precisions:?}, {points}, {shape:?}"),
                    );
                }
            }
        }
    }
}

#[test]
fn large_maps_are_worked_through_in_stretches_of_tiles() {
    let random = &mut Pcg64Mcg::seed_from_u64(5);
    let isa = InstructionSet::best();
    for (taps, upsample) in [(3, 1), (5, 2)] {
        let kernel = [taps; 2];
        let shape = ConvShape { size: [29, 21], kernel, padding: [taps / 2; 2], upsample, ..ConvShape::dense(17, 18) };
        let case = Case::random(shape, 3, random);
        let expected = case.by_definition();
        for (precisions, limit) in [(Precisions::F32, 1e-5), (BF16, 2.5 * BF16_ERROR)] {
            assert_within(&case.by(Winograd::new(isa, shape, precisions, 2)), &expected, [limit; 3], "Winograd");
            assert_within(&case.by(Direct::new(isa, shape, precisions)), &expected, [limit; 3], "direct");
        }
    }
}

#[test]
fn narrow_convolutions_are_right_with_and_without_upsampling() {
    let random = &mut Pcg64Mcg::seed_from_u64(3);
    for (kernel, upsample, outputs) in [([3, 3], 1, 1), ([3, 3], 2, 1), ([1, 3], 1, 5), ([2, 1], 2, 2), ([2, 2], 3, 1)]
    {
        for _ in 0..3 {
            let shape = ConvShape { upsample, ..random_shape(random, kernel, [&[1, 7, 48], &[outputs]]) };
            assert!(narrow::suits(&shape));
            let case = Case::random(shape, 3, random);
            for isa in InstructionSet::available() {
                let what = format!("{isa}, {shape:?}");
                assert_within(&case.by(Narrow::new(isa, shape)), &case.by_definition(), [1e-5; 3], &what);
            }
        }
    }
}

#[test]
fn bf16_gives_the_same_bits_on_any_number_of_threads() {
    let random = &mut Pcg64Mcg::seed_from_u64(4);
    let isa = InstructionSet::best();
    let map = ConvShape { size: [13, 11], kernel: [3, 3], padding: [1, 1], ..ConvShape::dense(33, 80) };
    let maps = Case::random(map, 21, random);
    let rows = Case::random(ConvShape::dense(33, 80), 5001, random);
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| [maps.by(Winograd::new(isa, map, BF16, 4)), rows.by(Direct::new(isa, rows.shape, BF16))])
    });
    assert!(one == three);
}
