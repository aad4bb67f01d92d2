//! The loss: to find each photon once, and to measure what was found.

mod detection;
mod measurement;

use caloscope_core::Photon;

use super::outputs::SeedOutputs;

/// In an event of so few photons, to invent one is worse than to lose one. So there a seed that is no photon's counts more.
const FEW_PHOTONS: usize = 4;

impl SeedOutputs<'_> {
    /// Gives the event's loss, and writes its gradient with respect to the outputs.
    pub fn loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f64 {
        gradient.fill(0.0);
        f64::from(self.detection_loss(photons, gradient) + self.measurement_loss(photons, gradient))
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Cell, Deposits};
    use caloscope_sim::StatedReadout;

    use super::{measurement::TRAINING_CUT, *};
    use crate::seeded::{
        OUTPUTS, Wall,
        outputs::{GATES, LOG_RATIO, SLOTS},
        seeds::SeededEvent,
    };

    const PHOTONS: [Photon; 3] =
        [Photon::new(-287.0, 281.0, 150.0), Photon::new(33.0, -101.0, 420.0), Photon::new(62.0, -95.0, 200.0)];

    /// Runs `check` on the outputs after so many steps down the loss.
    fn descend(steps: usize, check: impl Fn(SeedOutputs)) {
        let wall = Wall::of(&"bgo".parse().unwrap(), "heatmap").unwrap();
        let cells = [(9, 15, 30.0), (9, 16, 340.0), (9, 17, 190.0), (10, 17, 6.0), (20, 20, 9.0), (28, 0, 120.0)];
        let cells = cells.map(|(row, column, energy)| Cell { index: wall.grid.index([0, row, column]), energy });
        let event = &SeededEvent::new(&wall, &StatedReadout::default(), &Deposits::Cells(cells.into()));
        let mut values = vec![0.0; OUTPUTS * event.seeds.len()];
        let mut gradient = values.clone();
        for _ in 0..steps {
            SeedOutputs { grid: wall.grid, event, values: &values }.loss(&PHOTONS, &mut gradient);
            values.iter_mut().zip(&gradient).for_each(|(value, gradient)| *value -= 0.03 * gradient);
        }
        check(SeedOutputs { grid: wall.grid, event, values: &values });
    }

    #[test]
    fn the_outputs_of_least_loss_give_the_true_photons() {
        descend(1000, |outputs| {
            let mut clusters = outputs.clusters(0.5);
            clusters.sort_by(|a, b| a.x.total_cmp(&b.x));
            assert_eq!(clusters.len(), 3);
            for (found, photon) in clusters.iter().zip(PHOTONS) {
                assert!((found.x - photon.x).hypot(found.y - photon.y) < 0.5, "{found:?}");
                assert!((found.energy / photon.energy - 1.0).abs() < 0.02, "{found:?}");
            }
        });
    }

    #[test]
    fn the_gradient_of_the_sharing_matches_finite_differences() {
        descend(300, |outputs| {
            let found = outputs.decode(TRAINING_CUT);
            let d_sums = [0.03, -0.02, 0.01];
            let mut gradient = vec![0.0; outputs.values.len()];
            outputs.add_sharing_gradient(&found, &d_sums, &mut gradient);
            let is_shared = |at: &usize| at % OUTPUTS >= GATES || at % OUTPUTS % (GATES / SLOTS) == LOG_RATIO;
            for at in (0..gradient.len()).filter(is_shared) {
                let weighted_sum = |step: f32| {
                    let mut values = outputs.values.to_vec();
                    values[at] += step;
                    let found = SeedOutputs { values: &values, ..outputs }.decode(TRAINING_CUT);
                    found.iter().zip(d_sums).map(|(found, d_sum)| d_sum * found.sum).sum::<f32>()
                };
                assert!(((weighted_sum(0.01) - weighted_sum(-0.01)) / 0.02 - gradient[at]).abs() < 1e-3, "{at}");
            }
            assert!(gradient.iter().filter(|slope| slope.abs() > 0.02).count() > 5);
        });
    }
}
