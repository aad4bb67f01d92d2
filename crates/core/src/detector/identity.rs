//! Hashes of what a detector's file means. Its comments, the order of its keys and their spelling change neither.

use xxhash_rust::xxh3::Xxh3;

use super::{
    Beam, Detector, Material, Physics, ReadoutKind, Response, Section, Slab, Timing, description::Description,
};
use crate::StableHash;

/// The hash of one square grid has a byte for each cell of a layer, so larger ones are hashed as other sections are.
const MAX_CELLS_HASHED_SINGLY: usize = 1 << 24;

pub(super) fn geometry_id(description: &Description, sections: &[Section]) -> u64 {
    let Physics { list, birks: _, time_window, photonuclear_limit: _ } = &description.physics;
    let materials = format!("{{{}}}", join_with_commas(&description.materials, material_text));
    if let [only] = sections
        && only.segmentation.is_square_grid()
        && !only.layer.is_empty()
        && only.depths.first == 0.0
        && only.indices.len() <= MAX_CELLS_HASHED_SINGLY
    {
        return square_grid_id(only, &materials, &description.physics);
    }
    let hash = StableHash::new("geometry", 1)
        .text("materials", &materials)
        .text("list", list)
        .optional_number("time_window", time_window.map(|window| window.0));
    let add_section = |hash: StableHash, section: &Section| {
        let face: Vec<u8> = section.face.iter().flatten().map(|&exists| exists.into()).collect();
        let hash = section.segmentation.add_to_hash(hash).bytes("face", &face).number("gap", section.gap.0);
        hash.text("cover", &slabs_text(&section.cover))
            .text("layer", &slabs_text(&section.layer))
            .number("birks", section.birks.0)
    };
    sections.iter().fold(hash, add_section).finish()
}

/// Model files name their libraries by it, so the text that it hashes must never change.
fn square_grid_id(section: &Section, materials: &str, Physics { list, time_window, .. }: &Physics) -> u64 {
    let [layers, rows, columns] = section.volume;
    let pitch = section.segmentation.pitch();
    let time_window = time_window.map_or("None".to_owned(), |window| format!("Some(Time({:?}))", window.0));
    let parts = [
        format!("Grid {{ layers: {layers}, rows: {rows}, columns: {columns}, pitch: Length({pitch:?}) }}"),
        format!("{} mm", section.gap.0),
        slabs_text(&section.cover),
        slabs_text(&section.layer),
        materials.to_owned(),
        format!("Physics {{ list: {list:?}, birks: Birks({:?}), time_window: {time_window} }}", section.birks.0),
    ];
    let mut hash = Xxh3::new();
    hash.update(parts.join(" ").as_bytes());
    for row in 0..rows {
        hash.update(&(0..columns).map(|column| u8::from(section.has_cell([0, row, column]))).collect::<Vec<u8>>());
    }
    hash.digest()
}

impl Detector {
    /// Equal for detectors that differ at most in name, beam, response, timing and photonuclear limit: those share models.
    pub fn geometry_id(&self) -> u64 {
        self.geometry_id
    }

    /// Equal for those that have the same photonuclear limit too: those share shower libraries.
    pub fn showers_id(&self) -> u64 {
        let Some(limit) = self.physics().photonuclear_limit else { return self.geometry_id };
        StableHash::new("showers", 1)
            .integer("geometry", self.geometry_id)
            .number("photonuclear_limit", limit.0)
            .finish()
    }

    /// Equal for detectors that differ at most in name: those give the same events.
    pub fn identity(&self) -> u64 {
        let hash = StableHash::new("detector", 1)
            .integer("geometry", self.showers_id())
            .integer("beam", self.beam_identity(self.beam()))
            .integer("response", self.response_identity());
        self.pileup().iter().fold(hash, |hash, pileup| pileup.add_to_hash(hash)).finish()
    }

