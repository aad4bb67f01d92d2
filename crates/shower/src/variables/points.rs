//! The profile of hits without a detector. The event's own hits tell the size of its cells and layers, so no other event
//! changes it.

use caloscope_core::PointIndex;
use caloscope_task::frame::{FramedHit, FramedShower};

use super::profile::{BoxPosition, LayerProfile, Profile, count_boxes};

/// Layers are made thick enough for the shower's core to fit into so many.
const LAYERS: usize = 100;
/// So many of the most energetic hits, which lie where the neighbouring cells are lit too, tell the sizes.
const PROBES: usize = 64;
/// Hits of one layer touch within so many cell sizes, which takes in a square's corners.
const TOUCHING: f64 = 1.5;
/// In mm, for an event whose hits cannot tell a size, and the least that they can.
const MIN_SIZE: f64 = 0.01;

pub fn profile(FramedShower { hits, axis }: &FramedShower) -> Profile {
    let [pitch, spacing] = pitch_and_spacing(hits);
    let core = hits.iter().filter(|hit| axis.is_none_or(|axis| axis.is_in_core(hit.across)));
    let length = core.map(|hit| hit.depth).fold(0.0, f64::max);
    let thickness = spacing.max(length / (LAYERS - 1) as f64);
    let layer_of = |hit: &FramedHit| ((hit.depth / thickness).round() as usize).min(LAYERS - 1);

    let mut layers: Vec<_> = (0..LAYERS).map(|layer| LayerProfile::empty(layer as f64 * thickness, pitch)).collect();
    hits.iter().for_each(|hit| layers[layer_of(hit)].add(hit.across, hit.energy));
    let in_cells: Vec<_> =
        hits.iter().map(|hit| (layer_of(hit), BoxPosition::FromAxis(hit.across.map(|mm| mm / pitch)))).collect();

    // Each layer gets the middle of a slab of cubes to itself.
    let side = 2.1 * TOUCHING;
    let stacked = |hit: &FramedHit| [hit.across[0] / pitch, hit.across[1] / pitch, (layer_of(hit) as f64 + 0.5) * side];
    let stacked: Vec<_> = hits.iter().map(stacked).collect();
    let index = PointIndex::new(&stacked, side);
    let mut touching_pairs = 0;
    for (number, &at) in stacked.iter().enumerate() {
        index.within(at, TOUCHING, |other, _| touching_pairs += usize::from(other < number));
    }
    let energy = hits.iter().map(|hit| f64::from(hit.energy)).sum();
    Profile { hits: hits.len(), energy, layers, touching_pairs, boxes: count_boxes(&in_cells) }
}

/// The usual distance to the nearest hit beside one, and to the nearest before or behind it, in mm. Where layers come in
/// pairs, the wider of the two steps counts, so that no layer stays empty. Either size stands in for the other.
fn pitch_and_spacing(hits: &[FramedHit]) -> [f64; 2] {
    let mut probes: Vec<&FramedHit> = hits.iter().collect();
    probes.sort_by(|a, b| b.energy.total_cmp(&a.energy));
    // Without energies to rank them by, the first hits would all be from the front of the shower.
    let contenders = probes.partition_point(|hit| hit.energy >= probes[PROBES.min(hits.len()) - 1].energy);
    let mut pitches = Vec::new();
    let mut spacings = Vec::new();
    for probe in probes[..contenders].iter().step_by(contenders.div_ceil(PROBES).max(1)) {
        let [mut beside, mut before, mut behind] = [f64::INFINITY; 3];
        for hit in hits {
            let along = hit.depth - probe.depth;
            let across = ((hit.across[0] - probe.across[0]).powi(2) + (hit.across[1] - probe.across[1]).powi(2)).sqrt();
            if along.abs().max(across) < MIN_SIZE {
                continue;
            } else if across >= along.abs() {
                beside = beside.min(across);
            } else if along < 0.0 {
                before = before.min(-along);
            } else {
                behind = behind.min(along);
            }
        }
        pitches.extend(Some(beside).filter(|mm| mm.is_finite()));
        spacings.extend([before, behind].into_iter().filter(|mm| mm.is_finite()).reduce(f64::max));
    }
    // A missing neighbour only ever makes a distance longer, so the lower quartile is safer than the median.
    let [pitch, spacing] = [pitches, spacings].map(|mut sizes| {
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 4).copied()
    });
    [pitch.or(spacing), spacing.or(pitch)].map(|size| size.unwrap_or(MIN_SIZE))
}
