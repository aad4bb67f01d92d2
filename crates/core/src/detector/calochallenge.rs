//! CaloChallenge's XML file of bins, as a detector of polar bins. Its voxels then have our cells' order.

use crate::{Context, Result, invalid, refuse};

/// The file gives no depths, so layers are put this far apart, in mm.
const LAYER_SPACING: f64 = 10.0;

/// The edges of a layer's rings, and its number of sectors.
type LayerBins = (Vec<f64>, usize);

/// The TOML text of the detector, with a section for each run of equal layers.
pub fn to_toml(xml: &str, name: &str) -> Result<String> {
    let document = roxmltree::Document::parse(xml).map_err(|error| invalid!("this is not valid XML: {error}"))?;
    let named = |tag: &'static str| move |node: &roxmltree::Node| node.tag_name().name().eq_ignore_ascii_case(tag);
    let bins: Vec<_> = document.descendants().filter(named("Bin")).collect();
    let [bin] = bins[..] else {
        refuse!(
            "it has {} <Bin> elements. A detector is CaloChallenge's <Bins> with one <Bin> of <Layer>s",
            bins.len()
        );
    };
    let mut layers = Vec::new();
    for layer in bin.children().filter(named("Layer")) {
        let line = document.text_pos_at(layer.range().start).row;
        // A layer with a single edge has no voxels.
        layers.extend(Some(layer_bins(layer).at(format_args!("line {line}"))?).filter(|(radii, _)| radii.len() > 1));
    }
    if layers.is_empty() {
        refuse!("no <Layer> has two or more `r_edges`, so there are no voxels");
    }
    let section = |run: &[LayerBins]| {
        let (radii, sectors) = &run[0];
        let radii = radii.iter().map(|radius| format!("\"{radius} mm\"")).collect::<Vec<_>>().join(", ");
        let polar = format!("layers = {}, sectors = {sectors}, radii = [{radii}]", run.len());
        format!("\n[[section]]\nlayer_spacing = \"{LAYER_SPACING} mm\"\npolar = {{ {polar} }}\n")
    };
    Ok(format!(
        "name = {}\n{}",
        toml::Value::from(name),
        layers.chunk_by(|a, b| a == b).map(section).collect::<String>()
    ))
}

fn layer_bins(layer: roxmltree::Node) -> Result<LayerBins> {
    let attribute = |name: &str| {
        let found = layer.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name));
        found.map(|attribute| attribute.value()).ok_or_else(|| invalid!("this <Layer> has no `{name}`"))
    };
    let edges = attribute("r_edges")?;
    let radii = edges.split(',').map(|edge| edge.trim().parse::<f64>().ok()).collect::<Option<Vec<_>>>();
    let is_rising = |radii: &Vec<f64>| radii[0] >= 0.0 && radii.is_sorted_by(|a, b| a < b && b.is_finite());
    let Some(radii) = radii.filter(is_rising) else {
        refuse!("`r_edges` is {edges:?}, but must be rising numbers with commas between them");
    };
    let sectors = attribute("n_bin_alpha")?;
    let count = sectors.trim().parse::<usize>().ok().filter(|&count| count > 0 || radii.len() == 1);
    Ok((radii, count.ok_or_else(|| invalid!("`n_bin_alpha` is {sectors:?}, but must be a number from 1"))?))
}
