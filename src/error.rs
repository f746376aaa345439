//! The one error type: what went wrong, and what the user can do next.

use std::{fmt, io, path::Path, time::Duration};

use serde::Serialize;

use crate::model::secrets::hide;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The user stopped the work.
    Cancelled,
    /// Whoever read our output has gone away.
    ClosedPipe,
    /// A run, case or app that was named does not exist.
    NotFound,
    /// A file can be read only once the user says what its columns mean.
    NeedsMapping,
    /// The same request may succeed later.
    Busy,
    /// A file cannot be read or written, or is damaged.
    Storage,
    /// A time-out or a lost connection, which may not happen again.
    Transient,
    /// A service asks for fewer calls, and may have said how long to wait.
    RateLimited(Option<Duration>),
    /// No further call should be made. It is no fault of the case that was being tried.
    Halt(Stop),
    Other,
}

/// Why work that calls an app or a judge ended before its last call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Cancelled,
    MaxCost,
    /// It has a cost limit, and a call did not say what it cost.
    CostUnknown,
    /// A key was refused, or its account has no credit.
    Refused,
    /// A rate limit outlasted the time allowed for waiting.
    RateLimited,
    /// This machine allows no more open files or processes.
    OutOfFiles,
    /// A scorer fails on one answer after another.
    Outage,
}

impl Stop {
    /// In words that quote nothing of an app's, for those who may not see every case.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Cancelled => "it was cancelled",
            Self::MaxCost => "it reached its cost limit",
            Self::CostUnknown => "its cost limit cannot be kept",
            Self::Refused => "a key was refused or has no credit",
            Self::RateLimited => "a rate limit lasted too long",
            Self::OutOfFiles => "the machine allows no more open files",
            Self::Outage => "a scorer keeps failing",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step, as a sentence.
    pub hint: Option<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Other, message)
    }

    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: hide(&message.into()).into(), hint: None }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::NotFound, message)
    }

    pub fn halt(stop: Stop, message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Halt(stop), message)
    }

    /// The error for `cause`, if that says that no more files can be opened or programs started.
    pub fn out_of_files(cause: &io::Error) -> Option<Self> {
        use rustix::io::Errno;
        let is_so = matches!(Errno::from_io_error(cause), Some(Errno::MFILE | Errno::NFILE | Errno::AGAIN));
        is_so.then(|| {
            Self::halt(Stop::OutOfFiles, format!("this machine allows no more files or programs: {cause}"))
                .hint("Lower the app's `concurrency`, or raise the limit with `ulimit`.")
        })
    }

    pub fn cancelled() -> Self {
        Self::of(ErrorKind::Cancelled, "cancelled")
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, &cause)`.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let error = Self::of(ErrorKind::Storage, format!("cannot {action} {}: {cause}", path.display()));
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                error.hint("Free some disk space and try again. Nothing was changed.")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.hint("Check its permissions, or use another folder. Nothing was changed.")
            }
            io::ErrorKind::NotFound => error.hint("Check the path."),
            _ => error,
        }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hide(&hint.into()).into());
        self
    }

    /// Puts a place, such as a file and row, in front of the message.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{}: {}", hide(&place.to_string()), self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error: `fs::read(path).or_cannot("read", path)?`.
pub trait OrCannot<T> {
    fn or_cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> OrCannot<T> for io::Result<T> {
    fn or_cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, &cause))
    }
}

thread_local! {
    static PANIC_IS_CAUGHT: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs a decoder that may panic on corrupt bytes, and gives `None` if it does.
pub fn catching_panic<T>(decode: impl FnOnce() -> T) -> Option<T> {
    let before = PANIC_IS_CAUGHT.replace(true);
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    PANIC_IS_CAUGHT.set(before);
    result.ok()
}

/// True inside [`catching_panic`], where a panic hook should do nothing.
pub fn panic_is_caught() -> bool {
    PANIC_IS_CAUGHT.get()
}
