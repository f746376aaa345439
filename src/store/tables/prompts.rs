//! Prompt versions and label events. The time is part of each identity, so that two machines which
//! did the same thing keep both rows and put them in the same order.

use serde::Serialize;

use crate::{
    Result,
    analysis::prompts::PromptHistory,
    model::{PromptEvent, PromptVersion, Time},
    store::{
        Record, Scope, Snapshot,
        schema::{Columns, TEXT, TIME},
    },
};

impl Record for PromptVersion {
    const TABLE: &'static str = "prompts";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("version", TEXT), ("hash", TEXT), ("parent", TEXT), ("note", TEXT), ("author", TEXT),
            ("created_at", TIME), ("text", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.created_at
    }

    fn identity(&self) -> impl Serialize {
        (&self.version, &self.hash, self.created_at)
    }
}

impl Record for PromptEvent {
    const TABLE: &'static str = "prompt_events";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![
            ("app", TEXT),
            ("action", TEXT),
            ("version", TEXT),
            ("hash", TEXT),
            ("author", TEXT),
            ("at", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (self.action, &self.version, &self.hash, self.at)
    }
}

impl Snapshot {
    pub fn prompt_history(&self, app: &str) -> Result<PromptHistory> {
        let scope = Scope::app(app);
        Ok(PromptHistory::of(self.records(&scope)?, self.records(&scope)?))
    }
}
