//! Hashes of what a detector's file means. Its comments, the order of its keys and their spelling change neither.

use xxhash_rust::xxh3::xxh3_64;

use super::{Beam, Detector, Grid, Material, Physics, Pileup, Response, Slab};
use crate::StableHash;

impl Detector {
    /// Equal for detectors that differ at most in name, beam and response: those share models and shower libraries.
    ///
    /// Model files name their libraries by it, so the text that it hashes must never change.
    pub fn geometry_id(&self) -> u64 {
        let Grid { layers, rows, columns, pitch } = self.grid();
        let Physics { list, birks, time_window } = self.physics();
        let time_window = time_window.map_or("None".to_owned(), |window| format!("Some(Time({:?}))", window.0));
        let parts = [
            format!("Grid {{ layers: {layers}, rows: {rows}, columns: {columns}, pitch: Length({:?}) }}", pitch.0),
            format!("{} mm", self.gap().0),
            format!("[{}]", join_with_commas(self.cover(), slab_text)),
            format!("[{}]", join_with_commas(self.layer(), slab_text)),
            format!("{{{}}}", join_with_commas(self.materials(), material_text)),
            format!("Physics {{ list: {list:?}, birks: Birks({:?}), time_window: {time_window} }}", birks.0),
        ];
        let mut bytes = parts.join(" ").into_bytes();
        bytes.extend(self.face.iter().map(|&exists| u8::from(exists)));
        xxh3_64(&bytes)
    }

    /// Equal for detectors that differ at most in name: those give the same events.
    pub fn identity(&self) -> u64 {
        let hash = StableHash::new("detector", 1)
            .integer("geometry", self.geometry_id())
            .integer("beam", self.beam().identity())
            .integer("response", self.response_identity());
        let Some(Pileup { max_photons, mean_energy, energy_spread, target_distance }) = self.pileup() else {
            return hash.finish();
        };
        hash.integer("max_photons", max_photons.into())
            .number("mean_energy", mean_energy.0)
            .number("energy_spread", energy_spread.0)
            .optional_number("target_distance", target_distance.map(|distance| distance.0))
            .finish()
    }

    pub fn response_identity(&self) -> u64 {
        // Every field is named, so that a new one cannot be forgotten. The dead cells are hashed sorted, further down.
        let Response {
            mip,
            threshold,
            photoelectrons_per_mip,
            photoelectrons_per_mev,
            sipm_pixels,
            noise,
            gain_spread,
            dead: _,
            dead_fraction,
            seed,
        } = *self.response();
        let hash = StableHash::new("response", 1)
            .optional_number("mip", mip.map(|mip| mip.0))
            .number("threshold", threshold.0)
            .optional_number("photoelectrons_per_mip", photoelectrons_per_mip)
            .optional_number("photoelectrons_per_mev", photoelectrons_per_mev)
            .optional_number("sipm_pixels", sipm_pixels.map(f64::from))
            .number("noise", noise.0)
            .number("gain_spread", gain_spread.0)
            .number("dead_fraction", dead_fraction.0)
            .integer("seed", seed);
        self.dead.iter().fold(hash, |hash, &cell| hash.integer("dead", cell.into())).finish()
    }
}

impl Beam {
    pub fn identity(&self) -> u64 {
        let Self { x, y, half_width, sigma, angle, azimuth } = self;
        StableHash::new("beam", 1)
            .number("x", x.0)
            .number("y", y.0)
            .number("half_width", half_width.0)
            .number("sigma", sigma.0)
            .number("angle", angle.0)
            .number("azimuth", azimuth.0)
            .finish()
    }
}

fn join_with_commas<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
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
