//! The command line. Each subcommand parses its options, calls one library function and prints the result.

mod bench;
mod cluster;
mod compare;
mod convert;
mod demo;
mod device;
mod display;
mod evaluate;
mod identify;
mod inspect;
mod job;
mod reading;
mod simulate;
mod study;
mod terminal;
mod train;
mod variables;

use std::{num::NonZeroUsize, process::ExitCode};

use caloscope_core::{Error, Result};
use clap::{Parser, Subcommand};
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
    Convert(convert::Options),
    Display(display::Options),
    Variables(variables::Options),
    Compare(compare::Options),
    Train(train::Options),
    Identify(identify::Options),
    Cluster(cluster::Options),
    Evaluate(evaluate::Options),
    Study(study::Options),
    Job(job::Options),
    Bench(bench::Options),
}

fn run(cli: Cli) -> Result<()> {
    let terminal = Terminal::new(&cli)?;
    match cli.command {
        Command::Demo(options) => options.run(&terminal),
        Command::Simulate(options) => options.run(&terminal),
        Command::Inspect(options) => options.run(&terminal),
        Command::Convert(options) => options.run(&terminal),
        Command::Display(options) => options.run(&terminal),
        Command::Variables(options) => options.run(&terminal),
        Command::Compare(options) => options.run(&terminal),
        Command::Train(options) => options.run(&terminal),
        Command::Identify(options) => options.run(&terminal),
        Command::Cluster(options) => options.run(&terminal),
        Command::Evaluate(options) => options.run(&terminal),
        Command::Study(options) => options.run(&terminal),
        Command::Job(options) => options.run(&terminal),
        Command::Bench(options) => options.run(&terminal),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(if matches!(error, Error::Interrupted) { 130 } else { 1 })
}
