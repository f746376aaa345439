//! Labels, verdicts and overrides are events, of which a subject's last counts. This tells which
//! rows of a file are new events, and puts new events after those that they replace.

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    Result,
    analysis::masking::{Masked, Personal},
    model::{JudgeVerdict, Label, Name, Override, Time, digest},
    store::{Record, Scope, Transaction},
};

const SECOND: i64 = 1_000_000;
/// A spreadsheet's cell holds little more than this.
const CELL_CHARS: usize = 30_000;

pub struct Stamp {
    /// `None` for an event that has its id.
    pub id: Option<String>,
    pub at: Time,
    pub recorded_at: Time,
    pub not_before: Option<Time>,
}

pub trait Event: Record + Personal {
    fn target(&mut self) -> (&mut String, &mut Name);
    /// The target, and who speaks of it or about what.
    fn subject(&self) -> (&str, Name);
    /// What it says. A row that leaves a part out does not differ in that part.
    fn parts(&self) -> Vec<Option<&str>>;
    fn order(&self) -> (Time, Time);
    fn stamp(&mut self, stamp: Stamp);
}

/// A record as its row gave it, and the row's time.
pub type Dated<R> = (Masked<R>, Option<Time>);

/// The stored events of one kind.
pub struct History<'a, R> {
    by_target: HashMap<&'a str, Vec<&'a R>>,
    /// After every stored event, whatever the clocks said.
    next: i64,
}

pub fn stored_events<R: Event>(transaction: &Transaction) -> Result<Vec<R>> {
    transaction.before().records(&Scope::default())
}

impl<'a, R: Event> History<'a, R> {
    pub fn of(stored: &'a [R]) -> Self {
        let mut by_target = HashMap::<_, Vec<&R>>::default();
        stored.iter().for_each(|event| by_target.entry(event.subject().0).or_default().push(event));
        let after_all = stored.iter().map(|event| event.order().1.micros().saturating_add(1));
        Self { by_target, next: after_all.fold(Time::now().micros(), i64::max) }
    }

    /// An event's app is known only once its target is, so one with none goes with every app.
    fn on(&self, event: &R) -> Vec<&'a R> {
        let is_of_app = |old: &&R| old.app().is_empty() || event.app().is_empty() || old.app() == event.app();
        let (target_id, who) = event.subject();
        let on_target = self.by_target.get(target_id).into_iter().flatten().copied();
        on_target.filter(|old| old.subject().1 == who).filter(is_of_app).collect()
    }

    /// Makes it count over `replaced`.
    fn stamp(&mut self, event: &mut Masked<R>, id: Option<String>, at: Time, replaced: &[&R]) {
        let not_before = replaced.iter().map(|old| old.order().0).max().filter(|&time| time > at);
        let recorded_at = Time::from_micros(self.next);
        self.next += 1;
        event.stamp(|event| event.stamp(Stamp { id, at, recorded_at, not_before }));
    }

    /// For an event that a person gives now.
    pub fn put_last(&mut self, event: &mut Masked<R>) {
        let (at, replaced) = (event.time(), self.on(event));
        self.stamp(event, None, at, &replaced);
    }

    /// The rows that are new events, and the targets of the rows that a stored event outranks. Each
    /// stored event accounts for one row, so a file that goes on to a change of mind is heard.
    pub fn news(&mut self, rows: Vec<Dated<R>>) -> (Vec<Masked<R>>, Vec<String>) {
        let file = rows.iter().fold(String::new(), |so_far, (row, at)| digest(&(so_far, (&**row, at))));
        let (now, mut new, mut outranked) = (Time::now(), Vec::new(), Vec::new());
        let mut by_subject = indexmap::IndexMap::<_, Vec<_>>::new();
        for (index, (row, at)) in rows.into_iter().enumerate() {
            let key = (row.subject().0.to_owned(), row.subject().1, row.app().to_owned());
            by_subject.entry(key).or_default().push((index, row, at));
        }
        for ((target_id, ..), own) in by_subject {
            let all = self.on(&own[0].1);
            let last = all.iter().copied().max_by_key(|old| old.order());
            let (mut unmatched, mut has_news, mut is_heard) = (all.clone(), false, last.is_none());
            for (index, mut row, at) in own {
                let is_then = |old: &&R| at.is_none_or(|at| is_near(at, old.time()));
                let repeats = unmatched.iter().positions(|old| is_then(old) && says_the_same(&*row, old));
                let closest = repeats.min_by_key(|&place| unmatched[place].parts() != row.parts());
                is_heard |= last.is_some_and(|last| says_the_same(&*row, last));
                // With no time, what follows a new row in its file is newer still.
                if let Some(place) = closest.filter(|_| at.is_some() || !has_news) {
                    unmatched.remove(place);
                    continue;
                }
                // A row with a stored event's time is that event, edited in a sheet.
                let replaced = all.iter().copied().filter(is_then).collect_vec();
                let id = at.map_or_else(|| digest(&(&file, index)), |_| digest(&(&*row, at)));
                let at = at.unwrap_or(Time::from_micros(now.micros() + index as i64));
                self.stamp(&mut row, Some(id), at, &replaced);
                is_heard |= last.is_some_and(|last| row.order() > last.order());
                has_news = true;
                new.push(row);
            }
            outranked.extend((!is_heard).then_some(target_id));
        }
        (new, outranked)
    }
}

