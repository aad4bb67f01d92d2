//! Finds the arrays of a table that hold the energy of every cell: one for the detector, or one for each section.

use std::{slice, sync::LazyLock};

use caloscope_core::{Context, Detector, Error, Result, Section, invalid};

use super::{
    cell_order::{CellOrder, common_volume, flat_lengths},
    point_cloud,
};
use crate::{Field, Form, Heading, Layout, Table, axes::shape_text, names::is_alike, table::listed};

static BUILT_IN: LazyLock<Vec<Detector>> =
    LazyLock::new(|| Detector::built_in_names().filter_map(|name| Detector::open(name).ok()).collect());

/// The name of CaloChallenge's array of voxels.
const CALOCHALLENGE_ARRAY: &str = "showers";
const CALOCHALLENGE_ADVICE: &str =
    "If they are CaloChallenge's, give the XML file of their data set, as in «detector=binning.xml»";

/// A column of a table that holds images.
pub struct ImageArray {
    pub column: usize,
    pub order: CellOrder,
}

/// Whether a row of the column can be an image. A flat one can if it has a value for each cell.
pub fn could_hold_images(column: &Heading, layout: &Layout) -> bool {
    let has_length = |detector: &Detector, length| flat_lengths(detector.sections()).contains(length);
    match (&column.form, column.form.axes(), &layout.detector) {
        (Form::List, ..) => layout.axes.is_some(),
        (_, [], _) => false,
        _ if column.name == CALOCHALLENGE_ARRAY => true,
        (_, [length], Some(detector)) => has_length(detector, length),
        (_, [length], None) => BUILT_IN.iter().any(|detector| has_length(detector, length)),
        _ => true,
    }
}

/// The array of each section, if the detector has several and the table names one for each.
pub fn arrays_of_sections(table: &Table, detector: &Detector) -> Option<Vec<usize>> {
    let array_of = |(number, section): (usize, &Section)| {
        let names = [section.name.clone(), format!("layer_{number}")];
        let is_array = |column: &Heading| matches!(column.form, Form::Array(_) | Form::List);
        names.iter().find_map(|name| table.columns.iter().position(|own| is_alike(name, &own.name) && is_array(own)))
    };
    (detector.sections().len() > 1).then(|| detector.sections().iter().enumerate().map(array_of).collect())?
}

/// CaloGAN's detector, if a table has the names and shapes of its arrays, which no other detector's have.
pub fn calogan_of(tables: &[Table]) -> Option<Detector> {
    let has_arrays_of = |table: &Table, detector: &Detector| {
        let has_array = |Section { name, volume: [_, rows, columns], .. }: &Section| {
            table
                .columns
                .iter()
                .any(|column| column.name == *name && column.form.axes() == [*rows as u64, *columns as u64])
        };
        detector.sections().iter().all(has_array)
    };
    let table = tables.iter().find(|table| table.names().any(|name| name == "layer_0"))?;
    Detector::open("calogan").ok().filter(|calogan| has_arrays_of(table, calogan))
}

impl ImageArray {
    pub fn find(table: &Table, layout: &Layout) -> Result<Vec<Self>> {
        if let Some(detector) = &layout.detector
            && let Some(columns) = arrays_of_sections(table, detector)
        {
            let of_section = |(column, section): (usize, &Section)| {
                let heading = &table.columns[column];
                let order = order_of(heading, &section.name, slice::from_ref(section), layout);
                Ok(Self { column, order: order.at(format_args!("array {:?}", heading.name))? })
            };
            return columns.into_iter().zip(detector.sections()).map(of_section).collect();
        }
        let column = only_array(table, layout)?;
        let heading = &table.columns[column];
        let detector = layout.detector.as_ref().ok_or_else(|| no_detector(heading, layout))?;
        Ok(vec![Self { column, order: order_of(heading, detector.name(), detector.sections(), layout)? }])
    }
}

/// The array that is named as the energy, or else the only one with the most values in a row.
fn only_array(table: &Table, layout: &Layout) -> Result<usize> {
    let times = layout.columns.candidates(Field::Time, table);
    let rank = |at: usize| {
        let column = &table.columns[at];
        (could_hold_images(column, layout), column.form.axes().len(), column.form == Form::List, !times.contains(&at))
    };
    let highest = (0..table.columns.len()).map(rank).max();
    let best: Vec<usize> = (0..table.columns.len()).filter(|&at| Some(rank(at)) == highest).collect();
    let named = layout.columns.select([Field::Energy], table)?.pop().map(|(_, at)| at);
    let named = named.filter(|&at| matches!(table.columns[at].form, Form::Array(_) | Form::List));
    named.or_else(|| (best.len() == 1).then(|| best[0])).ok_or_else(|| {
        let options = best.iter().map(|&at| format!("«columns=energy={}»", table.columns[at].name));
        invalid!(
            "several of its arrays could be the images. Add one of {}. If each is a section's, give a «detector» whose \
             sections have their names",
            listed(options)
        )
    })
}

fn shape_of(Heading { form, rows, .. }: &Heading) -> Vec<u64> {
    [&[rows.unwrap_or(0)], form.axes()].concat()
}

/// `owner` is the name of what has these sections.
fn order_of(array: &Heading, owner: &str, sections: &[Section], layout: &Layout) -> Result<CellOrder> {
    let [flat_length, _] = flat_lengths(sections);
    let mut shape = shape_of(array);
    if array.form == Form::List {
        // Only reading tells how long the lists are.
        shape.push(flat_length);
    }
    CellOrder::new(sections, &shape, layout.axes)?.ok_or_else(|| {
        let cells = match common_volume(sections) {
            Some([layers, rows, columns]) if shape.len() > 2 || array.name != CALOCHALLENGE_ARRAY => {
                format!("whose layers, rows and columns are {layers} × {rows} × {columns}")
            }
            _ => format!("whose cells make a flat array of {flat_length}"),
        };
        let advice = if array.name == CALOCHALLENGE_ARRAY { Some(CALOCHALLENGE_ADVICE.to_owned()) } else { None };
        invalid!(
            "an array of shape {} is not images of {owner}, {cells}. Give the right «detector»{}",
            shape_text(&shape),
            point_cloud::advice(&shape).or(advice).map(|advice| format!(". {advice}")).unwrap_or_default()
        )
    })
}

fn no_detector(array: &Heading, layout: &Layout) -> Error {
    let shape = shape_of(array);
    let fitting = BUILT_IN.iter().find_map(|detector| {
        Some((detector.name(), CellOrder::new(detector.sections(), &shape, layout.axes).transpose()?.err()))
    });
    let text = shape_text(&shape);
    let fix = match (fitting, point_cloud::advice(&shape)) {
        (Some((name, error)), _) => {
            format!(
                "Their shape fits «detector={name}»{}",
                error.map(|error| format!(". Also, {error}")).unwrap_or_default()
            )
        }
        (None, Some(advice)) => {
            return invalid!(
                "its array of shape {text} does not say what it holds. {advice}. If it is images, add their «detector»"
            );
        }
        (None, None) if array.name == CALOCHALLENGE_ARRAY => {
            format!("{CALOCHALLENGE_ADVICE}. Otherwise add a «detector» that fits the shape {text}")
        }
        (None, None) => format!("Add «detector», with a grid that fits the shape {text}"),
    };
    invalid!("images do not say which detector they are from. {fix}")
}
