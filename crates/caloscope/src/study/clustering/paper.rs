//! The figures of "Cluster Reconstruction in Electromagnetic Calorimeters Using Machine Learning Methods", beside ours.

use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};

use crate::evaluate::{Clustering, Matching, models::Named};

const QUANTITIES: [&str; 6] =
    ["Mean Δx [mm]", "σ(Δx) [mm]", "Mean Δy [mm]", "σ(Δy) [mm]", "Mean ΔE [MeV]", "σ(ΔE) [MeV]"];
const PUBLISHED: [(&str, [f64; 6]); 2] = [
    ("autoencoder-1", [1.99, 5.35, 0.54, 5.33, 42.39, 74.83]),
    ("autoencoder-2", [2.23, 5.37, 0.62, 5.18, 3.15, 75.46]),
];

pub fn has_figures_of(model: &str) -> bool {
    PUBLISHED.iter().any(|&(name, _)| name == model)
}

pub fn compare(finders: &[Named], results: &Clustering, report: &mut Report) -> Result<()> {
    let mut columns = Vec::new();
    let mut layers = Vec::new();
    for ((name, model), result) in finders.iter().zip(&results.models) {
        if let Some((_, figures)) = PUBLISHED.iter().find(|(published, _)| *published == model.name()) {
            let Matching { x, y, energy, .. } = result.window;
            columns.push((name.clone(), [x.mean, x.sigma, y.mean, y.sigma, energy.mean, energy.sigma]));
            columns.push((format!("{name}, published"), figures.map(Estimate::exactly)));
        }
        layers.extend(model.layers_in_words().map(|words| (name.as_str(), words)));
    }
    report.heading("Beside the paper");
    let row =
        |(at, quantity): (usize, &str)| (quantity.to_owned(), columns.iter().map(|(_, figures)| figures[at]).collect());
    let table = Table {
        row_heading: "Quantity".to_owned(),
        column_heading: "Model".to_owned(),
        columns: columns.iter().map(|(name, _)| name.clone()).collect(),
        rows: QUANTITIES.into_iter().enumerate().map(row).collect(),
    };
    report.table(
        "published",
        &table,
        "Matched in the window. The paper trains on a million events of its own simulation.",
    )?;
    report.paragraph(
        "The paper finds its clusters 2 mm too low in x, and 0.6 mm in y. The detector and the photons are symmetric, so \
         a bias can only come from the method. Here the output is merged from its highest maximum down, which favours no \
         direction. A window that slides over it and merges as it goes gives a bias like the paper's: it meets a \
         cluster from the low side, and what it has summed there outweighs the peak.",
    );
    report.heading("Architectures");
    report.facts(&layers);
    Ok(())
}
