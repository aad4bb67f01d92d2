//! What all subcommands share: threads, Ctrl-C, progress on standard error and results on standard output.

use std::{
    fmt::Display,
    io::{ErrorKind, IsTerminal, Write},
    path::PathBuf,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use caloscope_core::{Error, Progress, Result};
use caloscope_io::Target;
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::Cli;

/// How often a log, which cannot show a bar, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    force: bool,
    json: bool,
    task: Mutex<Task>,
}

struct Task {
    bar: ProgressBar,
    logged: Instant,
}

impl Terminal {
    pub fn new(cli: &Cli) -> Result<Self> {
        let system = |error: &dyn Display| Error::System(error.to_string());
        let threads = cli.threads.map_or(0, usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().map_err(|error| system(&error))?;
        // The first signal lets the work stop and clean up. A second one means that the user will not wait.
        let on_signal = || {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        };
        ctrlc::set_handler(on_signal).map_err(|error| system(&error))?;
        let task = Task { bar: ProgressBar::hidden(), logged: Instant::now() };
        Ok(Self { force: cli.force, json: cli.json, task: Mutex::new(task) })
    }

    pub fn target(&self, path: PathBuf) -> Target {
        Target { path, force: self.force }
    }

    pub fn print(&self, result: &(impl Display + Serialize)) -> Result<()> {
        self.task().bar.finish_and_clear();
        let text = if self.json {
            serde_json::to_string_pretty(result).map_err(std::io::Error::from)?
        } else {
            result.to_string()
        };
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn task(&self) -> MutexGuard<'_, Task> {
        self.task.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Terminal {
    fn start(&self, task: &str, total: Option<u64>) {
        let template = match total {
            Some(_) => "{msg} {wide_bar} {human_pos} of {human_len} events, {eta} left",
            None => "{msg} {spinner} {human_pos} events",
        };
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr())
            .with_style(ProgressStyle::with_template(template).expect("the templates are fixed"))
            .with_finish(ProgressFinish::AndClear);
        *self.task() = Task { bar: bar.clone(), logged: Instant::now() };
        bar.set_message(task.to_owned());
    }

    fn reach(&self, done: u64) -> Result<()> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let Task { bar, logged } = &mut *self.task();
        let first = bar.position() == 0;
        bar.set_position(done);
        if first {
            // Resumed work starts with a jump, which says nothing of its speed.
            bar.reset_eta();
        }
        if logged.elapsed() > LOG_INTERVAL && !std::io::stderr().is_terminal() {
            *logged = Instant::now();
            let rest =
                bar.length().map(|total| format!(" of {}, {} left", HumanCount(total), HumanDuration(bar.eta())));
            eprintln!("{}: {} events{}", bar.message(), HumanCount(done), rest.unwrap_or_default());
        }
        Ok(())
    }

    fn note(&self, line: &str) {
        self.task().bar.suspend(|| eprintln!("{line}"));
    }
}
