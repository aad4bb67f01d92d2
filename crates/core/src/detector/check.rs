//! From a description to its sections, by the rules that it must obey beyond having known keys and units.

use super::{
    Place, Section,
    description::{Description, SectionKeys},
    keys::Keys,
    materials::check_materials,
    section::index_among,
};
use crate::Result;

const MAX_SECTIONS: usize = 256;
/// In mm. Sections that touch may overlap by the rounding of their thicknesses.
const OVERLAP_TOLERANCE: f64 = 1e-6;

/// The sections, and the sorted indices of the cells that are listed as dead.
///
/// It also respells materials and the physics list as Geant4 spells them.
pub fn build_sections(description: &mut Description, keys: &Keys) -> Result<(Vec<Section>, Vec<u32>)> {
    check_materials(&mut description.materials, &keys.at("materials"))?;
    check_physics(description, &keys.at("physics"))?;
    description.response.check(&keys.at("response"))?;
    let mut sections: Vec<Section> = Vec::new();
    let mut dead = Vec::new();
    for (own, keys) in take_sections(description, keys)? {
        let own_dead = own.response.dead.clone();
        let section = Section::new(own, description, &sections, &keys)?;
        sections.iter().try_for_each(|earlier| check_apart(earlier, &section, &keys))?;
        dead.extend(dead_indices(&own_dead, |place| section.checked_index(place), &keys)?);
        sections.push(section);
    }
    dead.extend(dead_indices(&description.response.dead, |place| index_among(&sections, place), keys)?);
    dead.sort_unstable();
    dead.dedup();
    if let Some(timing) = description.timing {
        timing.check(&keys.at("timing"))?;
    }
    check_beam_and_pileup(description, &sections, keys)?;
    Ok((sections, dead))
}

/// Each section's keys, with their place in the file.
fn take_sections<'a>(description: &mut Description, keys: &Keys<'a>) -> Result<Vec<(SectionKeys, Keys<'a>)>> {
    let Description { name, section, grid, cells, cover, layer, .. } = description;
    if section.is_empty() {
        keys.require(grid.is_some(), || {
            "the detector has no cells. Give it a [grid], or a list of [[section]]".into()
        })?;
        let only = SectionKeys {
            name: Some(name.clone()),
            grid: grid.take(),
            cells: cells.take().unwrap_or_default(),
            cover: cover.take().unwrap_or_default(),
            layer: layer.take(),
            ..SectionKeys::default()
        };
        return Ok(vec![(only, keys.clone())]);
    }
    let at_the_top =
        [("grid", grid.is_some()), ("cells", cells.is_some()), ("cover", cover.is_some()), ("layer", layer.is_some())];
    if let Some((key, _)) = at_the_top.into_iter().find(|&(_, is_given)| is_given) {
        return Err(keys.at(key).fault(&format!("the detector has sections, so `{key}` belongs in one of them")));
    }
    let keys = keys.at("section");
    keys.require(section.len() <= MAX_SECTIONS, || {
        format!("there are {} sections, and the limit is {MAX_SECTIONS}", section.len())
    })?;
    Ok(section.drain(..).enumerate().map(|(number, own)| (own, keys.at(number))).collect())
}

fn check_apart(earlier: &Section, section: &Section, keys: &Keys) -> Result<()> {
    let names = format!("{:?} and {:?}", earlier.name, section.name);
    keys.at("name").require(!earlier.name.eq_ignore_ascii_case(&section.name), || {
        format!("two sections are called {:?}. Give each a name of its own", section.name)
    })?;
    if let (Some([_, back]), Some([front, _])) = (earlier.z_range_of_planes(), section.z_range_of_planes()) {
        return keys.require(front >= back - OVERLAP_TOLERANCE, || {
            format!(
                "the sections {names} overlap: the first ends at z = {back:.2} mm, and the second starts at {front:.2} mm. \
                 List sections from front to back, and check `z` and `gap_before`"
            )
        });
    }
    if let (Some(first), Some(second)) = (earlier.envelope(), section.envelope()) {
        let [radii, zs] = [0, 1].map(|axis| [first[axis][0].max(second[axis][0]), first[axis][1].min(second[axis][1])]);
        return keys.require([radii, zs].iter().any(|[from, to]| to - from <= OVERLAP_TOLERANCE), || {
            format!("the sections {names} overlap, at radii of {radii:.1?} mm and z of {zs:.1?} mm. Move one of them")
        });
    }
    let [table, other] = if section.envelope().is_none() { [section, earlier] } else { [earlier, section] };
    // A table's layers may be nearer to each other than its cells are wide, so only the very same position is a clash.
    let is_taken =
        |centre| other.cell_around(centre).is_some_and(|at| other.envelope().is_some() || at.off_centre < 1e-3);
    for place in table.indices.clone().map(|index| table.place(index)).filter(|&place| table.has_cell(place)) {
        let centre = table.segmentation.centre(place);
        keys.require(!is_taken(centre), || {
            format!("the sections {names} overlap: both have a cell at {centre:.2?} mm. List each cell once")
        })?;
    }
    let shared_id =
        table.segmentation.ids().into_iter().filter(|&id| other.segmentation.place_of_id(id).is_some()).min();
    shared_id.map_or(Ok(()), |id| {
        Err(keys
            .fault(&format!("the sections {names} both list the cell ID {}. List each cell once", id.cast_unsigned())))
    })
}

fn dead_indices(places: &[Place], index: impl Fn(Place) -> Option<u32>, keys: &Keys) -> Result<Vec<u32>> {
    let checked = |(number, &place): (usize, &Place)| {
        index(place).ok_or_else(|| {
            let message =
                format!("the dead cell {place:?} is outside the grid. It is [layer, row, column], counted from 0");
            keys.at("response").at("dead").at(number).fault(&message)
        })
    };
    places.iter().enumerate().map(checked).collect()
}

fn check_physics(Description { physics, .. }: &mut Description, keys: &Keys) -> Result<()> {
    physics.list.make_ascii_uppercase();
    physics.list = physics.list.replace("SHIELDING", "Shielding").replace("ALLHP", "AllHP").replace("NUBEAM", "NuBeam");
    keys.require_not_negative("birks", Some(physics.birks.0))?;
    keys.require_positive("photonuclear_limit", physics.photonuclear_limit.map(|limit| limit.0))?;
    keys.require_positive("time_window", physics.time_window.map(|window| window.0))
}

fn check_beam_and_pileup(
    Description { beam, pileup, .. }: &Description,
    sections: &[Section],
    keys: &Keys,
) -> Result<()> {
    // A detector that cannot be simulated has no face for the beam to miss.
    if let Some((key, message)) = beam.fault(sections[0].segmentation.half_size(0).unwrap_or([f64::INFINITY; 2])) {
        return Err(keys.at("beam").at(key).fault(&message));
    }
    pileup.map_or(Ok(()), |pileup| pileup.check(&keys.at("pileup")))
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
