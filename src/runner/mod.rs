//! Calls apps, models and scorers. Nothing here prints.

mod account;
mod budget;
mod caller;
pub mod ci;
mod drive;
pub mod engine;
pub mod git;
mod group;
pub mod model;
mod pace;
mod process;
mod prompted;
pub mod protocol;
mod refill;
mod rig;
pub mod scoring;
mod target;
mod template;
mod worker;

use std::time::Duration;

pub use account::WorstCost;
pub use budget::Budget;
pub use caller::Caller;
pub use drive::{Driver, Halt, Step, Tried};
use itertools::Itertools;
pub use process::Program;
pub use rig::{AnyRig, Caching, Rig};
pub use target::Target;
pub use template::Template;

use crate::{Error, Result, config, error::ErrorKind, model::secrets, store::CallCache};

/// What pays for calls, and what can spare them.
#[derive(Clone, Copy)]
pub struct Calls<'a> {
    pub budget: &'a Budget,
    pub cache: Option<&'a CallCache>,
    /// What this run has paid for in attempts that are not complete, so that it never pays twice.
    pub held: Option<&'a CallCache>,
    /// The estimate of one call of the app.
    pub app_usd: Option<f64>,
}

impl<'a> Calls<'a> {
    pub fn fresh(budget: &'a Budget) -> Self {
        Self { budget, cache: None, held: None, app_usd: None }
    }
}

/// `subject` starts the error, as in "the app timed out".
async fn within<T>(limit: Duration, subject: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let timed_out =
        |_| Error::of(ErrorKind::Transient, format!("{subject} timed out after {} s", limit.as_secs_f64()));
    tokio::time::timeout(limit, work).await.map_err(timed_out)?
}

fn secret_from(variable: &str) -> Result<String> {
    let value = std::env::var(variable).ok().map(|value| value.trim().to_owned());
    value.filter(|value| !value.is_empty()).inspect(|value| secrets::remember(value)).ok_or_else(|| {
        // Someone may have put the key itself where its variable's name belongs.
        let is_a_name = variable
            .chars()
            .all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_');
        Error::new(format!(
            "the environment variable {} is not set",
            if is_a_name { variable } else { "for the key" }
        ))
        .hint("Set it to the key. The configuration names the variable, and never holds the key.")
    })
}

fn how_to_define<'a>(section: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    let known = Some(known.into_iter().join(", ")).filter(|names| !names.is_empty());
    let choice = known.map(|names| format!(", or use one of {names}")).unwrap_or_default();
    format!("Add [{section}.{name}] to {}{choice}.", config::FILE_NAME)
}
