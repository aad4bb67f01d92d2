use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::Terminal;
use crate::{
    Device, DisplaySettings, Evaluation, EvaluationSettings, FindClusters, Identify, Model, Options as ModelOptions,
    Progress, REGISTRY, Result, Source, Target, TrainingSettings, cluster, display, evaluate, identify, recipe, train,
};

const EPOCHS: usize = 8;
const SPLIT: &str = "5:1:4";
const SHOWER_EVENT: i64 = 3;
const CRYSTAL_EVENT: i64 = 0;

/// Try both jobs on bundled Geant4 showers, in a few seconds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  caloscope demo -o first-look")]
pub struct Options {
    /// The folder to write the events, the model, the reports and the displays in
    #[arg(short, long, default_value = "caloscope-demo", value_name = "DIR")]
    output: PathBuf,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        terminal.text(&demo(&terminal.target(self.output), terminal.progress)?)
    }
}

#[derive(Serialize)]
struct Demo {
    folder: String,
    identification: Evaluation,
    clustering: Evaluation,
    /// What does each step by hand, within the folder.
    commands: Vec<String>,
}

fn demo(target: &Target, progress: &dyn Progress) -> Result<Demo> {
    let folder = target.folder(&[])?;
    let to = |name: &str| Target::new(folder.path().join(name));
    REGISTRY.events.iter().try_for_each(|events| events.write_into(folder.path()).map(drop))?;
    let showers = Source::of([to("showers.parquet").path]);
    let crystals = Source::of([to("crystals.parquet").path]);
    let event = |number| DisplaySettings { event: Some(number), ..Default::default() };
    let device = Device::default();

    let compact = recipe("compact", ModelOptions::default().with("epochs", EPOCHS))?;
    let settings = TrainingSettings { split: SPLIT.parse()?, ..TrainingSettings::default() };
    train(&showers, &*compact, &settings, &to("mine.safetensors"), progress)?;
    identify(&showers, &*Model::built_in(&Identify, &showers, &device)?, &to("scores.csv"), progress)?;
    let both = EvaluationSettings { models: vec![to("mine.safetensors").path, "compact".into()], ..Default::default() };
    let mut identification = evaluate(&showers, &both, Some(&to("identification")), progress)?;
    display(&showers, &event(SHOWER_EVENT), Some(&to("shower.svg")), progress)?;

    cluster(&crystals, &*Model::built_in(&FindClusters, &crystals, &device)?, &to("clusters.csv"), progress)?;
    let mut clustering = evaluate(&crystals, &EvaluationSettings::default(), Some(&to("clustering")), progress)?;
    display(&crystals, &event(CRYSTAL_EVENT), Some(&to("crystals.svg")), progress)?;
    folder.finish()?;
    // The reports were written in a draft of the folder.
    for (evaluation, name) in [(&mut identification, "identification"), (&mut clustering, "clustering")] {
        evaluation.report = Some(target.path.join(name).join("index.html").display().to_string());
    }

    let commands = [
        &format!("train showers.parquet --model compact --epochs {EPOCHS} --split {SPLIT} -o mine.safetensors"),
        "identify showers.parquet -o scores.csv",
        "evaluate showers.parquet --model mine.safetensors --model compact -o identification",
        &format!("display showers.parquet --event {SHOWER_EVENT} -o shower.svg"),
        "cluster crystals.parquet -o clusters.csv",
        "evaluate crystals.parquet -o clustering",
        &format!("display crystals.parquet --event {CRYSTAL_EVENT} -o crystals.svg"),
    ];
    let commands = commands.map(|command| format!("caloscope {command} --force")).into();
    Ok(Demo { folder: target.path.display().to_string(), identification, clustering, commands })
}

impl fmt::Display for Demo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, identification, clustering, commands } = self;
        writeln!(
            f,
            "\nElectrons or pions? The classifier that was just trained (mine), and the built-in one (compact):\n"
        )?;
        writeln!(
            f,
            "{}\nOverlapping photons, by the built-in finder:\n\n{}",
            identification.judgement.table(),
            clustering.judgement.table()
        )?;
        writeln!(f, "Open these:")?;
        for page in ["identification/index.html", "clustering/index.html", "shower.svg", "crystals.svg"] {
            writeln!(f, "  {folder}/{page}")?;
        }
        writeln!(f, "\nThese commands do each step by hand, in {folder}:")?;
        commands.iter().try_for_each(|command| writeln!(f, "  {command}"))?;
        writeln!(f, "\nWith Geant4, these make the showers:")?;
        REGISTRY.events.iter().try_for_each(|file| writeln!(f, "  {} -o {} --force", file.simulation, file.file_name))
    }
}
