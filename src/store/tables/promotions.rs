use serde::Serialize;

use crate::{
    model::{ImprovementStep, Promotion, Time},
    store::{
        Record,
        schema::{COUNT, Columns, NUMBER, TEXT, TIME, list_of},
    },
};

impl Record for Promotion {
    const TABLE: &'static str = "promotions";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("action", TEXT), ("candidate", TEXT), ("hash", TEXT), ("replaces", TEXT), ("criterion", TEXT),
            ("run_ids", list_of(TEXT)), ("baseline_run_id", TEXT), ("note", TEXT), ("author", TEXT), ("at", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (self.action, &self.candidate, &self.hash, self.at)
    }
}

impl Record for ImprovementStep {
    const TABLE: &'static str = "improvement_steps";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("began_at", TIME), ("at", TIME), ("criterion", TEXT), ("round", COUNT), ("kind", TEXT),
            ("version", TEXT), ("run_id", TEXT), ("accuracy", NUMBER), ("note", TEXT), ("spent_usd", NUMBER),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (self.began_at, self.at, self.kind)
    }
}
