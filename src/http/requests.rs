//! What callers send. Doc comments here are the API's documentation.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use crate::{
    Result,
    model::{Cause, Label, Mode, Name, Payload, SampleReason, Time, Trace, Verdict},
    workbench::{check_name, online::arrival::Arrival, running::RunRequest},
};

/// Names are kept in memory for good, so they must be short.
fn name(kind: &str, text: &str) -> Result<Name> {
    check_name(kind, text).map(|()| text.into())
}

fn optional_name(kind: &str, text: Option<String>) -> Result<Option<Name>> {
    text.map(|text| name(kind, &text)).transpose()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDataset {
    /// Every case of the new version, with the fields of a `cases` file.
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub cases: Box<RawValue>,
    #[serde(default)]
    pub note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// An app of the server's own configuration.
    app: String,
    #[serde(default)]
    candidate: Candidate,
    /// Left out, the latest.
    dataset_version: Option<String>,
    #[serde(default)]
    mode: RunMode,
    baseline_run_id: Option<String>,
    /// Where there should be a baseline and is none, the rules that need none apply.
    #[serde(default)]
    allow_no_baseline: bool,
    #[schemars(range(min = 1, max = 1000))]
    repeats: Option<u32>,
    /// The run stops before it would spend more.
    #[schemars(range(min = 0))]
    max_cost_usd: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Candidate {
    prompt_version: Option<String>,
    model: Option<String>,
    /// It is recorded and sent to the app. The server checks nothing out.
    commit: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RunMode {
    Smoke,
    #[default]
    Full,
}

impl From<NewRun> for RunRequest {
    fn from(run: NewRun) -> Self {
        Self {
            app: Some(run.app),
            mode: if matches!(run.mode, RunMode::Smoke) { Mode::Smoke } else { Mode::Full },
            prompt_version: run.candidate.prompt_version,
            model: run.candidate.model,
            commit: run.candidate.commit,
            dataset_version: run.dataset_version,
            baseline: run.baseline_run_id,
            allow_no_baseline: run.allow_no_baseline,
            repeats: run.repeats,
            max_cost_usd: run.max_cost_usd,
            ..Self::default()
        }
    }
}

/// With neither `input` nor `output`, it names a trace that is stored already.
#[derive(Deserialize, JsonSchema)]
pub struct NewTrace {
    trace_id: String,
    app: String,
    #[schemars(with = "String", extend("enum" = ["random", "thumbs_down", "escalated", "corrected", "requested"]))]
    sample_reason: SampleReason,
    #[serde(default)]
    input: Value,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    context: Value,
    /// When it was served. Left out, now.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    at: Option<Time>,
    prompt_version: Option<String>,
    model: Option<String>,
    tags: Option<Vec<String>>,
    user_id: Option<String>,
    thumbs_down: Option<bool>,
    escalated: Option<bool>,
    /// True, or what the user said the answer should have been.
    #[serde(default)]
    corrected: Value,
    /// What the user said the answer should have been.
    #[serde(default)]
    correction: Value,
    hedged: Option<bool>,
    /// Any other field is kept as metadata.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl TryFrom<NewTrace> for Arrival {
    type Error = crate::Error;

    fn try_from(new: NewTrace) -> Result<Self> {
        let text = |value| Payload::from_value(value).map(|payload| payload.as_str().to_owned());
        let corrected = new.corrected == true;
        let said = Some(new.corrected).filter(|said| !said.is_boolean()).and_then(text);
        let mut others = new.others;
        if let Some(Value::Object(members)) =
            others.get_mut("metadata").filter(|own| own.is_object()).map(Value::take)
        {
            others.shift_remove("metadata");
            others.extend(members);
        }
        let trace = Trace {
            trace_id: new.trace_id,
            app: new.app,
            at: new.at.unwrap_or_else(Time::now),
            sample_reason: Some(new.sample_reason),
            prompt_version: optional_name("prompt version", new.prompt_version)?,
            model: optional_name("model", new.model)?,
            input: text(new.input),
            output: text(new.output),
            context: text(new.context),
            tags: new.tags.iter().flatten().map(|tag| name("tag", tag)).collect::<Result<_>>()?,
            user_id: new.user_id,
            thumbs_down: new.thumbs_down == Some(true),
            escalated: new.escalated == Some(true),
            corrected,
            correction: text(new.correction).into_iter().chain(said).find(|text| !text.trim().is_empty()),
            metadata: (!others.is_empty()).then(|| Value::Object(others).to_string()),
            ..Trace::default()
        };
        Ok(Self { trace, hedged: new.hedged })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLabel {
    /// A trace id, or `RUN:CASE`.
    target_id: String,
    /// Needed only when two apps have that target.
    pub app: Option<String>,
    #[schemars(with = "String", extend("enum" = ["PASS", "FAIL"]))]
    label: Verdict,
    labeller: String,
    rubric_version: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["retrieval", "data", "prompt_or_model", "eval", null]))]
    cause: Option<Cause>,
    note: Option<String>,
}

impl TryFrom<NewLabel> for Label {
    type Error = crate::Error;

    fn try_from(new: NewLabel) -> Result<Self> {
        Ok(Self {
            target_id: new.target_id,
            label: Some(new.label),
            labeller: name("labeller", &new.labeller)?,
            rubric_version: optional_name("rubric version", new.rubric_version)?,
            cause: new.cause,
            note: new.note,
            ..Self::default()
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CasesQuery {
    /// Only the cases that broke or were fixed, all of them, with both outputs.
    #[serde(default)]
    pub flipped: bool,
    /// Without `flipped`: how many cases to skip. A `Link` header leads to the next page.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct CalibrationQuery {
    pub app: Option<String>,
    /// Left out, the newest.
    pub version: Option<String>,
}
