//! The command line. Each subcommand parses its options, calls one library function and gives the result as text.

mod bench;
mod calibrate;
mod cluster;
mod compare;
mod completions;
mod console;
mod convert;
mod demo;
mod device;
mod display;
mod evaluate;
mod export;
mod farm;
mod flags;
mod identify;
mod inspect;
mod job;
mod measure;
mod reading;
mod simulate;
mod study;
mod terminal;
mod train;
mod variables;

use std::{
    ffi::OsString,
    io::{ErrorKind, Write},
    num::NonZeroUsize,
};

use caloscope_core::{Error, Progress, Result};
use clap::{Parser, Subcommand};
use console::Console;
use rayon::ThreadPoolBuilder;
use terminal::Terminal;

/// Turns a calorimeter's cell energies into physics.
#[derive(Parser)]
#[command(name = "caloscope", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: the CPUs that this process may use]
    #[arg(long, global = true, value_name = "N", help_heading = "Common options")]
    threads: Option<NonZeroUsize>,
    /// Overwrite an existing output
    #[arg(long, global = true, help_heading = "Common options")]
    force: bool,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Options),
    Simulate(simulate::Options),
    Inspect(inspect::Options),
    Calibrate(calibrate::Options),
    Convert(convert::Options),
    Display(display::Options),
    Variables(variables::Options),
    Compare(compare::Options),
    Train(Box<train::Options>),
    Identify(identify::Options),
    Measure(measure::Options),
    Cluster(cluster::Options),
    Evaluate(evaluate::Options),
    Study(study::Options),
    Job(job::Options),
    Bench(bench::Options),
    Export(export::Options),
    Completions(completions::Options),
}

fn run(cli: Cli, program: Vec<OsString>, progress: &dyn Progress) -> Result<String> {
    let terminal = Terminal { force: cli.force, json: cli.json, program, progress, skip_log: Default::default() };
    match cli.command {
        Command::Demo(options) => options.run(&terminal),
        Command::Simulate(options) => options.run(&terminal),
        Command::Inspect(options) => options.run(&terminal),
        Command::Calibrate(options) => options.run(&terminal),
        Command::Convert(options) => options.run(&terminal),
        Command::Display(options) => options.run(&terminal),
        Command::Variables(options) => options.run(&terminal),
        Command::Compare(options) => options.run(&terminal),
        Command::Train(options) => options.run(&terminal),
        Command::Identify(options) => options.run(&terminal),
        Command::Measure(options) => options.run(&terminal),
        Command::Cluster(options) => options.run(&terminal),
        Command::Evaluate(options) => options.run(&terminal),
        Command::Study(options) => options.run(&terminal),
        Command::Job(options) => options.run(&terminal),
        Command::Bench(options) => options.run(&terminal),
        Command::Export(options) => options.run(&terminal),
        Command::Completions(options) => options.run(),
    }
}

fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Runs a command as the whole work of a process, and gives its exit status. `program` starts caloscope on a batch farm.
pub fn main(arguments: Vec<OsString>, program: Vec<OsString>) -> u8 {
    let cli = Cli::parse_from(["caloscope".into()].into_iter().chain(arguments));
    // A decoder's panic on a damaged file becomes an error, which is all that the user should see of it.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !caloscope_io::is_panic_contained() {
            report_panic(panic);
        }
    }));
    let work = || {
        // This thread is one of them, since it reads while the others compute.
        let threads = ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, usize::from));
        threads.use_current_thread().build_global().map_err(|error| Error::System(error.to_string()))?;
        // The console goes first, and its bar with it.
        let text = run(cli, program, &Console::new()?)?;
        print(&text)
    };
    let Err(error) = work() else { return 0 };
    console::tell(&format!("error: {error}"));
    if matches!(error, Error::Interrupted) { 130 } else { 1 }
}
