//! One criterion's failures, with the text that explains them.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Agent;
use crate::{
    Result,
    model::{AttemptText, Name, Payload, Verdict},
    workbench::cases::AttemptDetail,
};

const MOST_DIFFERENCES: usize = 20;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Failure {
    pub case_id: String,
    pub tags: Vec<String>,
    pub input: Option<String>,
    pub context: Option<String>,
    /// For this criterion, where its check says; else the case's whole expected value and output.
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The model's own.
    pub reasoning: Option<String>,
    /// The check's or the judge's.
    pub reason: Option<String>,
    /// The app's, when it failed to answer.
    pub error: Option<String>,
    /// Up to 20 missing, extra and changed values, by path.
    pub diff: Vec<serde_json::Map<String, Value>>,
}

#[derive(Debug, Clone)]
pub struct Failures {
    pub run_id: String,
    /// With those on other pages.
    pub shown: usize,
    /// Failed cases whose text an agent may not see.
    pub withheld: usize,
    pub page: Vec<Failure>,
}

impl Agent {
    /// `page` is a range among the failures that may be shown. Each text is cut to `most_chars`.
    pub fn failures(
        &self,
        run: &str,
        app: Option<&str>,
        criterion: Name,
        page: std::ops::Range<usize>,
        most_chars: usize,
    ) -> Result<Failures> {
        let run = self.workbench.find(run, app)?;
        self.veil(&run.meta().app, &[&run])?.check(criterion, &[&run])?;
        let shown = self.shown_in(&run.meta().app, &[&run])?;
        let failed = run.cases.iter().filter(|case| case.failing_criteria().contains(&criterion));
        let (open, withheld): (Vec<_>, Vec<_>) = failed.partition(|case| shown.has(case.id));
        let cases = open.iter().take(page.end).skip(page.start).collect_vec();
        let failing_attempts = cases.iter().map(|case| {
            let failing = run.attempts(case).iter().position(|made| !made.outcome_of(criterion).passed());
            case.attempts.start + failing.unwrap_or(0)
        });
        let fields = ["input", "context", "expected", "output", "reasoning", "error"];
        let details = self.workbench.details(&run, &failing_attempts.collect_vec(), &fields)?;
        let page =
            cases.iter().zip(details).map(|(case, detail)| failure(case.id, detail, criterion, most_chars));
        Ok(Failures {
            run_id: run.id().into(),
            shown: open.len(),
            withheld: withheld.len(),
            page: page.collect(),
        })
    }
}

fn failure(case_id: Name, detail: AttemptDetail, criterion: Name, most_chars: usize) -> Failure {
    let AttemptText { input, context, expected, output, reasoning, error, .. } = &detail.text;
    let score = detail
        .scores
        .iter()
        .find(|score| score.criterion == criterion && score.verdict != Some(Verdict::Pass));
    let own = score.map(|score| score.text.clone()).unwrap_or_default();
    let cut = |text: Option<&str>| text.map(|text| shortened(text, most_chars));
    let whole = |payload: &Option<Payload>| cut(payload.as_ref().map(Payload::as_str));
    let differences =
        score.and_then(|score| score.diff.as_ref()).into_iter().flatten().take(MOST_DIFFERENCES);
    let small = |(key, value): (String, Value)| match value.to_string() {
        json if json.len() > most_chars / 4 => (key, shortened(&json, most_chars / 4).into()),
        _ => (key, value),
    };
    let as_object = |difference| serde_json::to_value(difference).ok()?.as_object().cloned();
    Failure {
        case_id: case_id.to_string(),
        tags: detail.tags.iter().map(Name::to_string).collect(),
        input: whole(input),
        context: whole(context),
        expected: cut(own.expected.as_deref()).or_else(|| whole(expected)),
        actual: cut(own.actual.as_deref()).or_else(|| whole(output)),
        reasoning: whole(reasoning),
        reason: cut(own.reason.as_deref()),
        error: whole(error),
        diff: differences
            .filter_map(as_object)
            .map(|fields| fields.into_iter().map(small).collect())
            .collect(),
    }
}

/// Says how much it left out.
pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}… [{} more characters]", &text[..end], text[end..].chars().count()),
        None => text.into(),
    }
}
