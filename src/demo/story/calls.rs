//! Phone interviews for the `vetting` app, each with the assessment that it deserves.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::LazyLock};

use fastrand::Rng;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::{Example, pick, weighted};
use crate::demo::apps::{
    built_in,
    vetting::{INAUDIBLE, Job, Requirement, Schedule, Shift, grade},
    week::{DAYS, ENGLISH_DAYS, PERIODS, SPANISH_DAYS, SPANISH_PERIODS},
};

const SHIFTS: [RangeInclusive<usize>; 5] = [0..=2, 1..=3, 2..=4, 0..=3, 5..=6];
const DOCUMENTS: [&str; 3] = ["forklift_licence", "food_hygiene", "photo_id"];

#[derive(Deserialize)]
struct Script {
    sites: Vec<String>,
    roles: Vec<Role>,
    operator_criteria: Vec<String>,
    questions: BTreeMap<String, Bilingual<String>>,
    answers: BTreeMap<String, Vec<Answer>>,
}

#[derive(Deserialize)]
struct Role {
    name: String,
    tag: String,
    needs: String,
}

#[derive(Deserialize)]
struct Bilingual<T> {
    en: T,
    es: T,
}

#[derive(Deserialize)]
struct Answer {
    weight: u32,
    good: bool,
    #[serde(flatten)]
    lines: Bilingual<Vec<String>>,
}

static SCRIPT: LazyLock<Script> = LazyLock::new(|| built_in(include_str!("calls.toml")));

struct Conversation<'a> {
    rng: &'a mut Rng,
    in_spanish: bool,
    lines: Vec<String>,
}

impl Conversation<'_> {
    fn spoken<'t, T>(&self, text: &'t Bilingual<T>) -> &'t T {
        if self.in_spanish { &text.es } else { &text.en }
    }

    fn question(&self, name: &str) -> &'static String {
        self.spoken(&SCRIPT.questions[name])
    }

    fn exchange(&mut self, question: &str, answer: &str) {
        self.lines.push(format!("Interviewer: {}\nWorker: {answer}", self.question(question)));
    }

    /// Returns the grade that the answer deserves.
    fn ask(&mut self, question: &str, answers: &str) -> &'static str {
        let answer = weighted(self.rng, &SCRIPT.answers[answers], |answer| answer.weight);
        let lines = self.spoken(&answer.lines);
        let line = pick(self.rng, lines);
        self.exchange(question, line);
        grade(answer.good)
    }

    fn ask_availability(&mut self, shift: &RangeInclusive<usize>, period: usize) -> Schedule {
        let rng = &mut *self.rng;
        let (first, last) =
            (shift.start().saturating_sub(rng.usize(0..2)), (shift.end() + rng.usize(0..2)).min(6));
        let other = (period + rng.usize(1..3)) % PERIODS.len();
        let periods =
            weighted(rng, &[(vec![period], 6), (vec![period, other], 3), (vec![other], 1)], |(_, weight)| {
                *weight
            })
            .0
            .clone();
        let day_off = (last - first > 2 && rng.f64() < 0.12).then(|| rng.usize(first + 1..last));
        let opening = if rng.f64() < 0.2 { rng.usize(1..3) } else { 0 };

        let said = if self.in_spanish {
            let parts = periods.iter().map(|&part| format!("por la {}", SPANISH_PERIODS[part])).join(" o ");
            let but = day_off.map(|day| format!(", menos el {}", SPANISH_DAYS[day])).unwrap_or_default();
            let opening = ["Puedo", "A ver. Puedo", "Hmm. Puedo"][opening];
            format!("{opening} de {} a {} {parts}{but}.", SPANISH_DAYS[first], SPANISH_DAYS[last])
        } else {
            let parts = periods.iter().map(|&part| format!("{}s", PERIODS[part])).join(" or ");
            let but = day_off.map(|day| format!(", except {}", ENGLISH_DAYS[day])).unwrap_or_default();
            let opening = ["I can do", "Let me think. I can do", "Hmm, hang on. I'm free"][opening];
            format!("{opening} {parts} from {} to {}{but}.", ENGLISH_DAYS[first], ENGLISH_DAYS[last])
        };
        self.exchange("availability", &said);
        let days = (first..=last).filter(|&day| Some(day) != day_off);
        Schedule(days.map(|day| (day, periods.iter().copied().collect())).collect())
    }
}

/// `spanish` is the share of calls that are held in Spanish.
pub fn call(rng: &mut Rng, spanish: f64) -> Example {
    let (role, site, days) = (pick(rng, &SCRIPT.roles), pick(rng, &SCRIPT.sites), pick(rng, &SHIFTS));
    let (period, pay_rate) = (rng.usize(..PERIODS.len()), rng.u32(16..24));
    let custom = (rng.f64() < 0.6).then(|| (pick(rng, &SCRIPT.operator_criteria), "operator"));
    let shift =
        Shift { days: days.clone().map(|day| DAYS[day].into()).collect(), period: PERIODS[period].into() };

    let mut talk = Conversation { in_spanish: rng.f64() < spanish, rng, lines: Vec::new() };
    talk.ask("greeting", "greeting");
    let transport = talk.ask("transport", "transport");
    let schedule = talk.ask_availability(days, period);
    let mut expected = json!({
        "transport": transport,
        "available": grade(schedule.days_short_of(&shift).is_empty()),
        "pay_accepted": talk.ask("pay", "pay"),
    });
    let mut criteria = Vec::new();
    for (name, set_by) in [(&role.needs, "role")].into_iter().chain(custom) {
        expected[name] =
            talk.ask(name, if DOCUMENTS.contains(&&**name) { "document" } else { "ability" }).into();
        criteria.push(Requirement {
            name: name.clone(),
            set_by: set_by.into(),
            question: talk.question(name).clone(),
        });
    }
    expected["schedule"] = schedule.to_json();

    let blanks = [
        ("{role}", role.name.clone()),
        ("{site}", site.clone()),
        ("{rate}", pay_rate.to_string()),
        ("{more}", (pay_rate + 2).to_string()),
        ("{less}", (pay_rate - 1).to_string()),
    ];
    let input = blanks.iter().fold(talk.lines.join("\n"), |text, (blank, value)| text.replace(blank, value));
    let sometimes = [
        ("es", talk.in_spanish),
        ("night-shift", shift.period == "night"),
        ("bad-audio", input.contains(INAUDIBLE)),
    ];
    let tags = sometimes.into_iter().filter_map(|(tag, applies)| applies.then_some(tag));
    Example {
        tags: [&*role.tag].into_iter().chain(tags).collect(),
        context: json!(Job { role: role.name.clone(), site: site.clone(), pay_rate, shift, criteria }),
        input,
        expected,
        checks: None,
    }
}
