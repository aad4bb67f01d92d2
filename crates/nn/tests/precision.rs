//! Which precision a training runs in, also when it moves to another machine. bf16 is emulated, so any CPU will do.

use std::{ops::ControlFlow, path::Path};

use caloscope_nn::*;

/// A CPU whose fastest precision is this one.
struct Machine(Precision);

impl Device for Machine {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor> {
        Cpu::default().predictor(graph, weights)
    }

    fn learner(&self, graph: &Graph, state: LearnerState, batch: usize, precision: Precision) -> Box<dyn Learner> {
        assert!(precision == Precision::F32 || self.0 == Precision::Bf16);
        Cpu::default().learner(graph, state, batch, precision)
    }

    fn fastest_precision(&self) -> Precision {
        self.0
    }
}

const WITH_BF16: Machine = Machine(Precision::Bf16);
const WITHOUT_BF16: Machine = Machine(Precision::F32);

/// Each event has twenty hits, and the answer to it is 1.
struct Showers;

impl Examples for Showers {
    type Truth = ();

    fn count(&self) -> usize {
        32
    }

    fn batch(&self, numbers: &[usize], _: usize) -> (Batch, ()) {
        let mut batch = Batch::default();
        for number in numbers {
            let hit =
                |cell: usize| ([0, cell / 5, cell % 5].map(|at| at as f32), ((number * 20 + cell) as f32).sin() + 1.1);
            batch.push((0..20).map(hit));
        }
        (batch, ())
    }

    fn loss(&self, outputs: &[f32], (): &(), gradient: &mut [f32]) -> Loss {
        gradient.iter_mut().zip(outputs).for_each(|(gradient, output)| *gradient = output - 1.0);
        Loss { sum: gradient.iter().map(|miss| 0.5 * f64::from(miss * miss)).sum(), mistakes: None }
    }
}

struct Run<'a> {
    machine: Machine,
    precision: Option<Precision>,
    checkpoint: Option<&'a Path>,
}

impl Run<'_> {
    fn train(&self, watch: &mut dyn FnMut(TrainingProgress) -> ControlFlow<()>) -> Result<TrainedWeights> {
        let net = Builder::new([1, 4, 5]);
        let graph = &net.finish(net.image().conv(16, 1).relu().conv(16, 3).relu().pool_all(Reduce::Mean).dense(1))?;
        let Self { ref machine, precision, checkpoint } = *self;
        let optimiser = Optimiser::AdamW;
        let settings =
            Training { optimiser, rate: 3e-3, schedule: Schedule::Cosine, batch: 4, epochs: 3, seed: 1, precision };
        let trainer =
            Trainer { device: machine, graph, init: Init::He, start: None, settings, checkpoint, events_id: 0 };
        trainer.train(&Showers, &Showers, watch)
    }

    /// Also returns whether it said that it had to give up bf16.
    fn finish(&self) -> Result<(TrainedWeights, bool)> {
        let mut has_fallen_back = false;
        let trained = self.train(&mut |progress| {
            has_fallen_back |= matches!(progress, TrainingProgress::ResumedWithoutBf16);
            ControlFlow::Continue(())
        })?;
        Ok((trained, has_fallen_back))
    }

    fn stop_halfway(&self) {
        let stopped = self.train(&mut |progress| match progress {
            TrainingProgress::Events(48..) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        assert!(matches!(stopped, Err(Error::Stopped)));
    }
}

fn uninterrupted(machine: Machine, precision: Option<Precision>) -> TrainedWeights {
    Run { machine, precision, checkpoint: None }.finish().unwrap().0
}

#[test]
fn the_default_is_the_fastest_and_bf16_learns_as_f32_does() {
    let in_f32 = uninterrupted(WITHOUT_BF16, None);
    let in_bf16 = uninterrupted(WITH_BF16, None);
    assert_eq!([in_f32.precision, in_bf16.precision], [Precision::F32, Precision::Bf16]);
    assert!(uninterrupted(WITH_BF16, Some(Precision::F32)).weights.0 == in_f32.weights.0);
    assert!(in_bf16.weights.0 != in_f32.weights.0);
    let [exact, rounded] = [in_f32, in_bf16].map(|trained| trained.history[2].validation_loss);
    assert!((rounded / exact - 1.0).abs() < 0.1, "{rounded}, not {exact}");
}

#[test]
fn a_resumed_training_keeps_its_precision_wherever_it_can() {
    let folder = tempfile::tempdir().unwrap();
    for (began, moves_to) in
        [Precision::F32, Precision::Bf16].into_iter().flat_map(|p| [(p, WITH_BF16), (p, WITHOUT_BF16)])
    {
        let path = folder.path().join(format!("{began}-{}", moves_to.0));
        let first = Run { machine: Machine(began), precision: None, checkpoint: Some(&path) };
        first.stop_halfway();
        let other_precision = Run { machine: WITH_BF16, precision: Some(Precision::Bf16), ..first };
        assert!(matches!(other_precision.finish(), Err(Error::OtherTraining)));
        let must_fall_back = began == Precision::Bf16 && moves_to.0 == Precision::F32;
        let (trained, has_fallen_back) = Run { machine: moves_to, ..first }.finish().unwrap();
        assert_eq!((trained.precision, has_fallen_back), (began, must_fall_back));
        assert_eq!(trained.weights.0 == uninterrupted(Machine(began), None).weights.0, !must_fall_back);
    }
}

#[test]
fn products_that_decide_neighbours_run_forward_in_f32() {
    let net = Builder::new([1, 4, 5]);
    let features = net.points(Feature::Value).dense(16).dense(32);
    let graph = net.finish(features.edge_conv(16, 3, 0.2).pool_all(Reduce::Mean).dense(1)).unwrap();
    let state = LearnerState { weights: Weights::random(&graph, Init::He, 1), moments: vec![Weights::zeros(&graph)] };
    let work = WITH_BF16.learner(&graph, state, 1, Precision::Bf16).multiply_adds(&Showers.batch(&[0], 0).0).unwrap();
    // The first layer passes no gradient back, and it and the last are too narrow for bf16.
    let [first, second, search, edges, last] = [20 * 16, 20 * 16 * 32, 210 * 32, 20 * 32 * 32, 16];
    assert_eq!(work, MultiplyAdds { f32: 2 * first + second + search + 3 * last, bf16: 2 * second + 3 * edges });
}
