//! Reads one score from a cell, from a nested object or from the columns of a long row.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::fields::Key;
use crate::{
    Error, Result,
    import::{
        assemble::Draft,
        value::{self, Dialect, Mark, Raw, quoted, squashed},
    },
    model::{Name, Score, ScoreText, Verdict},
};

/// A score's fields as they lie in the file.
#[derive(Default)]
pub struct Parts<'a> {
    pub criterion: Raw<'a>,
    pub verdict: Raw<'a>,
    pub value: Raw<'a>,
    pub threshold: Raw<'a>,
    pub hard: Raw<'a>,
    pub expected: Raw<'a>,
    pub actual: Raw<'a>,
    pub reason: Raw<'a>,
    pub evidence: Raw<'a>,
    pub scorer_version: Raw<'a>,
}

/// The other names of a nested score's keys.
static ALIASES: LazyLock<HashMap<String, &'static str>> = LazyLock::new(|| {
    let more = [
        ("name", "criterion"),
        ("key", "criterion"),
        ("result", "verdict"),
        ("status", "verdict"),
        ("outcome", "verdict"),
        ("correct", "verdict"),
        ("iscorrect", "verdict"),
        ("comment", "reason"),
        ("reasoning", "reason"),
    ];
    let keys = [Key::Criterion, Key::Verdict, Key::Expected, Key::Actual].into_iter().chain(Key::OF_A_SCORE);
    let known = keys.flat_map(|key| key.field().all_names().map(move |name| (name, key.field().name)));
    more.into_iter().map(|(alias, name)| (alias.to_owned(), name)).chain(known).collect()
});

impl<'a> Parts<'a> {
    fn slot(&mut self, name: &str) -> Option<&mut Raw<'a>> {
        Some(match name {
            "criterion" => &mut self.criterion,
            "verdict" => &mut self.verdict,
            "value" => &mut self.value,
            "threshold" => &mut self.threshold,
            "hard" => &mut self.hard,
            "expected" => &mut self.expected,
            "actual" => &mut self.actual,
            "reason" => &mut self.reason,
            "evidence" => &mut self.evidence,
            "scorer_version" => &mut self.scorer_version,
            _ => return None,
        })
    }

    /// An exact key wins over an alias, and a `type` or an `id` names the criterion only if nothing else does.
    fn of_object(object: Raw<'a>) -> Self {
        let (mut parts, mut last_resort) = (Self::default(), Raw::Absent);
        for (key, value) in object.members().filter(|(_, value)| !value.is_absent()) {
            if let Some(slot) = parts.slot(&key) {
                *slot = value;
            } else if key == "type" || key == "id" {
                last_resort = last_resort.or(value);
            } else if let Some(slot) = ALIASES.get(&squashed(&key)).and_then(|name| parts.slot(name)) {
                *slot = slot.or(value);
            }
        }
        Self { criterion: parts.criterion.or(last_resort), ..parts }
    }

    /// False when there is neither a verdict nor a value.
    pub fn add_to(&self, draft: &mut Draft, criterion: Name, dialect: Dialect) -> Result<bool> {
        let mut score = Score { criterion, ..Score::default() };
        match self.value.mark(dialect)? {
            Some(Mark::Number(number)) => score.value = Some(number),
            Some(Mark::Blank) => {}
            _ if self.verdict.is_blank() => score.verdict = self.value.verdict(dialect)?,
            _ => {}
        }
        match self.verdict.mark(dialect)? {
            Some(Mark::Number(number)) if score.value.is_none() => score.value = Some(number),
            _ => score.verdict = self.verdict.verdict(dialect)?.or(score.verdict),
        }
        if let (None, Some(value), Some(mark)) = (score.verdict, score.value, self.threshold.number(dialect)?)
        {
            score.verdict = Some(if value.is_finite() { Verdict::of(value >= mark) } else { Verdict::Error });
        }
        // A scorer that tests `score < threshold` passes a NaN.
        if score.verdict == Some(Verdict::Pass) && score.value.is_some_and(f64::is_nan) {
            score.verdict = Some(Verdict::Error);
        }
        if score.verdict.is_none() && score.value.is_none() {
            return Ok(false);
        }
        self.add_score(draft, score).map(|()| true)
    }

    /// A score that names its criterion and gives no verdict is a scorer's failure.
    pub fn add_named(&self, draft: &mut Draft, criterion: Name, dialect: Dialect) -> Result<()> {
        let is_skipped = !self.verdict.is_blank();
        if self.add_to(draft, criterion, dialect)? || is_skipped {
            return Ok(());
        }
        self.add_score(draft, Score { criterion, verdict: Some(Verdict::Error), ..Score::default() })
    }

    fn add_score(&self, draft: &mut Draft, mut score: Score) -> Result<()> {
        score.hard = self.hard.boolean()?.unwrap_or(false);
        score.scorer_version = self.scorer_version.name()?;
        if let (Some(expected), Some(actual)) = (self.expected.short_text(), self.actual.short_text()) {
            score.labels = Score::labels(&expected, &actual);
        }
        draft.score(score, || ScoreText {
            expected: self.expected.string(),
            actual: self.actual.string(),
            reason: self.reason.string(),
            evidence: self.evidence.string(),
        });
        Ok(())
    }
}

