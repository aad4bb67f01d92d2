//! Settles which detector the events are read with.

use caloscope_core::{Error, Geometry, Result, Section};
use caloscope_io::Contents;

use crate::Source;

/// The source's detector, else that of its files, else the model's. All of those must agree.
pub fn settle_detector(source: &Source, contents: &[Contents], model: Option<&Geometry>) -> Result<Option<Geometry>> {
    let mut named = source.files.iter().zip(contents).filter_map(|(input, contents)| {
        Some((format!("{} is from", input.path.display()), Geometry::from(contents.header.detector.clone()?)))
    });
    let (claim, geometry) = match (&source.detector, named.next()) {
        (Some(geometry), _) => ("«detector» names".to_owned(), geometry.clone()),
        (None, None) => return Ok(model.cloned()),
        (None, Some((claim, geometry))) => {
            if let Some((other_claim, other)) = named.find(|(_, other)| !other.matches(&geometry)) {
                let other = distinct_name(&other, &geometry);
                let name = geometry.name();
                return Err(Error::WrongDetector(format!(
                    "{claim} the detector {name}, but {other_claim} {other}. Read them separately"
                )));
            }
            (claim, geometry)
        }
    };
    match model {
        Some(model) if !model.matches(&geometry) => {
            let fix = if model.detector().is_none() {
                "Add «detector=points»"
            } else {
                "Give a «model» for this detector, or train one"
            };
            Err(Error::WrongDetector(format!(
                "{claim} the detector {}, but the model is for {}. {fix}",
                geometry.name(),
                distinct_name(model, &geometry)
            )))
        }
        Some(points @ Geometry::Points(_)) => Ok(Some(points.clone())),
        _ => Ok(Some(geometry)),
    }
}

/// Names a detector so that it cannot be taken for the `other`.
fn distinct_name(geometry: &Geometry, other: &Geometry) -> String {
    let name = geometry.name();
    if name == other.name() { format!("another {name}, with a different geometry or physics") } else { name.to_owned() }
}

/// Such as "40 layers of 18 × 18 squares of 40.3 mm at z = 0.0 to 1170.0 mm".
pub fn describe_cells(section: &Section) -> String {
    let layers = section.volume[0];
    let [first, last] = [0, layers - 1].map(|layer| section.segmentation.centre([layer, 0, 0])[2]);
    let cells = section.segmentation.describe();
    match (layers, section.is_planar()) {
        (1, true) => format!("one layer of {cells} at z = {first:.1} mm"),
        (1, false) => format!("one layer of {cells}"),
        (_, true) => format!("{layers} layers of {cells} at z = {first:.1} to {last:.1} mm"),
        (_, false) => format!("{layers} layers of {cells}"),
    }
}
