//! Confident wrong answers and their causes, as words and tables.

mod fix;
mod reproduction;

pub use fix::{REMEDY, fixed, left_out};
use itertools::Itertools;
pub use reproduction::{finding, reproduced};
use serde::Serialize;

use super::{
    Document, Layout, numbers,
    text::{cut, plural},
};
use crate::{
    analysis::wrong::{
        cause::Evidence,
        groups::Group,
        item::{Item, ItemScore},
    },
    model::{Cause, Cell, Table, Time, Tone},
    stats::Rate,
    workbench::review::wrong::{CauseTotal, Wrong, WrongItem},
};

const QUOTE_CELLS: usize = 60;
const PRINTED_ITEMS: usize = 40;
const PRINTED_GROUPS: usize = 10;

impl From<Cause> for Cell {
    fn from(cause: Cause) -> Self {
        <&str>::from(cause).into()
    }
}

pub fn meaning(cause: Cause) -> &'static str {
    match cause {
        Cause::Retrieval => "The right context was missing",
        Cause::Data => "The context was stale or contradictory",
        Cause::PromptOrModel => "The context was right and the answer was not",
        Cause::Eval => "The expected value is wrong",
    }
}

pub fn evidence(evidence: &Evidence) -> String {
    let quote = |text: &str| format!("\"{}\"", cut(text, QUOTE_CELLS));
    match evidence {
        Evidence::AnswerHoldsExpected => "The answer holds the expected value, and was failed anyway.".into(),
        Evidence::NoContext => "No context is recorded, so nothing points at retrieval or data.".into(),
        Evidence::NothingRetrieved => "Nothing was retrieved.".into(),
        Evidence::Assessment => "The answer is an assessment of what the app was given.".into(),
        Evidence::ContextHoldsExpected { expected } => {
            format!("The context holds the expected {}, and the answer does not.", quote(expected))
        }
        Evidence::ContextHoldsBoth { expected, claim } => {
            format!(
                "The context holds both the expected {} and the answer's {}.",
                quote(expected),
                quote(claim)
            )
        }
        Evidence::ContextHoldsClaim { claim } => {
            format!("The answer's {} comes from the context.", quote(claim))
        }
        Evidence::ContextLacksExpected => "The context does not hold the expected value.".into(),
        Evidence::AnswerRepeatsContext => {
            "The answer repeats the context, which is about the question.".into()
        }
        Evidence::AnswerRepeatsNearMiss => {
            "The answer repeats a context that only touches on the question.".into()
        }
        Evidence::ContextOffTopic => "The context is about something else.".into(),
        Evidence::ContextLacksClaim => {
            "The context is on the subject, and does not say what the answer says.".into()
        }
    }
}

/// The cause, whether it is only suggested, and the evidence.
pub fn cause(wrong: &WrongItem) -> String {
    let (suggested, why) =
        (<&str>::from(wrong.diagnosis.evidence.cause()), evidence(&wrong.diagnosis.evidence));
    match wrong.confirmed.map(<&str>::from) {
        None => format!("Suggested cause: `{suggested}`. {why}"),
        Some(cause) if cause == suggested => format!("Confirmed cause: `{cause}`. {why}"),
        Some(cause) => format!("Confirmed cause: `{cause}`, where {suggested} was suggested."),
    }
}

/// "correct, by helpful@v2".
pub fn scorer(score: &ItemScore) -> String {
    let criterion = score.criterion.map(|name| name.to_string());
    let judge =
        score.judge.filter(|judge| judge.judge_version.is_some() || Some(judge.judge_id) != score.criterion);
    criterion.into_iter().chain(judge.map(|judge| judge.to_string())).join(", by ")
}

/// What users did about an answer.
pub fn flags(item: &Item) -> impl Iterator<Item = &'static str> {
    let flags =
        [(item.escalated, "escalated"), (item.thumbs_down, "thumbs down"), (item.corrected, "corrected")];
    flags.into_iter().filter_map(|(is_set, word)| is_set.then_some(word))
}

pub fn headline(wrong: &Wrong) -> String {
    let newest = if wrong.more { "The newest " } else { "" };
    format!("{newest}{} in {}", plural(wrong.items.len(), "confident wrong answer"), wrong.app)
}

/// A sentence for production and one for the run, where each has something to count.
pub fn accuracies(wrong: &Wrong) -> Vec<String> {
    let production = wrong.production().map(|rate| ("production", rate));
    let run = wrong.run.as_ref().map(|(id, rate)| (&**id, *rate)).filter(|(_, rate)| rate.total > 0);
    let sentence = |(place, rate): (&str, Rate)| {
        let interval = numbers::interval(rate.interval());
        format!("Accuracy on confident answers in {place}: {}, 95% interval {interval}.", numbers::rate(rate))
    };
    production.into_iter().chain(run).map(sentence).collect()
}

pub fn group_name(group: &Group) -> &str {
    group.name.as_deref().unwrap_or("unlike the others")
}

