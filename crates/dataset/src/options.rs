//! The reading options that a group's files have in common, as a TOML file or a command line gives them.

use std::{fs, path::Path};

use caloscope_core::{Context, Geometry, Result, parse_toml};
use serde::Deserialize;

use crate::{Axes, CellIdEncoding, ColumnNames, Coordinates, FirstIndex, PointCloudOrder, Source, StatedUnits};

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
    pub truth_tree: Option<String>,
    pub labels_tree: Option<String>,
}

impl Options {
    /// A detector's file is sought from the folder of this one.
    pub fn read(path: &Path) -> Result<Self> {
        let options: Self = parse_toml(&fs::read_to_string(path).at(path.display())?).at(path.display())?;
        let beside = |name: String| match Path::new(&name).extension() {
            Some(_) => path.with_file_name("").join(name).display().to_string(),
            None => name,
        };
        let detector = options.detector.map(beside);
        detector.as_deref().map(str::parse::<Geometry>).transpose().at(path.display())?;
        Ok(Self { detector, ..options })
    }

    /// Takes from the `others` what these leave open.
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
            truth_tree: self.truth_tree,
            labels_tree: self.labels_tree,
            ..Source::default()
        })
    }
}
