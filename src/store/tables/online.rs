use serde::Serialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    model::{AbOutcome, Incident, MaskingKey, OnlineScore, Release, SampleReason, Time, Trace},
    store::{
        Record,
        schema::{Columns, FLAG, HASH, NUMBER, TEXT, TIME, list_of},
    },
};

pub const ESCALATED: &str = "escalated";

impl Record for Trace {
    const TABLE: &'static str = "traces";
    const PERSONAL: bool = true;
    const HAS_TRACE_KEY: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("trace_id", TEXT), ("app", TEXT), ("at", TIME), ("sample_reason", TEXT),
            ("prompt_version", TEXT), ("model", TEXT), ("input", TEXT), ("output", TEXT), ("context", TEXT),
            ("tags", list_of(TEXT)), ("user_id", TEXT), ("thumbs_down", FLAG), ("escalated", FLAG),
            ("corrected", FLAG), ("correction", TEXT), ("confident", FLAG), ("metadata", TEXT),
            ("revision", HASH), ("placeholders", TEXT), ("checked", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    /// Facts often come after the trace, and each arrival that brings some is another row.
    fn identity(&self) -> impl Serialize {
        let flags =
            json!([self.trace_id, self.sample_reason, self.thumbs_down, self.escalated, self.corrected]);
        let Some(revision) = self.revision else { return flags };
        let texts = self
            .facts()
            .map(|fact| fact.1)
            .into_iter()
            .chain([&self.metadata, &self.checked].map(Option::as_deref));
        let facts =
            texts.fold(revision, |seed, text| xxh3_64_with_seed(text.unwrap_or("\0").as_bytes(), seed));
        json!([flags, facts, self.tags, self.confident])
    }

    fn mark(&self) -> Option<&'static str> {
        self.escalated.then_some(ESCALATED)
    }
}

impl Record for OnlineScore {
    const TABLE: &'static str = "online_scores";
    const PERSONAL: bool = true;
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
    const PERSONAL: bool = true;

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
    const PERSONAL: bool = true;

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
        let fields = json!({
            "app": self.app, "release": self.release, "run_id": self.run_id, "baseline_run_id": self.baseline_run_id,
            "released_at": self.released_at, "imported_at": self.imported_at,
        });
        with_metadata(fields, self.metadata.as_deref())
    }
}

impl Record for Incident {
    const TABLE: &'static str = "incidents";
    const PERSONAL: bool = true;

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
        let fields = json!({
            "app": self.app, "incident_id": self.incident_id, "release": self.release, "at": self.at,
            "trace_id": self.trace_id, "input": self.input, "context": self.context, "expected": self.expected,
            "tags": self.tags, "imported_at": self.imported_at,
        });
        with_metadata(fields, self.metadata.as_deref())
    }
}

fn with_metadata(mut fields: Value, metadata: Option<&str>) -> Value {
    if let Some(metadata) = metadata {
        fields["metadata"] = metadata.into();
    }
    fields
}

impl Record for MaskingKey {
    const TABLE: &'static str = "masking_keys";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![("key", TEXT), ("at", TIME)]
    }

    fn app(&self) -> &str {
        ""
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        &self.key
    }
}
