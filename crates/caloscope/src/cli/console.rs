//! Progress on standard error, and Ctrl-C.

use std::{
    io::{IsTerminal, Write},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use caloscope_core::{Error, Progress, Result};
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::flags::with_flags;

/// How often a log, which cannot show a bar, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Writes a line to standard error. If that is closed or full the line is lost, and the work goes on.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", with_flags(line));
}

pub struct Console {
    stage: Mutex<Stage>,
}

struct Stage {
    bar: ProgressBar,
    logged: Instant,
}

impl Console {
    pub fn new() -> Result<Self> {
        // The first signal lets the work stop and clean up. A second one means that the user will not wait.
        let on_signal = || {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        };
        ctrlc::set_handler(on_signal).map_err(|error| Error::System(error.to_string()))?;
        let stage = Stage { bar: ProgressBar::hidden(), logged: Instant::now() };
        Ok(Self { stage: Mutex::new(stage) })
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Console {
    fn start(&self, stage: &str, total: Option<u64>) {
        let template = match total {
            Some(_) => "{msg} {wide_bar} {human_pos} of {human_len} events, {eta} left",
            None => "{msg} {spinner} {human_pos} events",
        };
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr())
            .with_style(ProgressStyle::with_template(template).expect("the templates are fixed"))
            .with_finish(ProgressFinish::AndClear);
        *self.stage() = Stage { bar: bar.clone(), logged: Instant::now() };
        bar.set_message(stage.to_owned());
    }

    fn reach(&self, done: u64) -> Result<()> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let Stage { bar, logged } = &mut *self.stage();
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
            tell(&format!("{}: {} events{}", bar.message(), HumanCount(done), rest.unwrap_or_default()));
        }
        Ok(())
    }

    fn note(&self, line: &str) {
        self.stage().bar.suspend(|| tell(line));
    }
}
