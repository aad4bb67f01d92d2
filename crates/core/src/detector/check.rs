//! The rules that a detector's description must obey, beyond having known keys and units.

use super::{Grid, description::Description};
use crate::{Result, choices, fault_in_toml};

const MAX_CELLS: usize = 1 << 24;
const MAX_PHOTONS: u32 = 10_000;
const MAX_HOLES: usize = 1000;
/// In photoelectrons. It is far above any real detector's, and small enough for the simulation's random draws.
const MAX_LIGHT_YIELD: f64 = 1e6;

/// The names in Geant4's database.
const GEANT4_MATERIALS: &str = include_str!("materials.txt");

/// Checks a description. It keeps the file's text, so that each error can name its line.
pub struct DescriptionChecker<'a> {
    pub toml: &'a str,
}

impl DescriptionChecker<'_> {
    /// Applies every rule. It also respells materials and the physics list as Geant4 spells them.
    pub fn check(&self, description: &mut Description) -> Result<()> {
        self.check_grid(description)?;
        self.check_outline(description)?;
        self.check_materials(description)?;
        self.check_slabs(description)?;
        self.check_physics(description)?;
        self.check_response(description)?;
        self.check_beam_and_pileup(description)
    }

    /// `path` leads to the value in the file, as [`fault_in_toml`] takes it.
    fn require(&self, holds: bool, path: &[&str], message: impl FnOnce() -> String) -> Result<()> {
        if holds { Ok(()) } else { Err(fault_in_toml(self.toml, path, &message())) }
    }

    fn require_positive(&self, path: &[&str], value: Option<f64>) -> Result<()> {
        let key = path[path.len() - 1];
        value.map_or(Ok(()), |value| {
            self.require(value > 0.0, path, || format!("`{key}` is {value}, but must be above zero"))
        })
    }

    fn require_not_negative(&self, path: &[&str], value: f64) -> Result<()> {
        self.require(value >= 0.0, path, || format!("`{}` is {value}, but must not be negative", path[path.len() - 1]))
    }

    fn check_grid(&self, description: &Description) -> Result<()> {
        let Grid { layers, rows, columns, pitch } = description.grid;
        let cells = layers.saturating_mul(rows).saturating_mul(columns);
        self.require((1..=MAX_CELLS).contains(&cells), &["grid"], || {
            format!("the grid has {layers} × {rows} × {columns} cells. It needs from 1 to {MAX_CELLS}")
        })?;
        self.require_positive(&["grid", "pitch"], Some(pitch.0))
    }

    fn check_outline(&self, Description { grid, cells, .. }: &Description) -> Result<()> {
        let Grid { rows, columns, pitch, .. } = *grid;
        self.require((0.0..pitch.0).contains(&cells.gap.0), &["cells", "gap"], || {
            format!("`gap` is {}, but must be from zero to less than the pitch, {pitch}", cells.gap)
        })?;
        self.require_positive(&["cells", "radius"], cells.radius.map(|radius| radius.0))?;
        if let Some(widths) = &cells.row_widths {
            let path = ["cells", "row_widths"];
            self.require(widths.len() == rows, &path, || {
                format!("`row_widths` has {} widths, but the grid has {rows} rows", widths.len())
            })?;
            let is_centred = |&width: &usize| width == 0 || (width <= columns && (columns - width) % 2 == 0);
            self.require(widths.iter().all(is_centred), &path, || {
                let parity = ["even", "odd"][columns % 2];
                format!("each of `row_widths` must be {parity} and at most {columns}, to lie around its row's middle")
            })?;
        }
        self.require(cells.holes.len() <= MAX_HOLES, &["cells", "holes"], || {
            format!("there are {} holes, and the limit is {MAX_HOLES}", cells.holes.len())
        })?;
        for (index, hole) in cells.holes.iter().enumerate() {
            for (key, [first, last], count) in [("rows", hole.rows, rows), ("columns", hole.columns, columns)] {
                self.require(first <= last && last < count, &["cells", "holes", &index.to_string(), key], || {
                    format!("a hole's `{key}` are its first and its last, from 0 to {}", count - 1)
                })?;
            }
        }
        Ok(())
    }

    fn check_materials(&self, Description { materials, .. }: &mut Description) -> Result<()> {
        for (name, material) in materials {
            self.require(known_spelling(name, GEANT4_MATERIALS.lines()).is_none(), &["materials", name], || {
                format!("Geant4 already has a material {name}. Give yours another name")
            })?;
            self.require_positive(&["materials", name, "density"], Some(material.density.0))?;
            let path = ["materials", name, "mass_fractions"];
            for (part, share) in std::mem::take(&mut material.mass_fractions) {
                let known = known_spelling(&part, GEANT4_MATERIALS.lines()).ok_or_else(|| {
                    let message = format!("{part:?} is not one of Geant4's materials. {}", material_advice(&part, []));
                    fault_in_toml(self.toml, &[&path[..], &[&part]].concat(), &message)
                })?;
                *material.mass_fractions.entry(known).or_default() += share;
            }
            let shares = material.mass_fractions.values();
            let add_up_to_one = shares.clone().all(|&share| share > 0.0) && (shares.sum::<f64>() - 1.0).abs() <= 1e-3;
            self.require(add_up_to_one, &path, || {
                format!("the `mass_fractions` of {name} must be above zero and add up to 1")
            })?;
        }
        Ok(())
    }

    fn check_slabs(&self, Description { cover, layer, materials, .. }: &mut Description) -> Result<()> {
        let own = || materials.keys().map(String::as_str);
        let sensitive = layer.iter().filter(|slab| slab.sensitive).count();
        self.require(sensitive == 1, &["layer"], || {
            format!("{sensitive} slabs of `layer` have `sensitive = true`, and exactly one must")
        })?;
        self.require(cover.iter().all(|slab| !slab.sensitive), &["cover"], || "`cover` cannot be sensitive".into())?;
        for (key, slabs) in [("cover", cover), ("layer", layer)] {
            for (index, slab) in slabs.iter_mut().enumerate() {
                let index = &index.to_string();
                self.require_positive(&[key, index, "thickness"], Some(slab.thickness.0))?;
                slab.material =
                    known_spelling(&slab.material, own().chain(GEANT4_MATERIALS.lines())).ok_or_else(|| {
                        let message =
                            format!("unknown material {:?}. {}", slab.material, material_advice(&slab.material, own()));
                        fault_in_toml(self.toml, &[key, index, "material"], &message)
                    })?;
            }
        }
        Ok(())
    }

    fn check_physics(&self, Description { physics, .. }: &mut Description) -> Result<()> {
        physics.list.make_ascii_uppercase();
        physics.list =
            physics.list.replace("SHIELDING", "Shielding").replace("ALLHP", "AllHP").replace("NUBEAM", "NuBeam");
        self.require_not_negative(&["physics", "birks"], physics.birks.0)?;
        self.require_positive(&["physics", "time_window"], physics.time_window.map(|window| window.0))
    }

    fn check_response(&self, Description { grid, response, .. }: &Description) -> Result<()> {
        let at = |key| ["response", key];
        self.require_positive(&at("mip"), response.mip.map(|mip| mip.0))?;
        self.require_not_negative(&at("threshold"), response.threshold.0)?;
        self.require_not_negative(&at("noise"), response.noise.0)?;
        let [per_mip, per_mev] = [response.photoelectrons_per_mip, response.photoelectrons_per_mev];
        for (key, light_yield) in [("photoelectrons_per_mip", per_mip), ("photoelectrons_per_mev", per_mev)] {
            self.require(
                light_yield.is_none_or(|light_yield| light_yield > 0.0 && light_yield <= MAX_LIGHT_YIELD),
                &at(key),
                || format!("`{key}` must be above zero and at most {MAX_LIGHT_YIELD}"),
            )?;
        }
        self.require(
            per_mip.is_none() || (response.mip.is_some() && per_mev.is_none()),
            &at("photoelectrons_per_mip"),
            || "`photoelectrons_per_mip` needs `mip`, and takes the place of `photoelectrons_per_mev`".into(),
        )?;
        self.require_positive(&at("sipm_pixels"), response.sipm_pixels.map(f64::from))?;
        self.require(response.sipm_pixels.is_none() || response.light_yield().is_some(), &at("sipm_pixels"), || {
            "`sipm_pixels` needs `photoelectrons_per_mip` or `photoelectrons_per_mev`".into()
        })?;
        for (key, share) in [("gain_spread", response.gain_spread), ("dead_fraction", response.dead_fraction)] {
            self.require((0.0..100.0).contains(&share.0), &at(key), || {
                format!("`{key}` is {share}, but must be from 0 to less than 100 %")
            })?;
        }
        let volume = grid.volume();
        let outside = response.dead.iter().position(|cell| cell.iter().zip(volume).any(|(&at, count)| at >= count));
        outside.map_or(Ok(()), |index| {
            let message = format!(
                "the dead cell {:?} is outside the grid. It is [layer, row, column], counted from 0 and below {volume:?}",
                response.dead[index]
            );
            Err(fault_in_toml(self.toml, &["response", "dead", &index.to_string()], &message))
        })
    }

    fn check_beam_and_pileup(&self, Description { grid, beam, pileup, .. }: &Description) -> Result<()> {
        if let Some((key, message)) = beam.fault(grid.half_size()) {
            return Err(fault_in_toml(self.toml, &["beam", key], &message));
        }
        let Some(pileup) = pileup else { return Ok(()) };
        self.require(grid.layers == 1, &["pileup"], || "`pileup` needs a grid of one layer".into())?;
        self.require((1..=MAX_PHOTONS).contains(&pileup.max_photons), &["pileup", "max_photons"], || {
            format!("`max_photons` must be from 1 to {MAX_PHOTONS}")
        })?;
        self.require_positive(&["pileup", "mean_energy"], Some(pileup.mean_energy.0))?;
        self.require_not_negative(&["pileup", "energy_spread"], pileup.energy_spread.0)?;
        self.require_positive(&["pileup", "target_distance"], pileup.target_distance.map(|distance| distance.0))
    }
}

