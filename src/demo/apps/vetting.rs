//! A simulated interviewer: it assesses a call against the criteria in that call's context.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Call, Reply, built_in,
    week::{self, DAYS, ENGLISH_DAYS, PERIODS},
    words::{Instructions, Words},
};

pub const INAUDIBLE: &str = "[inaudible]";
const MISHEARD: f64 = 0.2;
const HESITATIONS: [&str; 5] = ["let me think", "hmm", "i suppose", "hang on", "a ver"];

/// The context of a call.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub role: String,
    pub site: String,
    pub pay_rate: u32,
    pub shift: Shift,
    pub criteria: Vec<Requirement>,
}

#[derive(Serialize, Deserialize)]
pub struct Shift {
    pub days: Vec<String>,
    pub period: String,
}

/// A criterion of the role, or one that an operator wrote for this job.
#[derive(Serialize, Deserialize)]
pub struct Requirement {
    pub name: String,
    pub set_by: String,
    pub question: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Kind {
    heard: Vec<String>,
    ruled_by: Vec<String>,
    unless: Vec<String>,
    unaided: bool,
    good: String,
    bad: String,
    rule: Option<String>,
}

static KINDS: LazyLock<BTreeMap<String, Vec<Kind>>> =
    LazyLock::new(|| built_in(include_str!("vetting.toml")));

/// The rule for the kind of answer that a line of the interviewer's reasoning is about.
pub fn rule_for(reasoning: &str) -> Option<&'static str> {
    let is_it = |kind: &&Kind| reasoning.contains(&kind.good) || reasoning.contains(&kind.bad);
    KINDS.values().flatten().find(is_it)?.rule.as_deref()
}

/// The parts of the day in which someone is free, by day.
#[derive(Default)]
pub struct Schedule(pub BTreeMap<usize, BTreeSet<usize>>);

impl Schedule {
    pub fn to_json(&self) -> Value {
        let periods = |parts: &BTreeSet<usize>| parts.iter().map(|&part| PERIODS[part]).collect();
        Value::Object(self.0.iter().map(|(&day, parts)| (DAYS[day].into(), periods(parts))).collect())
    }

    pub fn days_short_of(&self, shift: &Shift) -> Vec<&'static str> {
        let is_free = |day| {
            self.0.get(&day).zip(week::period(&shift.period)).is_some_and(|(free, part)| free.contains(&part))
        };
        let days = DAYS.iter().positions(|day| shift.days.iter().any(|name| name == day));
        days.filter(|&day| !is_free(day)).map(|day| ENGLISH_DAYS[day]).collect()
    }
}

pub fn grade(good: bool) -> &'static str {
    if good { "GOOD" } else { "BAD" }
}

struct Finding<'a> {
    criterion: &'a str,
    said: &'a str,
    good: bool,
    why: String,
}

struct Interview<'a> {
    call: &'a Call,
    job: &'a Job,
    rules: Instructions,
}

pub fn assess(call: &Call) -> Result<Reply, String> {
    let mut job =
        Job::deserialize(&call.context).map_err(|cause| format!("the context is not a job: {cause}"))?;
    if call.retrieval_is_off() {
        job.criteria.clear();
    }
    let interview = Interview { call, job: &job, rules: call.instructions() };
    let (schedule, available) = interview.availability();
    let logistics = [
        interview.weigh("transport", "transport", interview.answer_to(&["get to ", "llegar"])),
        available,
        interview.weigh("pay_accepted", "pay_accepted", interview.answer_to(&["an hour", "por hora"])),
    ];
    let requirements = job.criteria.iter().map(|Requirement { name, question, .. }| {
        interview.weigh(name, "requirement", interview.answer_to(&[Words::of(question).iter().join(" ")]))
    });
    let findings =
        logistics.into_iter().chain(requirements).map(|found| interview.unless_hesitant(found)).collect_vec();

    let mut output: Map<_, _> =
        findings.iter().map(|found| (found.criterion.into(), grade(found.good).into())).collect();
    output.insert("schedule".into(), schedule.to_json());
    output.insert("notes".into(), findings.iter().map(|found| (found.criterion, json!(found.why))).collect());
    let reasoning = findings.iter().map(|Finding { criterion, said, good, why }| {
        format!("{criterion}: the worker said \"{said}\" {why} {}.", grade(*good))
    });
    Ok(Reply { reasoning: Some({ reasoning }.join("\n")), ..Reply::of(output) })
}

impl<'a> Interview<'a> {
    /// What the worker said after the first question that has one of these cues.
    fn answer_to(&self, cues: &[impl AsRef<str>]) -> &'a str {
        let is_it = |line: &str| line.starts_with("Interviewer:") && Words::of(line).any(cues);
        let turn = self.call.text().lines().tuple_windows().find(|(question, _)| is_it(question));
        turn.and_then(|(_, answer)| answer.strip_prefix("Worker:")).unwrap_or_default().trim()
    }

    fn weigh(&self, criterion: &'a str, subject: &str, said: &'a str) -> Finding<'a> {
        let words = Words::of(said);
        let finding = |good, why: &str| Finding { criterion, said, good, why: why.into() };
        let kind = KINDS[subject].iter().find(|kind| kind.heard.is_empty() || words.any(&kind.heard));
        let Some(kind) = kind.filter(|_| !said.is_empty()) else {
            return finding(false, "The call did not cover this.");
        };
        let least = words.iter().find_map(|word| word.parse::<u32>().ok());
        if let Some(least) = least.filter(|_| words.any(&["minimum", "mínimo"])) {
            let rate = self.job.pay_rate;
            return finding(least <= rate, &format!("Wants at least ${least}, and the job pays ${rate}."));
        }
        let rule = self.rules.accept(|sentence| sentence.any(&kind.ruled_by) && !sentence.any(&kind.unless));
        let good = rule.filter(|_| !self.call.forgets(criterion)).unwrap_or(kind.unaided);
        let misheard = said.contains(INAUDIBLE) && self.call.luck(criterion) < MISHEARD;
        let good = good != misheard;
        finding(good, if good { &kind.good } else { &kind.bad })
    }

    fn availability(&self) -> (Schedule, Finding<'a>) {
        let said = self.answer_to(&["which days", "qué días"]);
        let minds_exceptions = self.rules.state(&[&["except", "rules out", "takes back"]]);
        let mut schedule = Schedule::default();
        for clause in said.split([',', '.']).map(Words::of) {
            let days = week::days(&clause, !self.call.forgets("ranges"));
            if !clause.any(&["except", "menos"]) {
                let periods = clause.iter().filter_map(week::period).collect_vec();
                days.into_iter().for_each(|day| schedule.0.entry(day).or_default().extend(&periods));
            } else if minds_exceptions {
                schedule.0.retain(|day, _| !days.contains(day));
            }
        }
        let (short, period) = (schedule.days_short_of(&self.job.shift), &self.job.shift.period);
        let why = if short.is_empty() {
            format!("Is free for every {period} of the shift.")
        } else {
            format!("Is not free on {} {period}.", short.join(" or "))
        };
        (schedule, Finding { criterion: "available", said, good: short.is_empty(), why })
    }

    fn unless_hesitant(&self, found: Finding<'a>) -> Finding<'a> {
        let rule = self.rules.accept(|sentence| sentence.any(&["hesita", "doubt", "unsure", "uncertain"]));
        if found.good && rule == Some(false) && Words::of(found.said).any(&HESITATIONS) {
            return Finding { good: false, why: "Hesitated before answering.".into(), ..found };
        }
        found
    }
}
