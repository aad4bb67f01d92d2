//! Bins in angle and radius around the axis, on planes. A row is a sector, from φ = −π on, and a column is a ring.

use std::{
    f64::consts::{PI, TAU},
    sync::Arc,
};

use serde::Deserialize;

use super::{
    Contact, Depths, Keys, Line, Located, Place, Reach, Segmentation, ShapeKeys, Surface, hash_volume,
    neighbours_in_rows,
};
use crate::{Length, Result, StableHash};

/// An outline draws a whole circle with so many straight sides.
const SIDES_OF_A_CIRCLE: usize = 48;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolarKeys {
    layers: usize,
    sectors: usize,
    radii: Vec<Length>,
}

impl ShapeKeys for PolarKeys {
    fn segmentation(&self, depths: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>> {
        let radii: Vec<f64> = self.radii.iter().map(|radius| radius.0).collect();
        keys.at("radii").require(radii.len() > 1 && radii[0] >= 0.0 && radii.is_sorted_by(|a, b| a < b), || {
            "`radii` are the edges of the rings: at least two, rising, and none below zero".into()
        })?;
        let volume = [self.layers, self.sectors, radii.len() - 1];
        keys.require_volume(volume)?;
        Ok(Arc::new(PolarBins { volume, radii, depths }))
    }
}

#[derive(Debug)]
struct PolarBins {
    volume: [usize; 3],
    /// The edges of the rings, in mm.
    radii: Vec<f64>,
    depths: Depths,
}

impl PolarBins {
    fn sector_angle(&self) -> f64 {
        TAU / self.volume[1] as f64
    }

    /// `sectors` counts from φ = −π, and need not be whole.
    fn point(&self, layer: usize, sectors: f64, radius: f64) -> [f64; 3] {
        let (sin, cos) = (sectors * self.sector_angle() - PI).sin_cos();
        [radius * cos, radius * sin, self.depths.of_layer(layer)]
    }
}

impl Segmentation for PolarBins {
    fn volume(&self) -> [usize; 3] {
        self.volume
    }

    fn locate(&self, [x, y, z]: [f64; 3]) -> Option<Located> {
        let [layers, sectors, _] = self.volume;
        let (layer, off_layer) = self.depths.locate(z, layers)?;
        let radius = x.hypot(y);
        let ring = self.radii.partition_point(|&edge| edge <= radius).checked_sub(1)?;
        let inner = self.radii[ring];
        let width = self.radii.get(ring + 1)? - inner;
        let off_ring = ((radius - inner) / width - 0.5).abs();
        let in_sectors = (y.atan2(x) + PI) / self.sector_angle();
        let sector = (in_sectors as usize).min(sectors - 1);
        // A whole ring has no angle of its own.
        let off_sector = if sectors == 1 { 0.0 } else { (in_sectors - sector as f64 - 0.5).abs() };
        Some(Located {
            place: [layer, sector, ring],
            off_centre: off_layer.max(off_ring).max(off_sector),
            to_border: ((0.5 - off_ring) * width).min((0.5 - off_sector) * self.sector_angle() * radius),
        })
    }

    fn centre(&self, [layer, sector, ring]: Place) -> [f64; 3] {
        self.point(layer, sector as f64 + 0.5, self.radii[ring].midpoint(self.radii[ring + 1]))
    }

    fn outline(&self, [layer, sector, ring]: Place) -> Vec<[f64; 3]> {
        let sides = SIDES_OF_A_CIRCLE.div_ceil(self.volume[1]);
        let arc = |radius: f64| {
            (0..=sides).map(move |side| self.point(layer, sector as f64 + side as f64 / sides as f64, radius))
        };
        arc(self.radii[ring + 1]).chain(arc(self.radii[ring]).rev()).collect()
    }

    fn neighbours(&self, place: Place, visit: &mut dyn FnMut(Place, Contact)) {
        let [_, sectors, rings] = self.volume;
        neighbours_in_rows(place, [Line::Closed(sectors), Line::Open(rings)], visit);
    }

    /// The width of the innermost ring, where most of a shower is.
    fn pitch(&self) -> f64 {
        self.radii[1] - self.radii[0]
    }

    fn surface(&self) -> Surface {
        Surface::Planes
    }

    fn reach(&self) -> Option<Reach> {
        self.radii.last().copied().map(Reach::FromAxis)
    }

    fn is_image(&self) -> bool {
        true
    }

    /// CaloChallenge's: the layer, the sector, and fastest the ring.
    fn has_flat_order(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        let [_, sectors, rings] = self.volume;
        format!("{rings} × {sectors} bins in radius and angle, out to {} mm", self.radii[rings])
    }

    fn add_to_hash(&self, hash: StableHash) -> StableHash {
        let hash = self.depths.add_to_hash(hash_volume(hash.text("shape", "polar"), self.volume));
        self.radii.iter().fold(hash, |hash, &radius| hash.number("radius", radius))
    }
}
