//! Turns the library's errors into exceptions, and its options into keywords.

use std::{fmt::Display, str::FromStr};

use caloscope::{Error, Result, spell_options};
use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError},
    prelude::*,
};

/// The options that are only on or off.
const SWITCHES: [&str; 8] =
    ["count_hits", "fast", "force", "mirror", "skip_bad_events", "vary", "wait", "working_points_only"];

fn keyword(option: &str) -> &str {
    match option {
        "class" => "class_",
        "from" => "from_",
        "shortcuts" => "no_shortcuts",
        other => other,
    }
}

#[pyfunction]
pub fn with_keywords(text: &str) -> String {
    spell_options(text, |option, value| match (keyword(option), value) {
        (name, None) if SWITCHES.contains(&name) => format!("{name}=True"),
        (name, None) => format!("`{name}`"),
        (name, Some(value)) => match value.split_once('=') {
            Some((class, file)) if option == "class" => format!("{name}={{{class:?}: {file:?}}}"),
            _ if value.parse::<f64>().is_ok() => format!("{name}={value}"),
            _ => format!("{name}={value:?}"),
        },
    })
}

pub fn exception(py: Python, error: Error) -> PyErr {
    let message = with_keywords(&error.to_string());
    let class = |name: &str| py.import("caloscope._errors")?.getattr(name);
    let own = |name: &str| class(name)?.call1((&message,));
    let exception = match &error {
        Error::Setting { name, .. } => class("SettingError").and_then(|class| class.call1((&message, keyword(name)))),
        Error::Exists(_) => own("OutputExistsError"),
        Error::Damaged(_) => own("DamagedFileError"),
        Error::WrongDetector(_) => own("WrongDetectorError"),
        Error::WrongTask(_) => own("WrongTaskError"),
        Error::Diverged(_) => own("DivergedError"),
        Error::System(_) => return PyOSError::new_err(message),
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
        _ => return PyValueError::new_err(message),
    };
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

/// The option with this name has a wrong value.
pub fn wrong_value(option: &str, cause: impl Display) -> Error {
    Error::setting(option, format!("«{option}»: {cause}"))
}

/// The value of an option, from its text.
pub fn parse<T: FromStr<Err: Display>>(option: &str, text: &str) -> Result<T> {
    text.parse().map_err(|cause| wrong_value(option, cause))
}
