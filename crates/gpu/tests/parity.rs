//! Each operation on our kernels against burn, forward and backward, on every instruction set that this CPU has.

use burn::backend::Flex;
use caloscope_gpu::{BurnDevice, Products};
use caloscope_nn::*;
use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

/// These lie around the vector's width and the tiles' heights, where the kernels have their special cases.
const CHANNELS: &[usize] = &[1, 2, 3, 7, 13, 16, 17, 31, 33, 48, 65, 83];
const REDUCTIONS: &[Reduce] = &[Reduce::Sum, Reduce::Mean, Reduce::Max];

struct RandomCase(Pcg64Mcg);

impl RandomCase {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    fn volume(&mut self) -> [usize; 3] {
        [self.pick(&[1, 3, 5]), self.0.random_range(1..14), self.0.random_range(1..14)]
    }

    /// Values that have a gradient, so that the operation under test must pass one back.
    fn map<'a>(&mut self, net: &'a Builder) -> Value<'a> {
        net.image().conv(self.pick(CHANNELS), 1)
    }

    fn points<'a>(&mut self, net: &'a Builder) -> Value<'a> {
        features(net).dense(self.pick(CHANNELS))
    }

    /// Points in enough dimensions that rounding does not decide their neighbours.
    fn cloud<'a>(&mut self, net: &'a Builder) -> Value<'a> {
        features(net).dense(self.pick(&[4, 7, 17, 33])).times(0.5)
    }

    fn batch(&mut self, [layers, rows, columns]: [usize; 3], occupancy: f64) -> Batch {
        let mut batch = Batch::default();
        for _ in 0..self.pick(&[3, 4, 7, 19]) {
            let cells = (0..layers * rows * columns).filter_map(|cell| {
                let place = [cell / (rows * columns), cell / columns % rows, cell % columns];
                (cell == 0 || self.0.random_bool(occupancy))
                    .then(|| (place.map(|p| p as f32), self.0.random_range(0.1..2.0)))
            });
            let timed =
                |(place, value): ([f32; 3], f32)| caloscope_nn::Point { place, value, time: 1.0 - value * value };
            batch.push_points(cells.map(timed).collect::<Vec<_>>());
        }
        batch
    }
}

fn features(net: &Builder) -> Value<'_> {
    use Feature::*;
    let features = [Value, Share, Layer, Row, Column, Radius, InclinedRadius, Slope, Time];
    let hits = net.concat(&features.map(|feature| net.points(feature)));
    net.concat(&[hits, net.points(Total).log1p()])
}

fn assert_close(ours: &[f32], reference: &[f32], scale: f32, what: &str) {
    assert_eq!(ours.len(), reference.len(), "{what}");
    let scale = reference.iter().fold(scale, |largest, value| largest.max(value.abs()));
    for (place, (ours, reference)) in ours.iter().zip(reference).enumerate() {
        assert!((ours - reference).abs() <= 1e-4 * scale, "{what}, value {place}: {ours}, not {reference}");
    }
}

/// Outputs in inference and in training, and then the weights and moments after each step.
fn trace(device: &dyn Device, graph: &Graph, weights: &Weights, batch: &Batch, rules: &[UpdateRule]) -> Vec<Weights> {
    let mut outputs = vec![device.predictor(graph, weights).predict(batch)];
    let state = LearnerState { weights: weights.clone(), moments: vec![Weights::zeros(graph); rules[0].moments()] };
    let mut learner = device.learner(graph, state, 64, Precision::F32);
    for &rule in rules {
        learner.step(batch, 7, rule, &mut |values, gradient| {
            outputs.push(values.to_vec());
            let mut random = Pcg64Mcg::seed_from_u64(3);
            for (gradient, &value) in gradient.iter_mut().zip(values) {
                // Fades out towards zero, where rounding decides whether a final ReLU passes it.
                *gradient = random.random_range(-1.0..1.0) * if value == 0.0 { 1.0 } else { value.abs().min(1.0) };
            }
        });
    }
    [vec![Weights(outputs), learner.weights()], learner.moments()].concat()
}