/// Sheets round times to the second, and some to the minute.
fn is_near(stated: Time, stored: Time) -> bool {
    let precision = if stated.micros() % (60 * SECOND) == 0 { 60 * SECOND } else { SECOND };
    stated == stored || stored.micros() % SECOND != 0 && (stated.micros() - stored.micros()).abs() < precision
}

/// Sheets change line ends, show control characters as pictures, and cut long text.
fn says_the_same<R: Event>(row: &R, stored: &R) -> bool {
    fn visible(text: &str) -> impl Iterator<Item = char> {
        let is_visible = |c: &char| !(c.is_control() || c.is_whitespace() || ('␀'..='␡').contains(c));
        text.chars().take(CELL_CHARS).filter(is_visible)
    }
    let mut parts = row.parts().into_iter().zip(stored.parts());
    parts.all(|(new, old)| new.is_none_or(|new| old.is_some_and(|old| visible(new).eq(visible(old)))))
}

impl Event for Label {
    fn target(&mut self) -> (&mut String, &mut Name) {
        (&mut self.target_id, &mut self.app)
    }

    fn subject(&self) -> (&str, Name) {
        (&self.target_id, self.labeller)
    }

    fn parts(&self) -> Vec<Option<&str>> {
        let words = [self.label.map(Into::into), self.cause.map(Into::into)];
        [&words[..], &[self.note.as_deref(), self.rubric_version.as_deref()]].concat()
    }

    fn order(&self) -> (Time, Time) {
        self.order()
    }

    fn stamp(&mut self, Stamp { id, at, recorded_at, not_before }: Stamp) {
        self.label_id = id.unwrap_or(std::mem::take(&mut self.label_id));
        (self.at, self.recorded_at, self.not_before) = (at, recorded_at, not_before);
    }
}

impl Event for Override {
    fn target(&mut self) -> (&mut String, &mut Name) {
        (&mut self.target_id, &mut self.app)
    }

    fn subject(&self) -> (&str, Name) {
        (&self.target_id, self.criterion)
    }

    fn parts(&self) -> Vec<Option<&str>> {
        vec![Some(&self.corrected), Some(&self.reason), self.labeller.as_deref()]
    }

    fn order(&self) -> (Time, Time) {
        self.order()
    }

    fn stamp(&mut self, Stamp { id, at, recorded_at, not_before }: Stamp) {
        (self.at, self.recorded_at, self.not_before) = (at, recorded_at, not_before);
        self.override_id = id.unwrap_or_else(|| digest(self));
    }
}

impl Event for JudgeVerdict {
    fn target(&mut self) -> (&mut String, &mut Name) {
        (&mut self.target_id, &mut self.app)
    }

    fn subject(&self) -> (&str, Name) {
        (&self.target_id, format!("{} {}", self.judge(), self.criterion.unwrap_or_default()).into())
    }

    fn parts(&self) -> Vec<Option<&str>> {
        vec![Some(self.verdict.into()), self.reason.as_deref(), self.rubric_version.as_deref()]
    }

    fn order(&self) -> (Time, Time) {
        (self.at, self.at)
    }

    fn stamp(&mut self, stamp: Stamp) {
        self.verdict_id = stamp.id.unwrap_or_default();
        self.at = stamp.not_before.map_or(stamp.at, |time| Time::from_micros(time.micros() + 1));
    }
}