fn of_criterion(criterion: Name) -> impl Fn(Error) -> Error {
    move |error| error.at(format_args!("criterion {}", quoted(Raw::Text(&criterion))))
}

/// A list of score objects, or an object with a key for each criterion.
pub fn add_nested(scores: Raw<'_>, draft: &mut Draft, dialect: Dialect) -> Result<()> {
    let Some(json) = scores.structure() else {
        return if scores.says_nothing() { Ok(()) } else { Err(not_scores(scores)) };
    };
    for item in Raw::Json(&json).items() {
        let parts = Parts::of_object(item);
        let criterion = parts.criterion.name()?.ok_or_else(|| not_scores(item))?;
        parts.add_named(draft, criterion, dialect).map_err(of_criterion(criterion))?;
    }
    for (key, value) in Raw::Json(&json).members().filter(|(_, value)| !value.is_absent()) {
        let criterion = value::name(key.trim())?;
        let parts = if value.is_object() {
            Parts::of_object(value)
        } else {
            Parts { verdict: value, ..Parts::default() }
        };
        parts.add_named(draft, criterion, dialect).map_err(of_criterion(criterion))?;
    }
    Ok(())
}

fn not_scores(value: Raw<'_>) -> Error {
    Error::new(format!("{} is not a list of scores that each name a criterion", quoted(value)))
        .hint(r#"Write them as [{"criterion": "tone", "verdict": "PASS"}]."#)
}

pub fn add_parallel(names: Raw<'_>, verdicts: Raw<'_>, draft: &mut Draft, dialect: Dialect) -> Result<()> {
    let (names, verdicts) = (names.structure().unwrap_or_default(), verdicts.structure().unwrap_or_default());
    let (names, verdicts) = (Raw::Json(&names), Raw::Json(&verdicts));
    let counts = (names.items().count(), verdicts.items().count());
    if counts.0 != counts.1 && !(counts.1 == 0 && draft.attempt.app_failed) {
        return Err(Error::new(format!("the lists hold {} criteria and {} verdicts", counts.0, counts.1))
            .hint("Give each criterion one verdict."));
    }
    for (name, verdict) in names.items().zip(verdicts.items().chain(std::iter::repeat(Raw::Absent))) {
        let criterion = name.name()?.ok_or_else(|| not_scores(names))?;
        Parts { verdict, ..Parts::default() }
            .add_named(draft, criterion, dialect)
            .map_err(of_criterion(criterion))?;
    }
    Ok(())
}
