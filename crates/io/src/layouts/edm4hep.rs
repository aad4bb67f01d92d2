//! EDM4hep's collections: <https://edm4hep.web.cern.ch>. Each member of a hit or of a particle is a column.

use caloscope_core::{Result, choices, refuse};

use super::contributions::ContributionColumns;
use crate::{
    Field, Layout, Table, Value,
    cell_finder::lists_ids,
    column::{Column, Shape},
    formats::BlockReader,
    names::Selection,
    table::listed,
    times::TimeUse,
};

/// Generators fill it in. A particle gun leaves it at zero, which then means that events have no weight.
pub const WEIGHT: &str = "EventHeader.weight";

const PLACED_BY_POSITION: [(Field, &str); 4] =
    [(Field::Energy, "energy"), (Field::X, "position.x"), (Field::Y, "position.y"), (Field::Z, "position.z")];
const PLACED_BY_ID: [(Field, &str); 2] = [(Field::Energy, "energy"), (Field::CellId, "cellID")];

/// The members of `MCParticles` that [`Primaries`] needs, each with the field that it helps to find.
const PARTICLE_MEMBERS: [(Field, &str); 6] = [
    (Field::Pdg, "generatorStatus"),
    (Field::Pdg, "PDG"),
    (Field::BeamEnergy, "mass"),
    (Field::BeamEnergy, "momentum.x"),
    (Field::BeamEnergy, "momentum.y"),
    (Field::BeamEnergy, "momentum.z"),
];

/// The generator's status of a particle that it hands to the simulation.
const STABLE: f64 = 1.0;

/// The collections of calorimeter hits. Clusters have an energy and a position too, but no cell.
pub fn collections(table: &Table) -> Vec<&str> {
    let with_cells = table.names().filter_map(|name| name.strip_suffix(".cellID"));
    with_cells.filter(|collection| members(table, collection, &PLACED_BY_POSITION).is_some()).collect()
}

fn members(table: &Table, collection: &str, wanted: &[(Field, &str)]) -> Option<Selection> {
    let find = |&(field, member): &(Field, &str)| {
        let wanted = format!("{collection}.{member}");
        Some((field, table.names().position(|name| name == wanted)?))
    };
    wanted.iter().map(find).collect()
}

/// The columns of some collections of hits.
#[derive(Default)]
pub struct HitColumns {
    pub hits: Selection,
    /// Where each contribution is read as a hit, the columns that lead to them.
    pub links: Selection,
}

/// The hits of the collections that the user names, or else of the only one. They are placed by their positions, or by cell IDs.
pub fn select_hits(table: &Table, layout: &Layout) -> Result<HitColumns> {
    let wanted = &layout.collections;
    let known = collections(table);
    if let Some(name) = wanted.iter().find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name))) {
        refuse!("there is no EDM4hep collection of calorimeter hits {name:?}. {}", choices(name, &known));
    }
    if wanted.is_empty() && known.len() > 1 {
        refuse!(
            "it has several collections of calorimeter hits. Add one or more of {}",
            listed(known.iter().map(|name| format!("«collection={name}»")))
        );
    }
    let is_wanted = |known: &&str| wanted.is_empty() || wanted.iter().any(|name| name.eq_ignore_ascii_case(known));
    let chosen: Vec<&str> = known.into_iter().filter(is_wanted).collect();
    let by_cell_id = layout.cell_id.is_some() || layout.detector.as_ref().is_some_and(lists_ids);
    let hit_members: &[_] = if by_cell_id { &PLACED_BY_ID } else { &PLACED_BY_POSITION };
    let time_of = |name: &str| members(table, name, &[(Field::Time, "time")]);
    let time_use = TimeUse::of(Field::Time, layout);
    let has_own_times = time_use != TimeUse::Ignored && chosen.iter().all(|name| time_of(name).is_some());
    let takes_contributions =
        time_use == TimeUse::Needed && chosen.iter().all(|name| ContributionColumns::find(table, name).is_some());
    let mut columns = HitColumns::default();
    for name in chosen {
        let mut own = members(table, name, hit_members).unwrap_or_default();
        if has_own_times {
            own.extend(time_of(name).unwrap_or_default());
        } else if let Some(contributions) = ContributionColumns::find(table, name).filter(|_| takes_contributions) {
            own[0] = (Field::Energy, contributions.energy);
            own.push((Field::Time, contributions.time));
            columns.links.extend(contributions.links);
        }
        columns.hits.extend(own);
    }
    Ok(columns)
}

/// The columns that [`Primaries`] reads, if the table has them.
pub fn select_particles(table: &Table) -> Option<Selection> {
    members(table, "MCParticles", &PARTICLE_MEMBERS)
}

/// Takes blocks that end with the columns of [`select_particles`], and gives blocks that end with [`Self::FIELDS`] instead.
///
/// Those are the code and the kinetic energy of an event's primary particle. An event with several has neither.
pub struct Primaries(pub Box<dyn BlockReader>);

impl Primaries {
    pub const FIELDS: [Field; 2] = [Field::Pdg, Field::BeamEnergy];
}

impl BlockReader for Primaries {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let Some(mut block) = self.0.next()? else { return Ok(None) };
        let particles = block.split_off(block.len() - PARTICLE_MEMBERS.len());
        let [status, pdg, mass, momentum @ ..] = &particles[..] else { return Ok(Some(block)) };
        let mut codes = Column::new(&pdg.name, Shape::Single, Field::Pdg.values());
        let mut energies = Column::new(&mass.name, Shape::Single, Field::BeamEnergy.values());
        for row in 0..status.rows.len() {
            let mut primaries = (0..status.count(row)).filter(|&item| status.number(row, item) == Some(STABLE));
            let primary = primaries.next().filter(|_| primaries.next().is_none());
            let member = |column: &Column| column.number(row, primary?);
            let squared_momentum: Option<f64> = momentum.iter().map(|axis| Some(member(axis)?.powi(2))).sum();
            let energy = member(mass).zip(squared_momentum).map(|(mass, squared)| kinetic_energy(mass, squared));
            codes.push(member(pdg).map_or(Value::Missing, |code| Value::Integer(code as i64)))?;
            energies.push(energy.map_or(Value::Missing, Value::Float))?;
        }
        block.extend([codes, energies]);
        Ok(Some(block))
    }
}

/// It is rounded to five digits, so that a gun's one energy stays one number in any direction.
fn kinetic_energy(mass: f64, squared_momentum: f64) -> f32 {
    let energy = (squared_momentum + mass * mass).sqrt() - mass;
    format!("{energy:.4e}").parse().unwrap_or(energy as f32)
}
