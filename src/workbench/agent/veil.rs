//! What gives a held-out case away besides its own text: the criteria that are named after its keys,
//! and another case's answer that repeats it.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::Agent;
use crate::{
    Error, Result,
    analysis::{cases::ScoredRun, gate::Reason, golden::quotes::QuoteFinder},
    model::{Name, NameSet, Payload, ScoreText, Split},
    store::sql::Shown,
    workbench::running::SOURCE,
};

/// Stands for the name of a criterion that only withheld cases have.
const WITHHELD: &str = "[withheld]";
/// A criterion that most cases of an imported run have is the tool's own, once they are this many.
const FEWEST_FOR_A_METRIC: usize = 5;
/// A sentence may cut a long name short, so only its start is looked for.
const TELLING_CHARS: usize = 24;
/// This bounds the text in memory.
const ATTEMPTS_AT_ONCE: usize = 1024;
/// The parts of an attempt's text that the app wrote.
const ANSWER_FIELDS: [&str; 5] = ["output", "reasoning", "retrieved", "end_state", "error"];

/// Figures are worked out under the criteria's real names, which then pass through this.
pub struct Veil {
    pub(super) open: Shown,
    hidden: Vec<Name>,
}

/// A value that still holds real names.
pub struct Veiled<T> {
    pub value: T,
    pub veil: Veil,
}

impl Veil {
    pub fn name(&self, criterion: Name) -> Name {
        if self.open.has(criterion) { criterion } else { WITHHELD.into() }
    }

    pub fn sentence(&self, sentence: String) -> String {
        if self.hidden.iter().any(|name| mentions(&sentence, name)) {
            return "A finding is withheld, since it names a criterion that only held-out cases have.".into();
        }
        sentence
    }

    /// `None` for a reason that cannot be given without a hidden name.
    pub(super) fn reason(&self, mut reason: Reason) -> Option<Reason> {
        if let Reason::HardCheck { criterion, .. } | Reason::CriterionRegression { criterion, .. } =
            &mut reason
        {
            *criterion = self.name(*criterion);
        }
        (!self.is_in(&reason)).then_some(reason)
    }

    /// Whether one of the value's texts is a hidden name.
    fn is_in(&self, value: &impl Serialize) -> bool {
        let mut pending = vec![serde_json::to_value(value).unwrap_or_default()];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) if self.hidden.iter().any(|name| *name == *text) => return true,
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.into_values()),
                _ => {}
            }
        }
        false
    }

    /// A hidden criterion is refused as an unknown one is, so that a guess learns nothing.
    pub(super) fn check(&self, criterion: Name, runs: &[&ScoredRun]) -> Result<()> {
        let known = runs.iter().flat_map(|run| &run.cases).flat_map(|case| &case.criteria);
        let known = known.map(|&(name, _)| name).unique().filter(|&name| self.open.has(name)).collect_vec();
        if known.contains(&criterion) {
            return Ok(());
        }
        Err(Error::not_found(format!("there is no criterion `{criterion}` that an agent may see"))
            .hint(format!("The criteria begin {}.", known.iter().take(10).join(", "))))
    }
}

fn mentions(sentence: &str, name: &str) -> bool {
    let start: String = name.chars().take(TELLING_CHARS).collect();
    let is_whole = start.len() == name.len();
    sentence.match_indices(&start).any(|(at, _)| {
        let goes_on = is_whole && sentence[at + start.len()..].starts_with(char::is_alphanumeric);
        !(sentence[..at].ends_with(char::is_alphanumeric) || goes_on)
    })
}

impl Agent {
    /// A criterion is open when a case that may be shown has it, in the golden set or in one of `runs`.
    pub(super) fn veil(&self, app: &str, runs: &[&ScoredRun]) -> Result<Veil> {
        let shown = self.shown(app)?;
        if matches!(shown, Shown::All) {
            return Ok(Veil { open: Shown::All, hidden: Vec::new() });
        }
        let (mut open, mut all) = (NameSet::default(), NameSet::default());
        let set = self.workbench.latest_golden_set(app)?.unwrap_or_default();
        for case in &set.cases {
            let names =
                case.criteria(&self.workbench.config.app(app).checks).into_iter().map(|(name, _)| name);
            if shown.has(case.case_id) { open.extend(names) } else { all.extend(names) }
        }
        for run in runs {
            for attempt in run.run.attempts() {
                let names = attempt.scores.iter().map(|score| score.criterion);
                if shown.has(attempt.case_id) { open.extend(names) } else { all.extend(names) }
            }
            if run.meta().source != SOURCE && run.cases.iter().all(|case| !shown.has(case.id)) {
                let holders =
                    run.cases.iter().flat_map(|case| &case.criteria).map(|&(name, _)| name).counts();
                let enough = FEWEST_FOR_A_METRIC.max(run.cases.len() / 2 + 1);
                open.extend(holders.into_iter().filter(|&(_, cases)| cases >= enough).map(|(name, _)| name));
            }
        }
        Ok(Veil { hidden: all.difference(&open).copied().collect(), open: Shown::Only(open) })
    }

    /// As [`Agent::shown`], without the cases whose answer in one of `runs` quotes a held-out input.
    pub(super) fn shown_in(&self, app: &str, runs: &[&ScoredRun]) -> Result<Shown> {
        let Shown::Only(mut ids) = self.shown(app)? else { return Ok(Shown::All) };
        let set = self.workbench.latest_golden_set(app)?.unwrap_or_default();
        let finder = QuoteFinder::new(&set.cases, |case| case.split == Split::Heldout);
        for run in runs {
            let attempts = run.run.attempts();
            let indexes = attempts.iter().positions(|attempt| ids.contains(&attempt.case_id)).collect_vec();
            for some in indexes.chunks(ATTEMPTS_AT_ONCE) {
                for (&index, text) in some.iter().zip(self.workbench.texts(run, some, &ANSWER_FIELDS)?) {
                    let answer =
                        [&text.output, &text.reasoning, &text.retrieved, &text.end_state, &text.error];
                    let of_scores =
                        text.scores.iter().flat_map(ScoreText::fields).flatten().map(String::as_str);
                    let mut search = finder.search();
                    for words in answer.into_iter().flatten().map(Payload::as_str).chain(of_scores) {
                        search.read_line(words);
                    }
                    if !search.quotes().is_empty() {
                        ids.remove(&attempts[index].case_id);
                    }
                }
            }
        }
        Ok(Shown::Only(ids))
    }
}