fn compare(
    rules: &[UpdateRule],
    cases: u64,
    occupancy: f64,
    build: impl for<'a> Fn(&mut RandomCase, &'a Builder) -> Value<'a>,
) {
    for seed in 0..cases {
        let mut case = RandomCase(Pcg64Mcg::seed_from_u64(seed));
        let net = Builder::new(case.volume());
        let graph = net.finish(build(&mut case, &net)).unwrap();
        let batch = case.batch(graph.volume(), occupancy);
        let mut weights = Weights::random(&graph, Init::Torch, seed);
        for (values, _) in weights.0.iter_mut().zip(graph.tensors()).filter(|(_, tensor)| tensor.role != Role::Weight) {
            values.iter_mut().for_each(|value| *value += case.0.random_range(-0.3..0.3));
        }
        let products = [Products::Whole, Products::Split][seed as usize % 2];
        let reference = trace(&BurnDevice::<Flex>::open(products).unwrap(), &graph, &weights, &batch, rules);
        for isa in InstructionSet::available() {
            for (part, (ours, reference)) in
                trace(&Cpu(isa), &graph, &weights, &batch, rules).iter().zip(&reference).enumerate()
            {
                // A gradient that cancels, as a bias's before a batch norm does, is judged by the others' size.
                let largest = reference.0.iter().flatten().fold(0.0_f32, |largest, value| largest.max(value.abs()));
                for (tensor, (ours, reference)) in ours.0.iter().zip(&reference.0).enumerate() {
                    let what = format!("{isa}, seed {seed}, part {part}, tensor {tensor}, {:?}", graph.nodes());
                    assert_close(ours, reference, 0.1 * largest, &what);
                }
            }
        }
    }
}

/// After one step without momentum, the first moment is the gradient.
fn check(cases: u64, build: impl for<'a> Fn(&mut RandomCase, &'a Builder) -> Value<'a>) {
    compare(&[UpdateRule::Sgd { rate: 0.0, momentum: 0.0 }], cases, 1.0, build);
}

fn check_sparse(cases: u64, build: impl for<'a> Fn(&mut RandomCase, &'a Builder) -> Value<'a>) {
    compare(&[UpdateRule::Sgd { rate: 0.0, momentum: 0.0 }], cases, 0.05, build);
}

#[test]
fn convolutions_of_any_window() {
    check(60, |case, net| {
        let size = [case.pick(&[1, 2, 3, 5, 7]), case.pick(&[1, 3, 4])];
        let window =
            Window { size, stride: case.pick(&[1, 2, 3]), padding: size.map(|size| case.0.random_range(0..size)) };
        case.map(net).conv_with(case.pick(CHANNELS), window)
    });
}

#[test]
fn square_convolutions_that_suit_winograd() {
    check(40, |case, net| {
        let size = case.pick(&[3, 5]);
        let window = Window::square(size, 1, case.0.random_range(0..size));
        net.image().conv(case.pick(&[31, 48, 83]), 1).conv_with(case.pick(&[32, 45, 70]), window)
    });
}

#[test]
fn convolutions_after_upsampling() {
    check(60, |case, net| {
        let factor = case.pick(&[2, 2, 3]);
        let size = case.pick(&[1, 3, 4, 5]);
        let window = Window::square(size, case.pick(&[1, 1, 1, 2]), case.0.random_range(0..size));
        case.map(net).upsample(factor).conv_with(case.pick(&[1, 1, 5, 32, 47]), window)
    });
}

#[test]
fn dense_layers() {
    check(20, |case, net| case.map(net).dense(case.pick(&[1, 70, 130, 600])).dense(case.pick(CHANNELS)));
}

#[test]
fn products_over_many_rows() {
    check(4, |case, net| case.map(net).upsample(5).times(1.0).conv(case.pick(&[65, 130]), 1));
}

#[test]
fn fused_activations() {
    check(20, |case, net| case.map(net).conv(case.pick(CHANNELS), 3).relu());
}

