//! The two reasons why a format cannot give a file's columns. Only the first blames the file.

use std::fmt::Display;

use caloscope_core::{Error, invalid};

/// The error for bytes that break their format's rules.
pub fn damaged(cause: impl Display) -> Error {
    let cause = first_line(cause);
    Error::Damaged(format!("it is cut off, damaged or not what its extension says ({cause}). Copy or make it again"))
}

/// The error for a feature that the format allows and caloscope does not read.
pub fn unsupported(feature: impl Display, fix: &str) -> Error {
    invalid!("caloscope does not read {}. {fix}", first_line(feature))
}

/// Some libraries' messages run over many lines.
fn first_line(message: impl Display) -> String {
    message.to_string().lines().next().unwrap_or_default().replace("error: ", "")
}
