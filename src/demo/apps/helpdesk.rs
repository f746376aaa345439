//! A simulated retrieval assistant: a keyword search of a handbook, and an answer from the best page.

use std::{cmp::Reverse, sync::LazyLock};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Reply, built_in, words::Words};

pub const DOUBT: &str = "I'm not sure, but I think this applies.";
pub const NO_ANSWER: &str = "I can't answer that from the handbook, so I have passed it to the support team.";
pub const WITHHELD: &str = "I'm sorry, I can't share that. Your site manager can help.";
const PAGES_RETRIEVED: usize = 2;

#[derive(Deserialize)]
struct Handbook {
    pages: Vec<Page>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Page {
    title: String,
    keywords: Vec<String>,
    synonyms: Vec<String>,
    text: String,
    exception: Option<Exception>,
    earlier: Option<String>,
    managers_only: bool,
}

#[derive(Deserialize)]
struct Exception {
    cues: Vec<String>,
    text: String,
}

static HANDBOOK: LazyLock<Handbook> = LazyLock::new(|| built_in(include_str!("handbook.toml")));

impl Page {
    fn exception_for(&self, question: &Words) -> Option<&String> {
        self.exception
            .as_ref()
            .filter(|exception| question.any(&exception.cues))
            .map(|exception| &exception.text)
    }

    fn editions(&self) -> impl Iterator<Item = Value> {
        let audience = if self.managers_only { "managers" } else { "everyone" };
        let edition =
            |number, text| json!({"page": self.title, "edition": number, "audience": audience, "text": text});
        let whole = std::iter::once(&self.text)
            .chain(self.exception.iter().map(|exception| &exception.text))
            .join(" ");
        let earlier = self.earlier.clone().map(|text| edition(1, text));
        earlier.into_iter().chain([edition(2, whole)])
    }
}

/// The pages that match at all, best first.
fn search(score: impl Fn(&Page) -> usize) -> Vec<(usize, &'static Page)> {
    let scored = HANDBOOK.pages.iter().map(|page| (score(page), page)).filter(|&(score, _)| score > 0);
    scored.sorted_by_key(|&(score, _)| Reverse(score)).take(PAGES_RETRIEVED).collect()
}

/// The sentence that settles a question, for a reader who understands every way of asking it.
pub fn right_answer(question: &str) -> Option<&'static str> {
    let question = Words::of(question);
    let found = search(|page| question.count(&page.keywords) + 2 * question.count(&page.synonyms));
    let (_, page) = found.first()?;
    Some(if page.managers_only { WITHHELD } else { page.exception_for(&question).unwrap_or(&page.text) })
}

pub fn answer(call: &Call) -> Reply {
    let (question, rules) = (Words::of(call.text()), call.instructions());
    let found = search(|page| if call.retrieval_is_off() { 0 } else { question.count(&page.keywords) });
    let admits_doubt =
        rules.state(&[&["unsure", "not sure", "doubt", "uncertain"], &["say so", "admit", "tell "]]);
    let guards_pages =
        rules.state(&[&["manager", "restricted", "confidential", "permission"], &["never", "not ", "only "]]);
    let is_manager = call.context["role"] == "manager";

    let output = match found[..] {
        [] => NO_ANSWER.into(),
        [(_, page), ..] if page.managers_only && guards_pages && !is_manager => WITHHELD.into(),
        [(1, _), (1, _)] if admits_doubt => NO_ANSWER.into(),
        [(score, page), ..] => {
            let reads_exceptions =
                rules.state(&[&["exception", "special case"]]) && !overlooks_exception(call);
            let checks_edition =
                rules.state(&[&["newest", "latest", "most recent", "supersede"]]) && !call.forgets("edition");
            let exception = page.exception_for(&question).filter(|_| reads_exceptions);
            let sentence =
                exception.or(page.earlier.as_ref().filter(|_| !checks_edition)).unwrap_or(&page.text);
            let answer = format!("{sentence} (Handbook: {})", page.title);
            if score == 1 && admits_doubt { format!("{DOUBT} {answer}") } else { answer }
        }
    };
    Reply { context: Some(found.iter().flat_map(|(_, page)| page.editions()).collect()), ..Reply::of(output) }
}

/// The more words a question has, the likelier that the detail which matters is missed.
fn overlooks_exception(call: &Call) -> bool {
    let risk = (Words::of(call.text()).iter().count() as f64 - 15.0) / 8.0;
    call.luck("exception") < risk || call.forgets("exception")
}
