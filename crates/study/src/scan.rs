//! `[scan]`: settings of the detector that take a list of values. The study is run for each of them.

use std::fmt;

use caloscope_core::{Detector, Geometry, Result, choices, invalid, refuse};
use toml::{Table, Value};

const MAX_VALUES: usize = 100;

/// The detector with one value of each scanned setting. Several settings change in step.
#[derive(Clone, Debug, Default)]
pub struct ScanPoint {
    /// Each setting's path of keys, and its value. The first is the one that plots show.
    changes: Vec<(Vec<String>, Value)>,
}

impl ScanPoint {
    /// The points of a `[scan]`, whose keys are paths such as `layer.G4_Fe.thickness`.
    pub fn all_of(scan: &Table) -> Result<Vec<Self>> {
        let mut settings = Vec::new();
        collect_settings(scan, &[], &mut settings)?;
        // A size says more on an axis than the counts of cells that change with it.
        settings.sort_by_key(|(_, values)| !values.first().is_some_and(Value::is_str));
        let count = settings.first().map_or(0, |(_, values)| values.len());
        if !(2..=MAX_VALUES).contains(&count) || settings.iter().any(|(_, values)| values.len() != count) {
            refuse!(
                "each setting needs a list of 2 to {MAX_VALUES} values. Several change in step, so their lists must be equally long"
            );
        }
        let point = |at: usize| Self {
            changes: settings.iter().map(|(path, values)| (path.clone(), values[at].clone())).collect(),
        };
        Ok((0..count).map(point).collect())
    }

    /// The setting that plots show; empty without a scan.
    pub fn setting(&self) -> String {
        self.changes.first().map(|(path, _)| path.join(".")).unwrap_or_default()
    }

    /// That setting's value, as it was typed.
    pub fn value(&self) -> String {
        self.changes.first().map(|(_, value)| in_words(value)).unwrap_or_default()
    }

    pub fn apply(&self, geometry: Geometry) -> Result<Geometry> {
        if self.changes.is_empty() {
            return Ok(geometry);
        }
        let Geometry::Detector(detector) = geometry else {
            refuse!("points have no settings to [scan]. Give a detector")
        };
        let mut root = Value::Table(String::from(detector).parse().map_err(|error| invalid!("{error}"))?);
        for (path, value) in &self.changes {
            let setting = path.iter().try_fold(&mut root, |part, step| step_into(part, step));
            *setting.map_err(|error| invalid!("[scan] {}: {error}", path.join(".")))? = value.clone();
        }
        let changed = Detector::from_toml(&toml::to_string(&root).map_err(|error| invalid!("{error}"))?);
        // The line is one of a text that the user never sees.
        let without_line = |message: &str| {
            format!("[scan] with {self}: {}", message.split_once(": ").map_or(message, |(_, cause)| cause))
        };
        changed.map(Geometry::from).map_err(|error| error.reworded(without_line))
    }
}

fn collect_settings<'a>(
    table: &'a Table,
    above: &[String],
    settings: &mut Vec<(Vec<String>, &'a [Value])>,
) -> Result<()> {
    for (key, value) in table {
        let path: Vec<String> =
            above.iter().cloned().chain(key.split('.').map(|step| step.trim().to_owned())).collect();
        match value {
            Value::Array(values) => settings.push((path, values)),
            Value::Table(inner) => collect_settings(inner, &path, settings)?,
            _ => refuse!("`{}` needs a list of values, such as [\"15 mm\", \"20 mm\"]", path.join(".")),
        }
    }
    Ok(())
}

/// A table's key, which is made if it is missing; or a list's entry, by its number from 0, its name or its material.
fn step_into<'a>(part: &'a mut Value, step: &str) -> Result<&'a mut Value> {
    match part {
        Value::Table(table) => {
            let key = table.keys().find(|key| key.eq_ignore_ascii_case(step)).map_or(step, String::as_str).to_owned();
            Ok(table.entry(key).or_insert_with(|| Table::new().into()))
        }
        Value::Array(entries) => {
            let names: Vec<&str> = entries.iter().map(name_of).collect();
            let named: Vec<usize> = (0..names.len()).filter(|&at| names[at].eq_ignore_ascii_case(step)).collect();
            let place = match (step.parse::<usize>(), &named[..]) {
                (Ok(number), _) if number < names.len() => number,
                (Ok(number), _) => {
                    refuse!("the list has {} entries, counted from 0, so there is no {number}", names.len())
                }
                (_, &[only]) => only,
                (_, []) => refuse!("nothing in the list is called {step:?}. {}", choices(step, &names)),
                (_, several) => {
                    refuse!("the entries {several:?} are all {step:?}. Give one of those numbers in its place")
                }
            };
            Ok(&mut entries[place])
        }
        _ => refuse!("what comes before {step:?} is a single value, with nothing in it"),
    }
}

fn name_of(entry: &Value) -> &str {
    let is_name = |key: &str| key.eq_ignore_ascii_case("name") || key.eq_ignore_ascii_case("material");
    entry.as_table().and_then(|table| table.iter().find(|(key, _)| is_name(key))?.1.as_str()).unwrap_or_default()
}

fn in_words(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl fmt::Display for ScanPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = self.changes.iter().map(|(path, value)| format!("{} = {}", path.join("."), in_words(value)));
        f.write_str(&changes.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(scan: &str) -> Result<Vec<Detector>> {
        let points = ScanPoint::all_of(&scan.parse().unwrap())?;
        points.iter().map(|point| Ok(point.apply("cepc".parse()?)?.detector().unwrap().clone())).collect()
    }

    #[test]
    fn settings_are_found_by_name_or_number_and_change_in_step() {
        let found =
            scanned("section.hcal.layer.g4_fe.thickness = ['10 mm', '2 cm']\n'section.1.grid.layers' = [60, 40]")
                .unwrap();
        assert_eq!((found[0].sections()[1].depths.spacing, found[0].layers()), (20.0, 92));
        assert_eq!(found[1].identity(), Detector::open("cepc").unwrap().identity());
        assert!(scanned("timing.resolution = ['1 ns', '100 ps']").unwrap()[1].timing().is_some());
    }

    #[test]
    fn a_setting_that_the_detector_lacks_is_refused_with_the_nearest() {
        for (scan, message) in [
            ("section.hcall.weight = [1, 2]", "Did you mean \"hcal\"?"),
            ("section.hcal.grid.pich = ['1 mm', '2 mm']", "Did you mean \"pitch\"?"),
            ("section.hcal.gap_before = ['0 mm', '-5 mm']", "gap_before = -5 mm: the sections"),
            ("section.hcal.weight = [1]", "2 to 100 values"),
        ] {
            let error = scanned(scan).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
