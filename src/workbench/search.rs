//! Full-text search over an app's outputs, newest run first.

use std::ops::{ControlFlow, Range};

use itertools::Itertools;
use rayon::prelude::*;
use regex::Regex;
use serde::Serialize;

use super::Workbench;
use crate::{
    Error, Progress, Result,
    model::Time,
    store::{Scope, StoredRun},
};

/// Bytes of the output that are kept on each side of a match.
const BEFORE: usize = 40;
const AFTER: usize = 120;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    pub run_id: String,
    pub created_at: Time,
    pub case_id: String,
    pub repeat: u32,
    pub excerpt: String,
    /// The match's bytes within the excerpt.
    #[serde(skip)]
    pub matched: Range<usize>,
}

/// A regular expression for `text` as it is written. A text in lower case matches any case.
pub fn literal_pattern(text: &str) -> String {
    let flags = if text.contains(char::is_uppercase) { "" } else { "(?i)" };
    format!("{flags}{}", regex::escape(text))
}

pub fn matcher(text: &str) -> Result<Regex> {
    Regex::new(&literal_pattern(text)).map_err(|_| Error::new("that text is too long to search for"))
}

impl Workbench {
    /// Hands over each run's hits as they are found, until `each` breaks.
    pub fn search(
        &self,
        app: &str,
        text: &str,
        progress: &Progress,
        mut each: impl FnMut(Vec<Hit>) -> ControlFlow<()>,
    ) -> Result<()> {
        let (matcher, snapshot) = (matcher(text)?, self.store.snapshot()?);
        progress.begin("Searching", snapshot.run_count(&Scope::app(app)) as u64);
        for some in &snapshot.runs(Scope::app(app)).chunks(2 * rayon::current_num_threads()) {
            let runs: Vec<_> = some.try_collect()?;
            let found: Vec<_> = runs.par_iter().map(|run| hits_in(run, &matcher)).collect::<Result<_>>()?;
            if found.into_iter().filter(|hits| !hits.is_empty()).try_for_each(&mut each).is_break() {
                break;
            }
            progress.advance(runs.len() as u64)?;
        }
        Ok(())
    }
}

fn hits_in(run: &StoredRun, matcher: &Regex) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    run.for_each_output(|case_id, repeat, output| {
        let Some(found) = matcher.find(output) else { return };
        let start = output.ceil_char_boundary(found.start().saturating_sub(BEFORE));
        hits.push(Hit {
            run_id: run.meta().run_id.clone(),
            created_at: run.meta().created_at,
            case_id: case_id.into(),
            repeat,
            excerpt: output[start..output.floor_char_boundary(found.end() + AFTER)].into(),
            matched: found.start() - start..found.end() - start,
        });
    })?;
    Ok(hits)
}
