//! How the results fall with the energy scale, dead channels and the beam's position.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_pid::Distortion;
use caloscope_report::{Axis, Estimate, Plot, Point, Series};

use super::{runs::Contender, summary::Writer};
use crate::study::{
    job::read_json,
    tasks::{FIGURES, Stressed},
};

type Figure = fn(&Stressed) -> Estimate;

impl Writer<'_> {
    pub fn add_robustness(&mut self, contenders: &[&Contender]) -> Result<BTreeMap<String, Vec<Stressed>>> {
        let mut all = Vec::new();
        for (style, leader) in contenders.iter().enumerate().filter_map(|(at, one)| Some((at, one.leader()?))) {
            if let Some(job) = &leader.run.stress {
                all.push((style, &leader.name, read_json::<Vec<Stressed>>(&self.site.input(job, FIGURES))?));
            }
        }
        let Some(detector) = self.summary.detector.detector().filter(|_| !all.is_empty()) else {
            return Ok(BTreeMap::new());
        };
        self.report.heading("Robustness");
        let pitch = detector.grid().pitch.0;
        let faults: [(_, _, _, &dyn Fn(Distortion) -> f64); 3] = [
            ("scale", "Energy scale", "every cell's energy scaled", &|with| with.energy_scale.into()),
            ("dead", "Dead channels [%]", "cells dropped at random", &|with| 100.0 * f64::from(with.dead_channels)),
            ("offset", "Beam offset [mm]", "the showers moved by whole cells", &|with| pitch * f64::from(with.shift)),
        ];
        let [signal, background] = &self.summary.classes;
        let figures: [(_, _, _, Figure); 2] = [
            (
                "rejection",
                Axis::log("Rejection"),
                format!("The rejection of {background} by a cut that keeps 99% of {signal}"),
                |at| at.rejection,
            ),
            (
                "accuracy",
                Axis::percent("Accuracy [%]"),
                format!("The accuracy between {signal} and {background}"),
                |at| at.accuracy.in_percent(),
            ),
        ];
        for (fault, label, how, size) in faults {
            let has_fault = |at: &Stressed| size(at.distortion) != size(Distortion::NONE);
            for (name, y, what, figure) in figures.iter().filter(|_| all[0].2.iter().any(has_fault)) {
                let series = all.iter().flat_map(|(style, name, results)| {
                    let shown = results.iter().filter(|at| has_fault(at) || at.distortion == Distortion::NONE);
                    let mut points: Vec<_> = shown.map(|at| Point { x: size(at.distortion), y: figure(at) }).collect();
                    points.sort_by(|a, b| a.x.total_cmp(&b.x));
                    Series::joined(name, *style, points)
                });
                let plot =
                    Plot { title: String::new(), x: Axis::linear(label), y: y.clone(), series: series.collect() };
                self.report.plot(
                    &format!("{fault}-{name}"),
                    &plot,
                    &format!("{what}, with {how}. All points share their events."),
                )?;
            }
        }
        Ok(all.into_iter().map(|(_, name, results)| (name.clone(), results)).collect())
    }
}
