use serde::Serialize;

use crate::{
    model::{AbOutcome, Incident, OnlineScore, Release, SampleReason, Time, Trace},
    store::{
        Record,
        schema::{Columns, FLAG, HASH, NUMBER, TEXT, TIME, list_of},
    },
};

pub const ESCALATED: &str = "escalated";

impl Record for Trace {
    const TABLE: &'static str = "traces";
    const HAS_TRACE_KEY: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("trace_id", TEXT), ("app", TEXT), ("at", TIME), ("sample_reason", TEXT),
            ("prompt_version", TEXT), ("model", TEXT), ("input", TEXT), ("output", TEXT), ("context", TEXT),
            ("tags", list_of(TEXT)), ("user_id", TEXT), ("thumbs_down", FLAG), ("escalated", FLAG),
            ("corrected", FLAG), ("correction", TEXT), ("confident", FLAG), ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    /// Feedback often comes after the trace, so the same trace with other flags is another row.
    fn identity(&self) -> impl Serialize {
        (&self.trace_id, self.sample_reason, self.thumbs_down, self.escalated, self.corrected)
    }

    fn mark(&self) -> Option<&'static str> {
        self.escalated.then_some(ESCALATED)
    }
}

impl Record for OnlineScore {
    const TABLE: &'static str = "online_scores";
    const HAS_TRACE_KEY: bool = true;
    const TIME_IS_IN_IDENTITY: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("trace_id", TEXT), ("app", TEXT), ("at", TIME), ("scored_at", TIME), ("sample_reason", TEXT),
            ("prompt_version", TEXT), ("model", TEXT), ("criterion", TEXT), ("verdict", TEXT),
            ("judge_id", TEXT), ("judge_version", TEXT), ("tags", list_of(TEXT)), ("confident", FLAG),
            ("cost_usd", NUMBER), ("reason", TEXT), ("input", TEXT), ("output", TEXT), ("context", TEXT),
            ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        let scorer = (self.criterion, self.judge_id, self.judge_version);
        (&self.trace_id, self.sample_reason, scorer, self.verdict, self.at.micros(), self.scored_at.micros())
    }

    fn mark(&self) -> Option<&'static str> {
        (self.sample_reason == SampleReason::Escalated).then_some(ESCALATED)
    }
}

impl Record for AbOutcome {
    const TABLE: &'static str = "outcomes";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("release", TEXT), ("arm", TEXT), ("user_id", TEXT), ("success", FLAG),
            ("thumbs_down", FLAG), ("escalated", FLAG), ("latency_ms", NUMBER), ("cost_usd", NUMBER),
            ("at", TIME), ("occurrence", HASH), ("imported_at", TIME), ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at.unwrap_or(self.imported_at)
    }

    fn identity(&self) -> impl Serialize {
        let measures = (self.success, self.thumbs_down, self.escalated, self.latency_ms, self.cost_usd);
        (self.release, self.arm, &self.user_id, measures, self.at.map(Time::micros), self.occurrence)
    }
}

impl Record for Release {
    const TABLE: &'static str = "releases";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("release", TEXT), ("run_id", TEXT), ("baseline_run_id", TEXT),
            ("released_at", TIME), ("imported_at", TIME), ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.released_at.unwrap_or(self.imported_at)
    }

    fn identity(&self) -> impl Serialize {
        self
    }
}

impl Record for Incident {
    const TABLE: &'static str = "incidents";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("incident_id", TEXT), ("release", TEXT), ("at", TIME), ("trace_id", TEXT),
            ("input", TEXT), ("context", TEXT), ("expected", TEXT), ("tags", list_of(TEXT)),
            ("imported_at", TIME), ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        self
    }
}
