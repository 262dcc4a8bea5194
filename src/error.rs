//! The one error type: a kind for programs, and a message that names the cause and the way out.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    InvalidArgument,
    InvalidTag,
    NotFound,
    Ambiguous,
    Conflict,
    Forbidden,
    TooLarge,
    Unreadable,
    Io,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), confirm: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<Box<Confirmation>>,
}

/// A one-time token that lets the same call through once a person has said yes to the question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Confirmation {
    pub token: String,
    #[serde(skip)]
    pub question: String,
}

impl Error {
    /// For a panic.
    pub fn bug() -> Error {
        Kind::Io.because("The call failed inside Notefold, which is a bug. Please report it.")
    }

    /// `doing` completes "Could not …".
    pub fn io(doing: impl fmt::Display, cause: &io::Error) -> Error {
        let advice = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => " Free some space and try again.",
            io::ErrorKind::PermissionDenied => " Check the permissions of the file and its folder.",
            io::ErrorKind::CrossesDevices => " Notes must be on the same file system as the vault's top folder.",
            _ => "",
        };
        Kind::Io.because(format!("Could not {doing}: {cause}.{advice}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns early with an error of the given kind and a formatted message.
macro_rules! refuse {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Kind::$kind.because(format!($($message)+)))
    };
}
pub(crate) use refuse;

/// Something wrong with a file. It is reported beside the file's contents and never hides them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub line: u32,
    pub message: String,
}

impl Problem {
    pub fn new(line: u32, message: impl Into<String>) -> Problem {
        Problem { line, message: message.into() }
    }
}
