//! The signal against one background, as the cut on the score moves.

use crate::metrics::{EFFICIENCIES, Separation};
use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Shape};

use super::{ModelScores, ScoredSample, WorkingPoint};

const SCORE_BINS: usize = 20;
const CALIBRATION_BINS: usize = 10;

/// The axes of rejection against efficiency.
pub fn rejection_frame(signal: &str, background: &str) -> Plot {
    Plot {
        title: String::new(),
        x: Axis::linear(&format!("Efficiency for {signal} [%]")).between(95.0, 100.0),
        y: Axis::log(&format!("Rejection of {background}")),
        series: Vec::new(),
    }
}

pub struct SeparationPlots<'a> {
    signal: &'a str,
    background: &'a str,
    /// Ends the name of each file.
    suffix: String,
    models: Vec<(&'a ModelScores, Separation)>,
}

impl<'a> SeparationPlots<'a> {
    pub fn new(scored: &'a ScoredSample, background: &'a str, suffix: impl ToString) -> Self {
        let models = scored.models.iter().map(|model| (model, scored.separation(model, background))).collect();
        Self { signal: &scored.signal, background, suffix: suffix.to_string(), models }
    }

    fn frame(&self) -> Plot {
        rejection_frame(self.signal, self.background)
    }

    pub fn add_rejection(&self, report: &mut Report) -> Result<()> {
        let curves = self.models.iter().flat_map(|(model, separation)| {
            let series = |shape, percents: Vec<f64>| {
                let point = |x: f64| Point { x, y: WorkingPoint::new(separation, x / 100.0).rejection };
                model.series(shape, percents.into_iter().map(point).collect())
            };
            // From 95% to 99.9% in steps of 0.05%.
            let steps = (1900..1999).map(|step| f64::from(step) / 20.0).collect();
            [series(Shape::Curve, steps), series(Shape::Markers, EFFICIENCIES.map(|share| 100.0 * share).into())]
        });
        let caption = "Rejection against efficiency, with its 68% interval. Markers are the table's working points. \
            Where no background event passes, the curve stops, and an arrow marks a lower limit.";
        report.plot(&format!("rejection-{}", self.suffix), &Plot { series: curves.collect(), ..self.frame() }, caption)
    }

    /// Efficiency and rejection against the cut, the scores' calibration, and their distributions.
    pub fn add_scores(&self, report: &mut Report) -> Result<()> {
        let Self { signal, background, suffix, .. } = self;
        let score = Axis::linear(&format!("Score for {signal} against {background}")).between(0.0, 1.0);
        let against_cut = |y: Axis, figure: &dyn Fn(&Separation, f64) -> Estimate| {
            let curve = |(model, separation): &(&ModelScores, Separation)| {
                let cuts = (1..100).map(|step| f64::from(step) / 100.0);
                model.series(Shape::Curve, cuts.map(|x| Point { x, y: figure(separation, x) }).collect())
            };
            let x = Axis::linear("Threshold on the score").between(0.0, 1.0);
            Plot { title: String::new(), x, y, series: self.models.iter().map(curve).collect() }
        };
        let y = Axis::percent(&format!("Efficiency for {signal} [%]"));
        let plot = against_cut(y, &|separation, cut| Estimate::share(&separation.efficiency(cut)).in_percent());
        report.plot(&format!("cut-efficiency-{suffix}"), &plot, "Efficiency against the cut on the score.")?;
        let mut plot =
            against_cut(self.frame().y, &|separation, cut| Estimate::rejection(&separation.passing_background(cut)));
        plot.series = plot.series.into_iter().flat_map(with_limit_markers).collect();
        report.plot(
            &format!("cut-rejection-{suffix}"),
            &plot,
            "Rejection against the cut on the score. Arrows are lower limits, where no background event passes.",
        )?;

        let caption = format!(
            "Calibration: the share of {signal} among the events in each tenth of the score, at their mean score. \
             It lies on the diagonal if the score is a probability, and the classes are mixed as in training."
        );
        report.plot(&format!("calibration-{suffix}"), &self.calibration(score.clone()), &caption)?;

        for ((model, separation), number) in self.models.iter().zip(1..) {
            let histograms = separation.histograms(SCORE_BINS);
            let plot = Plot {
                title: model.name.clone(),
                x: score.clone(),
                y: Axis::log(&format!("Fraction of events / {}", histograms[0].bin_width())),
                series: [0, 1].map(|at| Series::histogram([signal, background][at], at, &histograms[at])).into(),
            };
            let caption = format!(
                "The score p({signal}) / (p({signal}) + p({background})) for each true class, or p({signal}) from a \
                 model without the other class. An event without hits scores 0."
            );
            report.plot(&format!("scores-{suffix}-{number}"), &plot, &caption)?;
        }
        Ok(())
    }

    fn calibration(&self, x: Axis) -> Plot {
        let markers = self.models.iter().map(|(model, separation)| {
            let bins = separation.calibration(CALIBRATION_BINS).into_iter();
            model.series(
                Shape::Markers,
                bins.map(|(x, share)| Point { x, y: Estimate::share(&share).in_percent() }).collect(),
            )
        });
        let y = Axis::percent(&format!("True {} fraction [%]", self.signal)).between(0.0, 104.0);
        Plot { title: String::new(), x, y, series: markers.chain([Series::perfect_calibration()]).collect() }
    }
}

/// A curve stops where it has only lower limits, so every tenth of those gets a marker.
fn with_limit_markers(curve: Series) -> [Series; 2] {
    let limits = curve.points.iter().filter(|point| point.y.value.is_none()).step_by(10).copied().collect();
    let markers = Series { shape: Shape::Markers, points: limits, ..curve.clone() };
    [curve, markers]
}

impl ModelScores {
    pub fn series(&self, shape: Shape, points: Vec<Point>) -> Series {
        Series { name: self.name.clone(), style: self.style, shape, points }
    }
}
