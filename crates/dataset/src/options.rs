//! The reading options that a group's files have in common, as a TOML file or a command line gives them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Geometry, Result, parse_toml};
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    Axes, CellIdEncoding, ClassNames, ColumnNames, Condition, Coordinates, FirstIndex, PointCloudOrder, Source,
    StatedUnits,
};

/// Each means what it does in a [`Source`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// A built-in one, `points`, or a TOML file.
    pub detector: Option<String>,
    pub tree: Option<String>,
    pub collections: Vec<String>,
    pub columns: ColumnNames,
    pub units: StatedUnits,
    pub axes: Option<Axes>,
    pub point_cloud: Option<PointCloudOrder>,
    pub cell_id: Option<CellIdEncoding>,
    pub first_index: Option<FirstIndex>,
    pub coordinates: Option<Coordinates>,
    pub count_hits: bool,
    pub skip_bad_events: bool,
    pub calibration: Option<PathBuf>,
    pub correct_saturation: bool,
    /// All of them must hold.
    #[serde(rename = "where", deserialize_with = "one_or_several")]
    pub conditions: Vec<Condition>,
    pub class_names: Option<ClassNames>,
    pub branches: Option<Vec<String>>,
    pub truth_tree: Option<String>,
    pub labels_tree: Option<String>,
}

fn one_or_several<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Condition>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a cut in quotes, or a list of them")]
    enum Texts {
        One(String),
        Several(Vec<String>),
    }
    let texts = match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::Several(texts) => texts,
    };
    texts.iter().map(|text| text.parse().map_err(D::Error::custom)).collect()
}

impl Options {
    /// A detector's file and a calibration are sought from the folder of this one.
    pub fn read(path: &Path) -> Result<Self> {
        let options: Self = parse_toml(&fs::read_to_string(path).at(path.display())?).at(path.display())?;
        let beside = |name: String| match Path::new(&name).extension() {
            Some(_) => path.with_file_name("").join(name).display().to_string(),
            None => name,
        };
        let detector = options.detector.map(beside);
        detector.as_deref().map(str::parse::<Geometry>).transpose().at(path.display())?;
        let calibration = options.calibration.map(|table| path.with_file_name("").join(table));
        Ok(Self { detector, calibration, ..options })
    }

    /// Takes from the `others` what these leave open. The cuts of both apply.
    pub fn or(self, others: Self) -> Self {
        let mut columns = others.columns;
        columns.extend(self.columns);
        Self {
            detector: self.detector.or(others.detector),
            tree: self.tree.or(others.tree),
            collections: if self.collections.is_empty() { others.collections } else { self.collections },
            columns,
            units: self.units.or(others.units),
            axes: self.axes.or(others.axes),
            point_cloud: self.point_cloud.or(others.point_cloud),
            cell_id: self.cell_id.or(others.cell_id),
            first_index: self.first_index.or(others.first_index),
            coordinates: self.coordinates.or(others.coordinates),
            count_hits: self.count_hits || others.count_hits,
            skip_bad_events: self.skip_bad_events || others.skip_bad_events,
            calibration: self.calibration.or(others.calibration),
            correct_saturation: self.correct_saturation || others.correct_saturation,
            conditions: [others.conditions, self.conditions].concat(),
            class_names: self.class_names.or(others.class_names),
            branches: self.branches.or(others.branches),
            truth_tree: self.truth_tree.or(others.truth_tree),
            labels_tree: self.labels_tree.or(others.labels_tree),
        }
    }

    /// A source with these options, and no files yet.
    pub fn source(self) -> Result<Source> {
        Ok(Source {
            detector: self.detector.as_deref().map(str::parse).transpose()?,
            tree: self.tree,
            collections: self.collections,
            columns: self.columns,
            units: self.units,
            axes: self.axes,
            point_cloud: self.point_cloud,
            cell_id: self.cell_id,
            first_index: self.first_index,
            coordinates: self.coordinates,
            count_hits: self.count_hits,
            skip_bad_events: self.skip_bad_events,
            calibration: self.calibration,
            correct_saturation: self.correct_saturation,
            condition: Condition::all(&self.conditions)?,
            class_names: self.class_names,
            branches: self
                .branches
                .map(|names| names.into_iter().filter(|name| !["", "none"].contains(&name.trim())).collect()),
            truth_tree: self.truth_tree,
            labels_tree: self.labels_tree,
            ..Source::default()
        })
    }
}
