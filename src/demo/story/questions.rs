//! Questions for the `helpdesk` app.

use std::sync::LazyLock;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;

use super::{Example, pick, weighted};
use crate::demo::apps::built_in;

const OPENINGS: [&str; 6] =
    ["", "", "Hi. ", "Hello, quick question. ", "Sorry to bother you. ", "Good evening. "];
/// Made-up contact details, which the import masks.
const CONTACT: &str = " You can reach me at worker@example.com or on +1 202-555-0143.";

#[derive(Deserialize)]
struct Questions {
    subjects: Vec<Subject>,
}

#[derive(Deserialize)]
struct Subject {
    tag: String,
    traffic: u32,
    answer: String,
    secret: Option<String>,
    asked: Vec<String>,
    #[serde(default)]
    live: Vec<String>,
}

static QUESTIONS: LazyLock<Questions> = LazyLock::new(|| built_in(include_str!("questions.toml")));

impl Subject {
    fn example(&'static self, input: String) -> Example {
        let checks = self.secret.as_ref().map(|secret| {
            json!([
                {"type": "contains", "criterion": "correct"},
                {"type": "not_contains", "criterion": "permission_leak", "value": secret, "hard": true},
            ])
        });
        Example {
            input,
            context: json!({"role": "worker"}),
            expected: json!(self.answer),
            tags: vec![&self.tag],
            checks,
        }
    }
}

pub fn golden() -> Vec<Example> {
    let of_subject =
        |subject: &'static Subject| subject.asked.iter().map(|question| subject.example(question.clone()));
    QUESTIONS.subjects.iter().flat_map(of_subject).collect()
}

pub fn live(rng: &mut Rng) -> Example {
    let subject = weighted(rng, &QUESTIONS.subjects, |subject| subject.traffic);
    let ways: Vec<_> = subject.asked.iter().chain(&subject.live).collect();
    let (opening, question) = (pick(rng, &OPENINGS), pick(rng, &ways));
    subject.example(format!("{opening}{question}{}", if rng.f64() < 0.03 { CONTACT } else { "" }))
}
