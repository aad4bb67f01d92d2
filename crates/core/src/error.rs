//! The one error type. Its text names the file, the place, the cause and the fix.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input or the request is at fault.
    #[error("{0}")]
    Invalid(String),
    /// The operating system, or a program that we run, failed.
    #[error("{0}")]
    System(String),
    #[error("interrupted")]
    Interrupted,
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
        self.map_err(|error| match error.into() {
            Error::Invalid(message) => Error::Invalid(format!("{place}: {message}")),
            Error::System(message) => Error::System(format!("{place}: {message}")),
            Error::Interrupted => Error::Interrupted,
        })
    }
}
