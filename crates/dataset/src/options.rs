//! The reading options that a group's files have in common, as a TOML file or a command line gives them.

use std::{fs, path::Path};

use caloscope_core::{Context, Geometry, Result, parse_toml};
use serde::Deserialize;

use super::{Axes, ColumnNames, Source, StatedUnits};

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
        let (mut columns, units) = (others.columns, others.units);
        columns.extend(self.columns);
        Self {
            detector: self.detector.or(others.detector),
            tree: self.tree.or(others.tree),
            collections: if self.collections.is_empty() { others.collections } else { self.collections },
            columns,
            units: StatedUnits {
                energy: self.units.energy.or(units.energy),
                length: self.units.length.or(units.length),
            },
            axes: self.axes.or(others.axes),
        }
    }

    /// A source with these options, and no files yet.
    pub fn source(self) -> Result<Source> {
        let Self { detector, tree, collections, columns, units, axes } = self;
        let detector = detector.as_deref().map(str::parse).transpose()?;
        Ok(Source { detector, tree, collections, columns, units, axes, ..Source::default() })
    }
}