    /// Equal for beams that give the same events in this detector.
    pub fn beam_identity(&self, beam: Beam) -> u64 {
        let Beam { x, y, half_width, sigma, whole_face, angle, azimuth: _, target_distance, multiplicity } = beam;
        let azimuths = beam.azimuths();
        let is_usual_spread = whole_face == self.pileup().is_some();
        let hash = StableHash::new("beam", 1)
            .number("x", x.0)
            .number("y", y.0)
            .number("half_width", half_width.0)
            .number("sigma", sigma.0)
            .number("angle", angle.low.0)
            .number("azimuth", azimuths.low.0)
            .optional_number("highest angle", (!angle.is_fixed()).then_some(angle.high.0))
            .optional_number("highest azimuth", (!azimuths.is_fixed()).then_some(azimuths.high.0))
            .optional_number("whole_face", (!is_usual_spread).then_some(whole_face.into()))
            .optional_number("target_distance", target_distance.map(|distance| distance.0));
        multiplicity.iter().fold(hash, |hash, counts| hash.text("multiplicity", &counts.to_string())).finish()
    }

    /// Of each section's response and weight, the dead cells and the timing.
    pub fn response_identity(&self) -> u64 {
        let hash = self.sections().iter().fold(StableHash::new("response", 1), add_response);
        let hash = self.dead.iter().fold(hash, |hash, &cell| hash.integer("dead", cell.into()));
        let Some(Timing { resolution, merge, bunch }) = self.timing() else { return hash.finish() };
        hash.number("resolution", resolution.0)
            .optional_number("merge", merge.map(|merge| merge.0))
            .number("bunch", bunch.0)
            .finish()
    }
}

fn add_response(hash: StableHash, section: &Section) -> StableHash {
    // Every field is named, so that a new one cannot be forgotten.
    let Response {
        mip,
        threshold,
        ref readout,
        photoelectrons_per_mip,
        photoelectrons_per_mev,
        sipm_pixels,
        noise,
        gain_spread,
        dead_fraction,
        seed,
    } = section.response;
    let hash = hash
        .optional_number("mip", mip.map(|mip| mip.0))
        .number("threshold", threshold.0)
        .optional_number("photoelectrons_per_mip", photoelectrons_per_mip)
        .optional_number("photoelectrons_per_mev", photoelectrons_per_mev)
        .optional_number("sipm_pixels", sipm_pixels.map(f64::from))
        .number("noise", noise.0)
        .number("gain_spread", gain_spread.0)
        .number("dead_fraction", dead_fraction.0)
        .integer("seed", seed);
    let hash = match readout {
        ReadoutKind::Analogue => hash,
        ReadoutKind::Thresholds(levels) => levels.iter().fold(hash, |hash, level| hash.number("level", level.0)),
        ReadoutKind::Binary => hash.text("readout", "binary"),
    };
    if section.weight == 1.0 { hash } else { hash.number("weight", section.weight) }
}

fn join_with_commas<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

fn slabs_text(slabs: &[Slab]) -> String {
    format!("[{}]", join_with_commas(slabs, slab_text))
}

fn slab_text(Slab { material, thickness, sensitive }: &Slab) -> String {
    format!("Slab {{ material: {material:?}, thickness: Length({:?}), sensitive: {sensitive} }}", thickness.0)
}

fn material_text((name, Material { density, mass_fractions }): (&String, &Material)) -> String {
    let fractions = join_with_commas(mass_fractions, |(part, share)| format!("{part:?}: {share:?}"));
    format!("{name:?}: Material {{ density: Density({:?}), mass_fractions: {{{fractions}}} }}", density.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_detectors_keep_their_hashes() {
        let found = ["ahcal", "ahcal-beam", "bgo", "padme"].map(|name| Detector::open(name).unwrap());
        assert_eq!(
            found.map(|detector| [detector.geometry_id(), detector.identity()]),
            [
                [18164474915649923710, 5293936691412456570],
                [18164474915649923710, 13243810878377655909],
                [11062101323260541398, 3931122947186244610],
                [17171857622156402366, 3179028739123069619],
            ]
        );
    }

    #[test]
    fn only_meaning_changes_the_identity() {
        let text = String::from(Detector::open("ahcal").unwrap());
        let identity = |text: String| Detector::from_toml(&text).unwrap().identity();
        let plain = identity(text.clone());
        assert_eq!(identity(format!("# A comment.\n{}", text.replace("40.3 mm", "4.03 cm"))), plain);
        assert_ne!(identity(format!("{text}noise = \"0.01 MeV\"")), plain);
        let [first, second] =
            ["[0, 0, 1], [3, 2, 1]", "[3, 2, 1], [0, 0, 1]"].map(|dead| format!("{text}dead = [{dead}]"));
        assert_eq!(identity(first.clone()), identity(second));
        assert_ne!(identity(first), plain);
    }
}
