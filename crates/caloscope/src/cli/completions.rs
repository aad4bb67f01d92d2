use caloscope_core::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

/// Print a script that completes commands and options in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(caloscope completions bash)
  caloscope completions fish > ~/.config/fish/completions/caloscope.fish")]
pub struct Options {
    shell: Shell,
}

impl Options {
    pub fn run(self) -> Result<String> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "caloscope", &mut script);
        Ok(String::from_utf8_lossy(&script).into_owned())
    }
}
