//! The evidence for a promotion, what blocks it, and an improvement's steps.

use itertools::Itertools;
use serde::Serialize;

use super::{
    Document, Layout, gate,
    numbers::{self, percent},
    prompts,
    text::plural,
};
use crate::{
    analysis::promotion::{Blocker, CriterionChange, Evidence, Finding, Trial},
    model::{Cell, ImprovementStep, Promotion, StepKind, Table, Tone},
    workbench::promotion::{ModelStatus, PromptStatus},
};

const MOST_CRITERIA: usize = 12;

impl From<Finding> for Cell {
    fn from(finding: Finding) -> Self {
        let (words, tone) = match finding {
            Finding::Clean => ("clean", Tone::Good),
            Finding::Unfinished => ("did not finish", Tone::Bad),
            Finding::GateFailed => ("gate failed", Tone::Bad),
            Finding::BelowBar => ("below the bar", Tone::Bad),
            Finding::NotFresh => ("not fresh", Tone::Quiet),
            Finding::NotCompared => ("not compared", Tone::Quiet),
        };
        Self::Status(words, tone)
    }
}

/// Why a run ended the streak.
fn fault(trial: &Trial, evidence: &Evidence) -> String {
    let name = evidence.criterion.unwrap_or_default();
    match (trial.finding, trial.accuracy) {
        (Finding::BelowBar, Some(rate)) => {
            format!(
                "`{name}` is at {}, below its bar of {}.",
                numbers::rate(rate),
                percent(evidence.rules.bar)
            )
        }
        (Finding::BelowBar, None) => format!("`{name}` was not checked."),
        _ => trial.reasons.iter().map(gate::reason).join(" "),
    }
}

pub fn blocker(blocker: &Blocker, evidence: &Evidence) -> String {
    match blocker {
        Blocker::AlreadyInProduction => "It is in production already.".into(),
        Blocker::NoProduction => "No version is in production to compare it with. A person records the live \
             one with `flipside prompt push FILE --production`."
            .into(),
        Blocker::NoBaseline => "Production has no finished full run to compare it with. Run it once.".into(),
        Blocker::QuotesACase(passage) => format!("Its line {} quotes or names a golden case.", passage.line),
        Blocker::RunNotClean(trial) => format!("{} was not clean: {}", trial.run_id, fault(trial, evidence)),
        Blocker::BelowBarOverall(rate) => {
            format!(
                "Over all of its runs together, the criterion is below the bar: {}.",
                super::numbers::rate(*rate)
            )
        }
        Blocker::TooFewCleanRuns { clean, needed } => {
            format!("It needs {} in a row, and has {clean}.", plural(*needed, "clean, fresh, full run"))
        }
    }
}

fn criteria_table(changes: &[CriterionChange]) -> Table {
    let row = |change: &CriterionChange| {
        vec![
            change.criterion.into(),
            change.before.map(numbers::rate).into(),
            change.after.map(numbers::rate).into(),
            change.broken.into(),
            change.fixed.into(),
            if change.regressed { Cell::Status("regressed", Tone::Bad) } else { Cell::Empty },
        ]
    };
    let columns = ["criterion", "production", "candidate", "broken", "fixed", "finding"];
    Table::new("Change by criterion, in the newest run", &columns, changes.iter().map(row))
}

fn runs_table(evidence: &Evidence) -> Table {
    let row = |trial: &Trial| {
        let rate = evidence.criterion.map_or(Some(trial.pass_rate), |_| trial.accuracy);
        vec![
            (&trial.run_id).into(),
            trial.finding.into(),
            rate.map(numbers::rate).into(),
            trial.broken.into(),
            trial.fixed.into(),
        ]
    };
    let against = evidence.baseline_run_id.as_ref().map(|id| format!(", against {id}")).unwrap_or_default();
    let rate = if evidence.criterion.is_some() { "target" } else { "pass rate" };
    let columns = ["run", "finding", rate, "broken", "fixed"];
    Table::new(&format!("Runs{against}"), &columns, evidence.runs.iter().map(row))
}

fn with_standing(document: Document, evidence: &Evidence, blockers: &[Blocker]) -> Document {
    let target = evidence
        .criterion
        .map(|name| format!(" The target is `{name}`, at {} or more.", percent(evidence.rules.bar)));
    document
        .sentence(format!(
            "Clean runs in a row: {} of {}.{}",
            evidence.streak,
            evidence.rules.clean_runs,
            target.unwrap_or_default()
        ))
        .sentences(blockers.iter().map(|one| blocker(one, evidence)), Some(Tone::Warning))
}

fn with_tables(document: Document, evidence: &Evidence) -> Document {
    document
        .table(runs_table(evidence), Layout::Section(usize::MAX))
        .table(criteria_table(&evidence.criteria), Layout::Section(MOST_CRITERIA))
}

fn headline(status: &PromptStatus) -> (String, Option<Tone>) {
    let version = &status.version.version;
    let live = status.production.as_ref().map_or("production", |live| &live.version);
    match (&status.blockers[..], &status.request) {
        ([Blocker::AlreadyInProduction], _) => (format!("{version} is in production"), None),
        ([], Some(_)) => (format!("✓ {version} awaits approval to replace {live}"), Some(Tone::Good)),
        ([], None) => (format!("✓ {version} can replace {live}"), Some(Tone::Good)),
        _ => (format!("✗ {version} cannot be promoted yet"), Some(Tone::Warning)),
    }
}

