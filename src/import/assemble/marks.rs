//! Turns numbers into verdicts, once every value of each criterion is known.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Assembler, attempts_of};
use crate::{
    Result,
    import::{
        FileRun,
        records::{argument, needs_mapping},
        value::squashed,
    },
    model::{Attempt, Name, Score, Verdict},
};

#[derive(Default)]
struct Criterion {
    pass_at: Option<f64>,
    has_verdicts: bool,
    /// Of the numbers that came with no verdict.
    range: Option<(f64, f64)>,
    is_graded: bool,
    is_side_measure: bool,
    /// The user named others.
    is_left_out: bool,
}

impl Criterion {
    fn observe(&mut self, score: &Score) {
        match (score.verdict, score.value) {
            (Some(Verdict::Pass | Verdict::Fail), _) => self.has_verdicts = true,
            (None, Some(value)) if value.is_finite() => {
                self.is_graded |= value != 0.0 && value != 1.0;
                let (least, most) = self.range.unwrap_or((value, value));
                self.range = Some((least.min(value), most.max(value)));
            }
            _ => {}
        }
    }

    fn decides(&self) -> bool {
        let is_binary = !self.is_graded && !self.is_side_measure;
        !self.is_left_out && (self.pass_at.is_some() || self.has_verdicts || is_binary)
    }

    fn verdict(&self, score: &Score) -> Option<Verdict> {
        match (score.verdict, score.value, self.pass_at) {
            (Some(Verdict::Error), ..) if self.decides() => score.verdict,
            (_, Some(value), Some(mark)) if value.is_finite() => Some(Verdict::of(value >= mark)),
            _ if !self.decides() => None,
            (None, Some(value), _) if (0.0..=1.0).contains(&value) => Some(Verdict::of(value == 1.0)),
            (None, Some(_), _) => Some(Verdict::Error),
            (verdict, ..) => verdict,
        }
    }
}

type Criteria = IndexMap<Name, Criterion, RandomState>;

/// A part of a name such as `exact_match,strict-match` will do, since `--criteria` splits at commas.
fn is_meant(name: &str, wanted: &str) -> bool {
    name.split(',').chain([name]).any(|part| squashed(part) == squashed(wanted))
}

fn for_named(
    criteria: &mut Criteria,
    wanted: &str,
    flag: &str,
    change: impl Fn(&mut Criterion),
) -> Result<()> {
    let has_exact = criteria.keys().any(|name| name == wanted);
    let named = criteria
        .iter_mut()
        .filter(|(name, _)| if has_exact { *name == wanted } else { is_meant(name, wanted) });
    if named.map(|(_, criterion)| change(criterion)).count() > 0 {
        return Ok(());
    }
    let known = criteria.keys().take(40).map(|name| format!("{:?}", name.as_str())).join(", ");
    let hint = if known.is_empty() {
        "The file has no criteria.".into()
    } else {
        format!("Its criteria are {known}.")
    };
    Err(needs_mapping(format!("{flag} names {wanted:?}, which the file does not score"), hint))
}

