use std::{env, process::ExitCode};

fn main() -> ExitCode {
    let program = env::current_exe().map_or("caloscope".into(), Into::into);
    caloscope::cli::main(env::args_os().skip(1).collect(), vec![program]).into()
}
