//! The one error type. Its text names the file, the place, the cause and the fix.
//!
//! A text names an option as «force» or «units=GeV». Each front end spells those its own way, with [`spell_options`].

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The variants are the cases that a caller can act on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input or the request is at fault, in a way that has no variant of its own.
    #[error("{0}")]
    Invalid(String),
    /// The setting with this name has a wrong value, or does not apply.
    #[error("{message}")]
    Setting { name: String, message: String },
    /// The output is there already, and may not be replaced.
    #[error("{0}")]
    Exists(String),
    /// A file is cut off or has changed since it was written.
    #[error("{0}")]
    Damaged(String),
    /// The events and the model, or two files, are for different detectors.
    #[error("{0}")]
    WrongDetector(String),
    /// The model is for another task, as a cluster finder is when asked to identify particles.
    #[error("{0}")]
    WrongTask(String),
    /// A training's loss is not finite. Trying again with the same settings would not help.
    #[error("{0}")]
    Diverged(String),
    /// The operating system, or a program that we run, failed.
    #[error("{0}")]
    System(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn setting(name: &str, message: impl Into<String>) -> Self {
        Self::Setting { name: name.to_owned(), message: message.into() }
    }

    /// The same kind of error with another text.
    #[must_use]
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        match &mut self {
            Self::Invalid(message)
            | Self::Setting { message, .. }
            | Self::Exists(message)
            | Self::Damaged(message)
            | Self::WrongDetector(message)
            | Self::WrongTask(message)
            | Self::Diverged(message)
            | Self::System(message) => *message = reword(message),
            Self::Interrupted => {}
        }
        self
    }
}

/// Replaces each «name» and «name=value» in the text of an error or a note with what `spell` makes of it.
pub fn spell_options(text: &str, spell: impl Fn(&str, Option<&str>) -> String) -> String {
    let mut parts = text.split('«');
    let mut spelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let option = part.split_once('»').map(|(option, rest)| match option.split_once('=') {
            Some((name, value)) => (name, Some(value), rest),
            None => (option, None, rest),
        });
        match option.filter(|(name, ..)| is_option_name(name)) {
            Some((name, value, rest)) => spelled.extend([&spell(name, value), rest]),
            None => spelled.extend(["«", part]),
        }
    }
    spelled
}

fn is_option_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::System(error.to_string())
    }
}

/// An [`Error::Invalid`], from the arguments of `format!`.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

/// Returns an [`Error::Invalid`] from the calling function.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::invalid!($($message)*)) };
}

pub trait Context<T> {
    /// Puts the place of an error, such as a file or an event, before its message.
    fn at(self, place: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T> {
        self.map_err(|error| error.into().reworded(|message| format!("{place}: {message}")))
    }
}
