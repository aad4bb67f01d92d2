//! The last job of a study that has several parts: one for each value of a scan, and for each task of its models.

use std::{collections::BTreeMap, fs};

use caloscope_core::{Context, Result, StableHash};
use caloscope_report::{Axis, Plot, Point, Report, Series, Table};
use caloscope_task::evaluate::Figure;
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    findings::{FINDINGS, Findings, REPORT},
    jobs::{
        files::{Environment, JobContext},
        hashing::with_texts,
    },
};

#[derive(Serialize, Deserialize)]
pub struct WriteOverview {
    pub title: String,
    /// The experiment's label for every figure.
    pub label: Option<String>,
    /// The scanned setting that plots show; empty without a scan.
    pub setting: String,
    /// By the scan's value, and then by task.
    pub parts: Vec<StudyPart>,
}

#[derive(Serialize, Deserialize)]
pub struct StudyPart {
    pub task: String,
    /// The setting's value as it was typed; empty without a scan.
    pub value: String,
    /// The job that writes this part's own report.
    pub report: JobId,
}

/// A part with what it found, and the folder that its report gets.
struct FinishedPart<'a> {
    part: &'a StudyPart,
    findings: Findings,
    folder: String,
}

impl Job for WriteOverview {
    type Environment = Environment;
    const KIND: &str = "overview";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = Findings::OUTPUTS;

    fn inputs(&self) -> Vec<JobId> {
        self.parts.iter().map(|part| part.report.clone()).collect()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { title, label, setting, parts } = self;
        let hash = with_texts(hash.text("title", title).text("setting", setting), "label", label);
        parts.iter().fold(hash, |hash, part| hash.text("task", &part.task).text("value", &part.value))
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let mut report = Report::new(&self.title, self.label.as_deref());
        let mut all =
            Findings { summary: String::new(), results: json!({}), models: BTreeMap::new(), headlines: Vec::new() };
        let mut results = Vec::new();
        for task in context.environment.registry.tasks {
            let parts = self.finished_parts(task.name(), context)?;
            if parts.is_empty() {
                continue;
            }
            report.heading(task.subject());
            let table = table(&parts);
            let caption =
                "From each model's first seed, on the test events. Each part's own report explains its figures.";
            report.table(task.name(), &table, caption)?;
            all.summary += &format!("{}\n{table}\n", task.subject());
            self.add_plots(&parts, &mut report)?;
            for FinishedPart { part, findings, folder } in parts {
                let name = if part.value.is_empty() { task.subject() } else { &part.value };
                report.attach_report(&folder, &format!("The whole report on {name}"), files_of(&part.report, context)?);
                all.models.extend(findings.models.into_iter().map(|(file, job)| (format!("{folder}-{file}"), job)));
                results.push(
                    json!({ "task": part.task, "value": part.value, "folder": folder, "results": findings.results }),
                );
            }
        }
        all.results = json!({ "setting": self.setting, "parts": results });
        all.write(report, context)
    }
}

impl WriteOverview {
    fn finished_parts(&self, task: &str, context: &JobContext) -> Result<Vec<FinishedPart<'_>>> {
        let mut finished = Vec::new();
        for (part, number) in self.parts.iter().filter(|part| part.task == task).zip(1..) {
            let findings = read_json(&context.input(&part.report, FINDINGS))?;
            finished.push(FinishedPart { part, findings, folder: format!("{task}-{number}") });
        }
        Ok(finished)
    }

    /// A plot of each headline figure against the setting, if its values are numbers in one unit.
    fn add_plots(&self, parts: &[FinishedPart], report: &mut Report) -> Result<()> {
        let Some((numbers, unit)) = numbers_with_unit(parts.iter().map(|finished| finished.part.value.as_str())) else {
            return Ok(());
        };
        let label = if unit.is_empty() { self.setting.clone() } else { format!("{} [{unit}]", self.setting) };
        for (figure, number) in figures(parts).into_iter().zip(1..) {
            let of_model = |(style, model): (usize, &str)| {
                let point = |(finished, &x): (&FinishedPart, &f64)| {
                    Some(Point { x, y: finished.figure(model, figure)?.shown() })
                };
                let mut points: Vec<Point> = parts.iter().zip(&numbers).filter_map(point).collect();
                points.sort_by(|a, b| a.x.total_cmp(&b.x));
                Series::joined(model, style, points)
            };
            let series = models(parts).into_iter().enumerate().flat_map(of_model).collect();
            let plot = Plot { title: String::new(), x: Axis::linear(&label), y: figure.axis(), series };
            // A key can hold a class's name, which is the user's text.
            let key: String =
                figure.key.chars().filter(|&letter| letter.is_ascii_alphanumeric() || letter == '_').collect();
            let name = format!("{}-{number}-{key}", parts[0].part.task);
            report.plot(&name, &plot, &format!("{}. Each value has events and models of its own.", figure.label))?;
        }
        Ok(())
    }
}

impl FinishedPart<'_> {
    fn figure(&self, model: &str, like: &Figure) -> Option<&Figure> {
        let (_, figures) = self.findings.headlines.iter().find(|(name, _)| name == model)?;
        figures.iter().find(|figure| figure.key == like.key)
    }
}

/// Each item once, in the order in which they first come.
fn distinct<T, K: PartialEq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    items.fold(Vec::new(), |mut kept: Vec<T>, item| {
        if kept.iter().all(|earlier| key(earlier) != key(&item)) {
            kept.push(item);
        }
        kept
    })
}

fn models<'a>(parts: &'a [FinishedPart]) -> Vec<&'a str> {
    distinct(parts.iter().flat_map(|finished| &finished.findings.headlines).map(|(name, _)| name.as_str()), |&name| {
        name
    })
}

fn figures<'a>(parts: &'a [FinishedPart]) -> Vec<&'a Figure> {
    let all = parts.iter().flat_map(|finished| &finished.findings.headlines).flat_map(|(_, figures)| figures);
    distinct(all, |&figure| &figure.key)
}

/// A row for each figure of each model, and a column for each value.
fn table(parts: &[FinishedPart]) -> Table {
    let row = |model: &str, figure: &Figure| {
        let estimates =
            parts.iter().map(|finished| finished.figure(model, figure).map(Figure::shown).unwrap_or_default());
        (format!("{model}, {}", figure.label), estimates.collect())
    };
    let rows =
        models(parts).into_iter().flat_map(|model| figures(parts).into_iter().map(move |figure| row(model, figure)));
    Table::new(["Quantity", "Value"], parts.iter().map(|finished| finished.part.value.clone()), rows)
}

/// `None` unless every value is a number followed by the same unit, or by none.
fn numbers_with_unit<'a>(values: impl Iterator<Item = &'a str>) -> Option<(Vec<f64>, String)> {
    let split = |value: &'a str| {
        let number_at =
            |end: usize| Some((value.get(..end)?.trim().replace(',', ".").parse::<f64>().ok()?, value[end..].trim()));
        (1..=value.len()).rev().find_map(number_at)
    };
    let (numbers, units): (Vec<f64>, Vec<&str>) = values.map(split).collect::<Option<Vec<_>>>()?.into_iter().unzip();
    units.iter().all(|unit| unit.eq_ignore_ascii_case(units[0])).then(|| (numbers, units[0].to_owned()))
}

/// The name and the content of each file of a part's report.
fn files_of(job: &JobId, context: &JobContext) -> Result<Vec<(String, Vec<u8>)>> {
    let folder = context.input(job, REPORT);
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?))
    };
    fs::read_dir(&folder).and_then(|entries| entries.map(read).collect()).at(folder.display())
}
