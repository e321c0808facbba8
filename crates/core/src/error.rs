//! The one error type.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// What went wrong: the place, the cause and the fix, as one sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    kind: Kind,
    /// The option of a spec that is at fault, so that a file's reader can name its line.
    option: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Invalid,
    Unsupported,
    ClosedPipe,
}

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Bad input, or any other failure that stops the work.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: Kind::Invalid, option: None }
    }

    /// A sound request that a scheme cannot express. An experiment marks the cell and carries on.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self { kind: Kind::Unsupported, ..Self::new(message) }
    }

    /// Whether this was made by [`Error::unsupported`].
    pub fn is_unsupported(&self) -> bool {
        self.kind == Kind::Unsupported
    }

    #[doc(hidden)]
    pub fn is_closed_pipe(&self) -> bool {
        self.kind == Kind::ClosedPipe
    }

    #[doc(hidden)]
    pub fn about_option(self, option: &str) -> Self {
        Self { option: Some(option.to_owned()), ..self }
    }

    #[doc(hidden)]
    pub fn option(&self) -> Option<&str> {
        self.option.as_deref()
    }

    /// Puts the place in front of the message.
    #[doc(hidden)]
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    #[doc(hidden)]
    pub fn at_line(self, line: impl Display) -> Self {
        self.at(format_args!("line {line}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let (fix, kind) = match error.kind() {
            io::ErrorKind::NotFound => ("; check the path", Kind::Invalid),
            io::ErrorKind::PermissionDenied => ("; check the permissions", Kind::Invalid),
            io::ErrorKind::StorageFull => ("; free some space", Kind::Invalid),
            io::ErrorKind::BrokenPipe => ("", Kind::ClosedPipe),
            _ => ("", Kind::Invalid),
        };
        Self { kind, ..Self::new(format!("{error}{fix}")) }
    }
}

/// Says where a failure happened.
pub trait Context<T>: Sized {
    fn at(self, place: impl Display) -> Result<T>;

    fn in_file(self, path: &Path) -> Result<T> {
        self.at(path.display())
    }

    fn at_line(self, line: impl Display) -> Result<T> {
        self.at(format_args!("line {line}"))
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T> {
        self.map_err(|error| error.into().at(place))
    }
}

/// Formats an [`Error`].
#[doc(hidden)]
#[macro_export]
macro_rules! new_error {
    ($($message:tt)*) => { $crate::error::Error::new(format!($($message)*)) };
}

/// Returns a formatted [`Error`].
#[doc(hidden)]
#[macro_export]
macro_rules! return_error {
    ($($message:tt)*) => { return Err($crate::error::error!($($message)*)) };
}

/// Returns a formatted [`Error::unsupported`].
#[doc(hidden)]
#[macro_export]
macro_rules! return_unsupported {
    ($($message:tt)*) => { return Err($crate::error::Error::unsupported(format!($($message)*))) };
}

pub use {new_error as error, return_error as bail, return_unsupported as unsupported};

/// The error for a name that is not among `known`, with the nearest one as the fix.
pub fn unknown<'a>(what: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<&str> = known.into_iter().collect();
    let given = crate::text::excerpt(given);
    let likeness = |name: &str| strsim::jaro(&given.to_lowercase(), name);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let choices = known.join(", ");
    match nearest {
        None => error!("unknown {what} `{given}`; there are none, so remove it"),
        Some(name) if likeness(name) > 0.75 => {
            error!("unknown {what} `{given}`; did you mean `{name}`? The choices are: {choices}")
        }
        Some(_) => error!("unknown {what} `{given}`; use one of: {choices}"),
    }
}
