//! Requests for the `scheduler` app, each with the bookings that the worker should end up with.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use super::{Example, pick, weighted};
use crate::demo::apps::{scheduler::Slot, week::SATURDAY};

const KINDS: [(&str, u32, [&str; 3]); 3] = [
    ("book", 4, ["Book me on {new}.", "Can I have {new}?", "I'd like to pick up {new}, please."]),
    ("cancel", 2, ["Cancel my {old} shift.", "Please take me off {old}.", "I can't make {old}."]),
    ("move", 4, ["Move my {old} to {new}.", "Can I swap {old} for {new}?", "Instead of {old} I need {new}."]),
];

pub fn task(rng: &mut Rng) -> Example {
    let &(kind, _, wordings) = weighted(rng, &KINDS, |kind| kind.1);
    let slots = Slot::all().collect_vec();
    let old = *pick(rng, &slots);
    let new = **pick(rng, &slots.iter().filter(|&&slot| slot != old).collect_vec());
    let clashes = kind == "book" && new.day == old.day;
    let mut bookings = BTreeSet::from([old.id()]);
    let context = json!({"worker": format!("W-{}", rng.u32(1000..10_000)), "bookings": bookings});

    let takes_new = kind != "cancel" && !new.is_full() && !clashes;
    if kind == "cancel" || (kind == "move" && takes_new) {
        bookings.clear();
    }
    bookings.extend(takes_new.then(|| new.id()));
    let difficulty = [("full-shift", new.is_full()), ("same-day", clashes), ("weekend", new.day >= SATURDAY)];
    let difficulty = difficulty.into_iter().find(|&(_, applies)| applies && kind != "cancel");
    Example {
        input: pick(rng, &wordings).replace("{old}", &old.name()).replace("{new}", &new.name()),
        context,
        expected: json!({"bookings": bookings}),
        tags: [kind].into_iter().chain(difficulty.map(|(tag, _)| tag)).collect(),
        checks: None,
    }
}