pub fn status(status: &PromptStatus) -> Document {
    with_runs_of(status, standing(status))
}

/// What a person approves: the status, with the diff from production.
pub fn review(status: &PromptStatus) -> Document {
    let document = match status.replaced() {
        Some(live) => prompts::with_diff(standing(status).sentence(""), live, &status.version),
        None => standing(status),
    };
    with_runs_of(status, document)
}

pub fn with_runs_of(status: &PromptStatus, document: Document) -> Document {
    if status.blockers == [Blocker::AlreadyInProduction] {
        document
    } else {
        with_tables(document, &status.evidence)
    }
}

pub fn standing(status: &PromptStatus) -> Document {
    let (headline, tone) = headline(status);
    let document = Document::default().heading(headline, tone);
    if status.blockers == [Blocker::AlreadyInProduction] {
        let run = status
            .evidence
            .baseline_run_id
            .as_ref()
            .map(|id| format!("Edits are compared with its run {id}."));
        return document.sentence(run.unwrap_or_else(|| "It has no finished full run yet.".into()));
    }
    let asked = |request: &Promotion| {
        let said = if request.note.is_empty() { ".".into() } else { format!(": {}", request.note) };
        format!("Requested by {} at {}{said}", request.author, numbers::time(request.at))
    };
    with_standing(
        document.sentences(status.request.as_ref().map(asked), None),
        &status.evidence,
        &status.blockers,
    )
}

pub fn model_status(status: &ModelStatus) -> Document {
    let ModelStatus { name, from, to, judges, .. } = status;
    let document = match status.is_promotable() {
        true => Document::default()
            .heading(format!("✓ `{name}` can change from {from} to {to}"), Some(Tone::Good)),
        false => {
            Document::default().heading(format!("✗ `{name}` cannot change to {to} yet"), Some(Tone::Warning))
        }
    };
    let judged = (!judges.is_empty())
        .then(|| format!("These judges use it too, and would start uncalibrated: {}.", judges.join(", ")));
    status.apps.iter().fold(document.sentences(judged, Some(Tone::Warning)), |document, evidence| {
        with_tables(
            with_standing(document.sentence("").heading(&evidence.app, None), evidence, &evidence.blockers()),
            evidence,
        )
    })
}

#[derive(Serialize)]
pub struct EvidenceJson<'a> {
    promotable: bool,
    blockers: Vec<BlockerJson>,
    #[serde(flatten)]
    evidence: &'a Evidence,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct BlockerJson {
    kind: &'static str,
    message: String,
}

pub fn blockers_json(blockers: &[Blocker], evidence: &Evidence) -> Vec<BlockerJson> {
    blockers.iter().map(|one| BlockerJson { kind: one.into(), message: blocker(one, evidence) }).collect()
}

fn evidence_json<'a>(evidence: &'a Evidence, blockers: &[Blocker]) -> EvidenceJson<'a> {
    EvidenceJson { promotable: blockers.is_empty(), blockers: blockers_json(blockers, evidence), evidence }
}

pub fn status_json(status: &PromptStatus) -> impl Serialize {
    #[derive(Serialize)]
    struct Json<'a> {
        version: &'a str,
        production: Option<&'a str>,
        request: Option<&'a Promotion>,
        #[serde(flatten)]
        evidence: EvidenceJson<'a>,
    }
    Json {
        version: &status.version.version,
        production: status.production.as_ref().map(|live| &*live.version),
        request: status.request.as_ref(),
        evidence: evidence_json(&status.evidence, &status.blockers),
    }
}

pub fn model_status_json(status: &ModelStatus) -> impl Serialize {
    let ModelStatus { name, candidate, from, to, apps, judges } = status;
    let apps = apps.iter().map(|evidence| evidence_json(evidence, &evidence.blockers())).collect_vec();
    serde_json::json!({
        "name": name, "candidate": candidate, "from": from, "to": to, "promotable": status.is_promotable(),
        "judges": judges, "apps": apps,
    })
}

pub fn step(step: &ImprovementStep) -> (String, Option<Tone>) {
    let ImprovementStep { criterion, round, note, .. } = step;
    let version = step.version.as_deref().unwrap_or_default();
    let at = step
        .accuracy
        .map_or_else(|| "was not checked".into(), |accuracy| format!("is at {}", percent(accuracy)));
    let ran = format!("{version} in {}: `{criterion}` {at}", step.run_id.as_deref().unwrap_or_default());
    let spent = numbers::usd(step.spent_usd);
    match step.kind {
        StepKind::Began => (format!("Improving `{criterion}` from {version}, with {note}."), None),
        StepKind::Baseline => (format!("{ran}."), None),
        StepKind::Edited => (format!("Round {round}: {version}. {note}"), None),
        StepKind::Refused => (format!("Round {round}: {note}"), Some(Tone::Warning)),
        StepKind::Clean => (format!("{ran}, and the run is clean."), Some(Tone::Good)),
        StepKind::BelowBar => (format!("{ran}, which is below the bar."), Some(Tone::Warning)),
        StepKind::NoBetter => (format!("{ran}, which is no better than production."), Some(Tone::Warning)),
        StepKind::GateFailed => (format!("{ran}, and the gate failed: {note}."), Some(Tone::Bad)),
        StepKind::Requested => (format!("{version} awaits approval. Known cost: {spent}."), Some(Tone::Good)),
        StepKind::Stopped => {
            (format!("No promotion was requested: {note}\nKnown cost: {spent}."), Some(Tone::Warning))
        }
    }
}