/// Every item with its whole text, largest group first.
pub fn items_table(wrong: &Wrong) -> Table {
    let row = |(group, wrong): (&Group, &WrongItem)| {
        let item = &wrong.item;
        vec![
            (&item.target_id).into(),
            group_name(group).into(),
            wrong.cause().into(),
            wrong.confirmed.is_some().into(),
            item.input.as_ref().into(),
            item.output.as_ref().into(),
            item.expected.as_ref().into(),
            evidence(&wrong.diagnosis.evidence).into(),
            Some(flags(item).join(", ")).filter(|flags| !flags.is_empty()).into(),
            item.at.into(),
        ]
    };
    let columns =
        ["target", "group", "cause", "confirmed", "input", "output", "expected", "evidence", "users", "at"];
    Table::new("Confident and wrong", &columns, wrong.in_order().map(row))
}

fn causes_table(wrong: &Wrong) -> Table {
    let row = |total: CauseTotal| {
        vec![total.cause.into(), total.items.into(), total.confirmed.into(), meaning(total.cause).into()]
    };
    Table::new("Causes", &["cause", "items", "confirmed", "meaning"], wrong.causes().into_iter().map(row))
}

/// `is_whole` keeps every column, which is too wide for a terminal.
pub fn document(wrong: &Wrong, is_whole: bool) -> Document {
    let groups = wrong
        .groups
        .iter()
        .filter_map(|group| Some(vec![group.name.as_ref()?.into(), group.members.len().into()]));
    let brief = |(_, wrong): (&Group, &WrongItem)| {
        let item = &wrong.item;
        vec![
            (&item.target_id).into(),
            wrong.cause().into(),
            item.input.as_ref().into(),
            item.output.as_ref().into(),
        ]
    };
    let items = if is_whole {
        items_table(wrong)
    } else {
        Table::new(
            "Confident and wrong",
            &["target", "cause", "input", "output"],
            wrong.in_order().map(brief),
        )
    };
    Document::default()
        .heading(headline(wrong), None)
        .sentences(accuracies(wrong), None)
        .sentences(
            wrong.more.then(|| "Older ones are left out. --limit 0 takes them all.".into()),
            Some(Tone::Quiet),
        )
        .table(items, Layout::Section(PRINTED_ITEMS))
        .table(Table::new("Groups", &["group", "items"], groups), Layout::Section(PRINTED_GROUPS))
        .table(causes_table(wrong), Layout::Section(usize::MAX))
}

#[derive(Serialize)]
struct Accuracy {
    confident: usize,
    confident_accuracy: Option<f64>,
    interval: Option<[f64; 2]>,
}

impl From<Rate> for Accuracy {
    fn from(rate: Rate) -> Self {
        let known = Some(rate).filter(|rate| rate.total > 0);
        Self {
            confident: rate.total,
            confident_accuracy: known.map(Rate::fraction),
            interval: known.map(Rate::interval),
        }
    }
}

pub fn item_json<'a>(wrong: &'a WrongItem, group: Option<&'a Group>) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Json<'a> {
        #[serde(flatten)]
        item: &'a Item,
        cause: Cause,
        cause_confirmed: bool,
        suggested_cause: Cause,
        evidence: String,
        group: Option<&'a str>,
    }
    Json {
        item: &wrong.item,
        cause: wrong.cause(),
        cause_confirmed: wrong.confirmed.is_some(),
        suggested_cause: wrong.diagnosis.evidence.cause(),
        evidence: evidence(&wrong.diagnosis.evidence),
        group: group.and_then(|group| group.name.as_deref()),
    }
}

pub fn json(wrong: &Wrong) -> impl Serialize + '_ {
    #[derive(Serialize)]
    struct Day {
        day: Time,
        #[serde(flatten)]
        accuracy: Accuracy,
    }
    #[derive(Serialize)]
    struct Json<'a, I> {
        app: &'a str,
        #[serde(flatten)]
        accuracy: Accuracy,
        production: Option<Accuracy>,
        run_id: Option<&'a str>,
        run: Option<Accuracy>,
        causes: Vec<CauseTotal>,
        more: bool,
        items: Vec<I>,
        days: Vec<Day>,
    }
    Json {
        app: &wrong.app,
        accuracy: wrong.accuracy().into(),
        production: wrong.production().map(Into::into),
        run_id: wrong.run.as_ref().map(|run| &*run.0),
        run: wrong.run.as_ref().map(|run| run.1.into()),
        causes: wrong.causes(),
        more: wrong.more,
        items: wrong.in_order().map(|(group, item)| item_json(item, Some(group))).collect(),
        days: wrong.days.iter().map(|&(day, rate)| Day { day, accuracy: rate.into() }).collect(),
    }
}

/// One answer with what it should have been, what the app had to go on, and the cause.
pub fn localised(wrong: &WrongItem) -> Document {
    let item = &wrong.item;
    let failure =
        |score: &ItemScore| [Some(scorer(score)), score.reason.clone()].into_iter().flatten().join(": ");
    let row = vec![
        (&item.target_id).into(),
        item.input.as_ref().into(),
        item.output.as_ref().into(),
        item.expected.as_ref().into(),
        item.readable_context().into(),
        Some(item.failures().map(failure).join("\n")).filter(|text| !text.is_empty()).into(),
    ];
    let table = Table::new("Answer", &["target", "input", "output", "expected", "context", "failed"], [row]);
    Document::default().sentence(cause(wrong)).table(table, Layout::Records)
}
