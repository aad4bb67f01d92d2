//! Both jobs on the bundled showers, from training to the reports.

use std::{fmt, num::NonZeroUsize};

use caloscope_core::{Progress, Result};
use caloscope_io::Target;
use serde::Serialize;

use crate::{
    bundled::{CRYSTALS, SHOWERS},
    cluster::cluster,
    device::Device,
    display::{self, display},
    evaluate::{self, Results, evaluate},
    identify::identify,
    model::{Job, Model},
    reading::Source,
    train::{self, train},
};

const EPOCHS: usize = 8;
const SPLIT: &str = "5:1:4";
const SHOWER_EVENT: i64 = 3;
const CRYSTAL_EVENT: i64 = 0;

#[derive(Debug, Serialize)]
pub struct Demo {
    pub folder: String,
    pub identification: Results,
    pub clustering: Results,
    /// What does each step by hand, within the folder.
    pub commands: Vec<String>,
}

pub fn demo(target: &Target, progress: &dyn Progress) -> Result<Demo> {
    let (folder, device) = (target.folder(&[])?, Device::default());
    let to = |name: &str| Target::new(folder.path().join(name));
    let showers = Source::of([SHOWERS.write_into(folder.path())?]);
    let crystals = Source::of([CRYSTALS.write_into(folder.path())?]);
    let event = |number| display::Settings { event: Some(number), model: None };

    let settings =
        train::Settings { epochs: NonZeroUsize::new(EPOCHS), split: SPLIT.parse()?, ..train::Settings::new("compact") };
    train(&showers, &settings, &to("mine.safetensors"), progress)?;
    identify(&showers, &Model::built_in(Job::Identify, &showers, &device)?, &to("scores.csv"), progress)?;
    let both = evaluate::Settings { models: vec![to("mine.safetensors").path, "compact".into()], ..Default::default() };
    let identification = evaluate(&showers, &both, &to("identification"), progress)?.results;
    display(&showers, &event(SHOWER_EVENT), &to("shower.svg"), progress)?;

    cluster(&crystals, &Model::built_in(Job::Cluster, &crystals, &device)?, &to("clusters.csv"), progress)?;
    let clustering = evaluate(&crystals, &evaluate::Settings::default(), &to("clustering"), progress)?.results;
    display(&crystals, &event(CRYSTAL_EVENT), &to("crystals.svg"), progress)?;
    folder.finish()?;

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
            identification.table(),
            clustering.table()
        )?;
        writeln!(f, "Open these:")?;
        for page in ["identification/index.html", "clustering/index.html", "shower.svg", "crystals.svg"] {
            writeln!(f, "  {folder}/{page}")?;
        }
        writeln!(f, "\nThese commands do each step by hand, in {folder}:")?;
        commands.iter().try_for_each(|command| writeln!(f, "  {command}"))?;
        writeln!(f, "\nWith Geant4, these make the showers:")?;
        [SHOWERS, CRYSTALS]
            .iter()
            .try_for_each(|file| writeln!(f, "  caloscope simulate {} -o {} --force", file.simulation, file.name))
    }
}