#[test]
fn batch_norms_alone_and_folded() {
    check(5, |case, net| case.map(net).conv(case.pick(CHANNELS), 3).norm().leaky_relu(0.2));
    check(20, |case, net| case.map(net).conv(case.pick(CHANNELS), 3).norm().relu());
    check(10, |case, net| case.map(net).conv_norm(case.pick(CHANNELS), Window::square(3, 2, 1)));
    check(5, |case, net| net.image().norm().conv(case.pick(CHANNELS), 1));
    check_sparse(10, |case, net| case.points(net).norm().pool_all(Reduce::Max));
}

#[test]
fn functions() {
    check(5, |case, net| case.map(net).leaky_relu(0.2));
    check(10, |case, net| case.map(net).affine(0.1, 2.0).sqrt().log1p().affine(3.0, -2.5).relu());
}

#[test]
fn dropout() {
    check(20, |case, net| case.map(net).dropout(0.3, case.pick(&[Scope::Value, Scope::Channel])).relu());
    check(5, |case, net| case.map(net).upsample(2).dropout(0.5, Scope::Value).dense(9));
    check(10, |case, net| case.map(net).conv(case.pick(&[3, 20]), 1).relu().dropout(0.3, Scope::Value).dense(9));
}

#[test]
fn sums_and_joins_of_shared_values() {
    check(20, |case, net| {
        let x = case.map(net);
        let sum = x.plus(x.conv(x.channels(), 3)).plus(x);
        net.concat(&[sum, net.image(), net.coordinates(), x, sum.plus(sum)])
    });
}

#[test]
fn pooling_of_maps() {
    check(40, |case, net| {
        let size = case.pick(&[2, 3]);
        case.map(net).pool(case.pick(REDUCTIONS), Window::square(size, case.pick(&[1, 2]), case.pick(&[0, 1])))
    });
    check(10, |case, net| case.map(net).pool_all(case.pick(REDUCTIONS)));
    check(10, |case, net| case.map(net).upsample(case.pick(&[1, 2, 3])));
}

#[test]
fn features_and_pooling_of_points() {
    check_sparse(15, |case, net| case.points(net).pool_all(case.pick(REDUCTIONS)));
    check_sparse(15, |case, net| case.points(net).pool_layers(case.pick(REDUCTIONS)).conv(5, 3));
}

#[test]
fn points_times_learned_weights() {
    check_sparse(10, |case, net| {
        let x = case.points(net);
        x.weighted_by(x.dense(1)).pool_all(Reduce::Sum)
    });
}

#[test]
fn thinning_spreading_and_slots() {
    check_sparse(10, |case, net| {
        net.limit_points(case.pick(&[1, 4, 9]));
        let x = case.points(net);
        x.plus(x.pool_all(Reduce::Mean).spread()).in_slots(case.pick(&[1, 5, 12]))
    });
}

/// Events have from one point to a few dozen, so some have fewer than k.
const NEIGHBOURS: &[usize] = &[1, 2, 5, 10];

#[test]
fn edge_convolutions() {
    check_sparse(20, |case, net| {
        case.cloud(net).edge_conv(case.pick(CHANNELS), case.pick(NEIGHBOURS), 0.2).in_slots(30)
    });
    check_sparse(20, |case, net| {
        case.cloud(net).edge_image(case.pick(CHANNELS), case.pick(NEIGHBOURS), [case.pick(&[1, 4, 18]), 7])
    });
}

#[test]
fn gravity() {
    check_sparse(20, |case, net| {
        case.cloud(net).times(0.1).gravity(case.points(net), case.pick(NEIGHBOURS)).in_slots(30)
    });
}

#[test]
fn optimisers_over_several_steps() {
    fn network<'a>(case: &mut RandomCase, net: &'a Builder) -> Value<'a> {
        case.map(net).dense(case.pick(CHANNELS))
    }
    compare(&[UpdateRule::Sgd { rate: 0.01, momentum: 0.9 }; 3], 5, 1.0, network);
    compare(&[1, 2, 3].map(|step| UpdateRule::AdamW { rate: 1e-3, decay: 0.5, step }), 5, 1.0, network);
}