/// The known name that equals `name` except for letter case.
fn known_spelling<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    // An exact match wins, since a user's materials may differ in letter case alone.
    known.filter(|known| known.eq_ignore_ascii_case(name)).max_by_key(|&known| known == name).map(str::to_owned)
}

fn material_advice<'a>(name: &str, own: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = own.into_iter().chain(GEANT4_MATERIALS.lines()).collect();
    let nearest = known_spelling(&format!("G4_{name}"), GEANT4_MATERIALS.lines()).unwrap_or_else(|| name.to_owned());
    // Only a near spelling is offered, since a list of all the hundreds of materials would not help.
    Some(choices(&nearest, known))
        .filter(|sentence| sentence.ends_with('?'))
        .unwrap_or_else(|| "Use one of Geant4's, such as G4_Fe or G4_PbWO4, or define it under [materials]".to_owned())
}

#[cfg(test)]
mod tests {
    use crate::Detector;

    fn text(name: &str) -> String {
        Detector::open(name).unwrap().into()
    }

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (name, right, wrong, message) in [
            ("ahcal", "pitch =", "pich =", "unknown key \"pich\". Did you mean \"pitch\"?"),
            ("ahcal", "\"40.3 mm\"", "40.3", "has no unit"),
            ("ahcal", "\"20 mm\"", "\"-20 mm\"", "`thickness` is -20"),
            ("ahcal", "\"20 mm\"", "\"1,000 mm\"", "thousands"),
            ("ahcal", "\"G4_Cu\"", "\"Cu\"", "unknown material \"Cu\". Did you mean \"G4_Cu\"?"),
            ("ahcal", "G4_POLYCARBONATE", "Kryptonite", "not one of Geant4's materials"),
            (
                "ahcal",
                "layer = [\n    { material = \"G4_POLYSTYRENE\", thickness = \"3 mm\", sensitive = true },",
                "layer = [",
                "exactly one",
            ),
            ("ahcal", "[grid]\nlayers = 40", "[grid]\nlayers = 40000000", "cells"),
            ("ahcal", "half_width = \"40.3 mm\"", "half_width = \"1 m\"", "the face ends"),
            ("ahcal", "mip =", "dead = [[40, 0, 0]]\nmip =", "outside the grid"),
            ("ahcal-beam", "\"7%\"", "0.07", "has no unit"),
            ("padme", "rows = [12, 16]", "rows = [12, 29]", "from 0 to 28"),
            ("padme", "row_widths = [5,", "row_widths = [6,", "must be odd"),
        ] {
            let text = text(name);
            let line = 1 + text[..text.find(right).unwrap()].matches('\n').count();
            let error = Detector::from_toml(&text.replacen(right, wrong, 1)).unwrap_err().to_string();
            assert!(error.starts_with(&format!("line {line}: ")) && error.contains(message), "{line}: {error}");
        }
    }

    #[test]
    fn a_file_as_people_type_it_gives_the_same_detector() {
        let clean = text("ahcal");
        let typed = clean.replace("pitch", "Pitch").replace("[grid]", "[GRID]").replace("material =", "Material =");
        let typed = typed.replace("G4_Fe", "g4_fe").replace("QGSP", "qgsp").replace("40.3 mm", "4,03 cm");
        let typed = Detector::from_toml(&format!("\u{feff}\n\n{typed}").replace('\n', "\r\n")).unwrap();
        assert_eq!(typed.geometry_id(), Detector::from_toml(&clean).unwrap().geometry_id());
    }
}