pub fn settle(runs: &mut [FileRun], file: &mut Assembler<'_>) -> Result<()> {
    let is_plain = |score: &Score| score.verdict.is_some() && score.value.is_none();
    let is_settled = |attempt: &Attempt| !attempt.scores.is_empty() && attempt.scores.iter().all(is_plain);
    let asked = file.options.with_saved(file.saved, |_| true);
    if asked.pass_at.is_empty() && asked.criteria.is_empty() && attempts_of(runs).all(is_settled) {
        return Ok(());
    }
    let mut criteria = Criteria::default();
    for score in attempts_of(runs).flat_map(|attempt| &attempt.scores) {
        criteria.entry(score.criterion).or_default().observe(score);
    }
    criteria
        .iter_mut()
        .for_each(|(name, criterion)| criterion.is_side_measure = file.side_measures.contains(name));
    let options =
        file.options.with_saved(file.saved, |wanted| criteria.keys().any(|name| is_meant(name, wanted)));
    if file.names_its_criteria && !options.criteria.is_empty() {
        criteria.values_mut().for_each(|criterion| criterion.is_left_out = true);
        for wanted in &options.criteria {
            for_named(&mut criteria, wanted, "--criteria", |criterion| criterion.is_left_out = false)?;
        }
    }
    for (wanted, mark) in &options.pass_at {
        for_named(&mut criteria, wanted, "--pass-at", |criterion| {
            (criterion.pass_at, criterion.is_left_out) = (Some(*mark), false)
        })?;
        file.mapping.push(format!("{wanted}: passes from {mark}"));
    }
    for attempt in runs.iter_mut().flat_map(|run| &mut run.attempts) {
        for score in &mut attempt.scores {
            let criterion = &criteria[&score.criterion];
            // A scorer that judges every case, and gave this one neither a verdict nor a number, failed.
            let is_unreadable = file.uniform_criteria && score.verdict.is_none() && score.value.is_none();
            if is_unreadable && (criterion.has_verdicts || criterion.range.is_some()) {
                score.verdict = Some(Verdict::Error);
            }
            let verdict = criterion.verdict(score);
            // The source's overall verdict knew nothing of the user's pass mark.
            if criterion.pass_at.is_some() && verdict != score.verdict.or(Some(Verdict::Pass)) {
                attempt.overall =
                    attempt.overall.filter(|&overall| score.verdict.is_none() && overall != Verdict::Pass);
            }
            attempt.overall = attempt.overall.filter(|_| !criterion.is_left_out);
            (score.verdict, score.value) = (verdict, score.value.filter(|value| value.is_finite()));
        }
    }
    let measures = criteria.iter().filter(|(_, criterion)| !criterion.decides() && !criterion.is_left_out);
    let measures = measures.filter_map(|(name, criterion)| Some((name, criterion.range?))).collect_vec();
    let judged = |attempt: &Attempt| {
        attempt.overall.is_some() || attempt.scores.iter().any(|score| score.verdict.is_some())
    };
    if !attempts_of(runs).any(judged) {
        return nothing_decides(&measures, file);
    }
    let unmarked =
        measures.iter().filter(|(name, _)| !file.side_measures.contains(name)).take(10).collect_vec();
    if let Some((first, _)) = unmarked
        .first()
        .filter(|_| attempts_of(runs).any(|attempt| attempt.overall.is_none() && !attempt.app_failed))
    {
        file.notes.push(format!(
            "Numbers with no pass mark decide nothing: {}. Give one with --pass-at {}.",
            unmarked.iter().map(|(name, _)| name).join(", "),
            argument(&format!("{first}=NUMBER")),
        ));
    }
    Ok(())
}

fn nothing_decides(measures: &[(&Name, (f64, f64))], file: &mut Assembler<'_>) -> Result<()> {
    let mut hints = Vec::new();
    if let Some((first, _)) = measures.first() {
        let ranges = measures
            .iter()
            .take(20)
            .map(|(name, (least, most))| format!("{name} ({least:.2} to {most:.2})"))
            .join(", ");
        let flag = argument(&format!("{first}=NUMBER"));
        hints.push(format!("Give a pass mark, as in --pass-at {flag}, to any of: {ranges}."));
    }
    if let Some(first) = file.candidates.first() {
        let all = file.candidates.iter().take(20).join(", ");
        hints.push(format!("Name the verdicts, as in --criteria {}, among: {all}.", argument(first)));
    }
    if hints.is_empty() {
        file.notes
            .push("The file holds no verdicts, so no case passes. Score the run and read it again.".into());
        return Ok(());
    }
    Err(needs_mapping(
        "the file seems to hold scores, but nothing says which cases pass".into(),
        hints.join("\n"),
    ))
}

/// An attempt whose app failed could be checked on none of the criteria that it is known to have.
pub fn fail_known_criteria(attempts: &mut [Attempt], file: &mut Assembler<'_>) {
    if !attempts.iter().any(|attempt| attempt.app_failed) {
        return;
    }
    let mut answered = attempts.iter().filter(|attempt| !attempt.app_failed).map(|attempt| &attempt.scores);
    let mut known: Vec<Score> = match answered.next() {
        Some(first) if file.uniform_criteria => {
            first.iter().unique_by(|score| score.criterion).copied().collect()
        }
        Some(_) => Vec::new(),
        None => file.declared_criteria.iter().map(|name| Score::new(name, Verdict::Error)).collect(),
    };
    known.retain(|score| score.verdict.is_some());
    for scores in answered.filter(|scores| !scores.is_empty()) {
        known.retain(|known| scores.iter().any(|score| score.criterion == known.criterion));
    }
    for attempt in attempts.iter_mut().filter(|attempt| attempt.app_failed) {
        let mut scores = std::mem::take(&mut attempt.scores).into_vec();
        let lacking =
            known.iter().filter(|known| scores.iter().all(|score| score.criterion != known.criterion));
        let added = lacking
            .map(|known| Score { hard: known.hard, ..Score::new(&known.criterion, Verdict::Error) })
            .collect_vec();
        // A hard check that was seen to fail has failed, whatever the app did next.
        for score in scores.iter_mut().filter(|score| !(score.hard && score.verdict == Some(Verdict::Fail))) {
            score.verdict = score.verdict.map(|_| Verdict::Error);
        }
        if let Some(spool) = &mut file.spool {
            spool.add_scores(attempt.row, added.len());
        }
        attempt.scores = scores.into_iter().chain(added).collect();
    }
}
