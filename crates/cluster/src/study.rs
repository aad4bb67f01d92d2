//! What is particular to a study of clustering. The paper is "Cluster Reconstruction in Electromagnetic Calorimeters Using
//! Machine Learning Methods".

use std::{sync::Arc, time::Instant};

use caloscope_core::{Result, refuse};
use caloscope_dataset::Shower;
use caloscope_nn::{Graph, Op, Window};
use caloscope_report::{Estimate, Report};
use caloscope_task::{
    TrainedModel,
    display::draw,
    evaluate::side_by_side,
    study::{SampleTruth, StudyResults, StudyRules},
};

use crate::{
    FindClusters, Finder,
    evaluation::{Clustering, MatchFigures},
    metrics::{FinderMetrics, InterruptCheck},
    wall::flat_wall,
};

const QUANTITIES: [&str; 6] =
    ["Mean Δx [mm]", "σ(Δx) [mm]", "Mean Δy [mm]", "σ(Δy) [mm]", "Mean ΔE [MeV]", "σ(ΔE) [MeV]"];
const PUBLISHED: [(&str, [f64; 6]); 2] = [
    ("autoencoder-1", [1.99, 5.35, 0.54, 5.33, 42.39, 74.83]),
    ("autoencoder-2", [2.23, 5.37, 0.62, 5.18, 3.15, 75.46]),
];
/// The event that is shown has the median number of hits among so many.
const CANDIDATE_EVENTS: usize = 64;

impl StudyRules for FindClusters {
    fn kind(&self) -> &'static str {
        "clustering"
    }

    fn check_truth(&self, truth: &SampleTruth) -> Result<()> {
        if truth.lacks_photons {
            refuse!("it has no true photons. Give a file its `truth`, or simulate a detector with [pileup]");
        }
        Ok(())
    }

    /// The figure that tunes the classical methods. Losses cannot tell, since they may be over other bins and other events.
    fn validation_loss(&self, model: &TrainedModel, events: &dyn Fn() -> Result<Arc<[Shower]>>) -> Result<f64> {
        let events = events()?;
        let photons = || events.iter().map(|shower| shower.event.photons.as_deref().unwrap_or_default());
        let mut metrics = FinderMetrics::new(flat_wall(model.detector(), "a study of clustering")?, photons());
        let deposits: Vec<_> = events.iter().map(|shower| &shower.deposits).collect();
        for (photons, found) in photons().zip(model.runner_of::<Finder>(self)?.clusters(&deposits)) {
            metrics.add(photons, &found.clusters, &mut InterruptCheck::never())?;
        }
        // One that finds nothing has no figure, and comes last.
        Ok(if metrics.merit().is_nan() { f64::INFINITY } else { -metrics.merit() })
    }

    fn paper(&self) -> Option<&'static str> {
        Some("the paper of the autoencoders, which trains on a million events of its own simulation")
    }

    fn add_sections(&self, study: &StudyResults, report: &mut Report) -> Result<()> {
        let events = study.test_events.showers(None)?.next().transpose()?.unwrap_or_default();
        add_time(study, &events, report)?;
        if study.shows_published {
            add_published(study, report)?;
        }
        add_event(study, &events, report)
    }
}

fn add_time(study: &StudyResults, events: &[Shower], report: &mut Report) -> Result<()> {
    let deposits: Vec<_> = events.iter().map(|shower| &shower.deposits).collect();
    let times = study.models.iter().map(|studied| {
        let start = Instant::now();
        studied.model.runner().results(&deposits);
        let microseconds = 1e6 * start.elapsed().as_secs_f64() / events.len() as f64;
        (studied.name.as_str(), vec![("Time per event [µs]".to_owned(), Estimate::exactly(microseconds.round()))])
    });
    let caption = format!(
        "By the clock, for {} events on {} threads and without reading.",
        events.len(),
        rayon::current_num_threads()
    );
    report.heading("Time");
    report.table("time", &side_by_side(times), &caption)
}

fn add_published(study: &StudyResults, report: &mut Report) -> Result<()> {
    let Some(Clustering { models: results }) = study.judgement.figures().downcast_ref() else { return Ok(()) };
    let mut columns = Vec::new();
    for (studied, result) in study.models.iter().zip(results) {
        if let Some((_, figures)) = PUBLISHED.iter().find(|(name, _)| *name == studied.model.name()) {
            let MatchFigures { x, y, energy, .. } = result.window;
            columns.push((studied.name.clone(), [x.mean, x.sigma, y.mean, y.sigma, energy.mean, energy.sigma]));
            columns.push((format!("{}, published", studied.name), figures.map(Estimate::exactly)));
        }
    }
    report.heading("Beside the paper");
    if columns.is_empty() {
        report.paragraph("The paper has figures only for the autoencoders, and this study has none of them.");
        return Ok(());
    }
    let named = |figures: &[Estimate; 6]| QUANTITIES.map(str::to_owned).into_iter().zip(*figures).collect();
    let table = side_by_side(columns.iter().map(|(name, figures)| (name.as_str(), named(figures))));
    report.table("published", &table, "Matched in the window.")?;
    report.paragraph(
        "The paper finds its clusters 2 mm too low in x, and 0.6 mm in y. The detector and the photons are symmetric, so \
         a bias can only come from the method. Here the output is merged from its highest maximum down, which favours no \
         direction. A window that slides over it and merges as it goes gives a bias like the paper's: it meets a \
         cluster from the low side, and what it has summed there outweighs the peak.",
    );
    report.heading("Architectures");
    let graphs =
        study.models.iter().filter_map(|studied| Some((studied.name.as_str(), studied.model.header().graph()?)));
    report.facts(&graphs.map(|(name, graph)| (name, layers_in_words(graph))).collect::<Vec<_>>());
    Ok(())
}

/// A network's convolutions, and what changes the map between them.
fn layers_in_words(graph: &Graph) -> String {
    let words = graph.nodes().iter().filter_map(|node| match node.op {
        Op::Conv { channels, window: Window { size: [rows, columns], .. }, .. } => {
            Some(format!("{rows} × {columns} to {channels}"))
        }
        Op::Dropout { rate, .. } => Some(format!("dropout {rate}")),
        Op::Upsample(factor) => Some(format!("upsample × {factor}")),
        Op::Add => Some("add the shortcut".to_owned()),
        _ => None,
    });
    words.collect::<Vec<_>>().join(" → ")
}

/// The paper's four panels, for each network.
fn add_event(study: &StudyResults, events: &[Shower], report: &mut Report) -> Result<()> {
    let mut candidates: Vec<_> = events.iter().take(CANDIDATE_EVENTS).collect();
    candidates.sort_by_key(|shower| shower.deposits.count());
    let Some(typical) = candidates.get(candidates.len() / 2) else { return Ok(()) };
    report.heading("One event");
    for (studied, number) in
        study.models.iter().zip(1..).filter(|(studied, _)| studied.model.header().graph().is_some())
    {
        let (_, svg) = draw(typical, studied.model.detector(), Some(&studied.model));
        let caption = format!("The crystals, the truth, and what {} makes of them.", studied.name);
        report.picture(&format!("event-{number}"), svg, &caption);
    }
    Ok(())
}
