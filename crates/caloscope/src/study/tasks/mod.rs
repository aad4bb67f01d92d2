//! What a job can do. A task holds every setting that decides its outputs, and the names of the jobs that it reads.

mod noise;
mod pairs;
mod score;
mod select;
mod simulate;
mod slice;
mod stress;
mod time;
mod train;

use caloscope_core::{Event, Result};
use caloscope_io::{EventWriter, Field, Header};
pub use noise::Noise;
pub use pairs::Pairs;
pub use score::{SCORES, Score};
pub use select::{Content, EXCERPT, Events, Part, Selected, TestEvents, TrainingEvents, UserFile};
use serde::{Deserialize, Serialize};
pub use simulate::Simulate;
pub use slice::Slice;
pub use stress::{Stress, Stressed};
pub use time::{Time, Timed};
pub use train::{MODEL, Train};

use super::{Id, Outcome, clustering, identification, job::Site};

/// The output of every task that makes events.
pub const EVENTS: &str = "events.parquet";
/// The output of every task that measures something.
pub const FIGURES: &str = "figures.json";

pub trait Work {
    fn inputs(&self) -> Vec<Id>;

    /// Files in the job's folder.
    fn outputs(&self) -> &'static [&'static str];

    /// After a kill it is called again, and must come to the same outputs.
    fn run(&self, site: &Site) -> Result<Outcome>;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Simulate(Simulate),
    Slice(Slice),
    Noise(Noise),
    Pairs(Pairs),
    Training(TrainingEvents),
    Test(TestEvents),
    Train(Train),
    Score(Score),
    Stress(Stress),
    Time(Time),
    #[serde(rename = "report")]
    IdentificationReport(identification::Summary),
    ClusteringReport(clustering::Summary),
}

impl Task {
    pub fn work(&self) -> &dyn Work {
        match self {
            Self::Simulate(task) => task,
            Self::Slice(task) => task,
            Self::Noise(task) => task,
            Self::Pairs(task) => task,
            Self::Training(task) => task,
            Self::Test(task) => task,
            Self::Train(task) => task,
            Self::Score(task) => task,
            Self::Stress(task) => task,
            Self::Time(task) => task,
            Self::IdentificationReport(task) => task,
            Self::ClusteringReport(task) => task,
        }
    }
}

impl Site<'_> {
    /// For events that all have a class.
    fn write_events(&self, name: &str, header: &Header, events: &[Event]) -> Result<()> {
        let mut writer = EventWriter::create(self.output(name).file(&[])?, header)?;
        writer.expect([Field::Class]);
        writer.write(events)?;
        writer.finish()
    }
}
