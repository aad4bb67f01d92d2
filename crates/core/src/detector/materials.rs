//! Slabs, and the materials that they are made of.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::keys::Keys;
use crate::{Density, Length, Result, choices};

/// The names in Geant4's database.
const GEANT4_MATERIALS: &str = include_str!("materials.txt");

/// A sheet of one material that spans its section's face.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slab {
    pub material: String,
    pub thickness: Length,
    #[serde(default)]
    pub sensitive: bool,
}

/// A mixture of Geant4's own materials.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Material {
    pub density: Density,
    pub mass_fractions: BTreeMap<String, f64>,
}

pub fn thickness(slabs: &[Slab]) -> f64 {
    slabs.iter().map(|slab| slab.thickness.0).sum()
}

/// Also respells the parts of each material as Geant4 spells them.
pub fn check_materials(materials: &mut BTreeMap<String, Material>, keys: &Keys) -> Result<()> {
    for (name, material) in materials {
        let keys = keys.at(name);
        keys.require(known_spelling(name, GEANT4_MATERIALS.lines()).is_none(), || {
            format!("Geant4 already has a material {name}. Give yours another name")
        })?;
        keys.require_positive("density", Some(material.density.0))?;
        let keys = keys.at("mass_fractions");
        for (part, share) in std::mem::take(&mut material.mass_fractions) {
            let known = known_spelling(&part, GEANT4_MATERIALS.lines()).ok_or_else(|| {
                keys.at(&part)
                    .fault(&format!("{part:?} is not one of Geant4's materials. {}", material_advice(&part, [])))
            })?;
            *material.mass_fractions.entry(known).or_default() += share;
        }
        let shares = material.mass_fractions.values();
        let add_up_to_one = shares.clone().all(|&share| share > 0.0) && (shares.sum::<f64>() - 1.0).abs() <= 1e-3;
        keys.require(add_up_to_one, || format!("the `mass_fractions` of {name} must be above zero and add up to 1"))?;
    }
    Ok(())
}

/// Also respells each slab's material as Geant4 or the file's own `materials` spell it.
pub fn check_slabs(slabs: &mut [Slab], materials: &BTreeMap<String, Material>, keys: &Keys) -> Result<()> {
    let own = || materials.keys().map(String::as_str);
    for (index, slab) in slabs.iter_mut().enumerate() {
        let keys = keys.at(index);
        keys.require_positive("thickness", Some(slab.thickness.0))?;
        slab.material = known_spelling(&slab.material, own().chain(GEANT4_MATERIALS.lines())).ok_or_else(|| {
            let advice = material_advice(&slab.material, own());
            keys.at("material").fault(&format!("unknown material {:?}. {advice}", slab.material))
        })?;
    }
    Ok(())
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
