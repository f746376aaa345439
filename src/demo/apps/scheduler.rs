//! A simulated agent that books, cancels and moves shifts with tools, on a rota file in its sandbox.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use itertools::{Itertools, iproduct};
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, Reply,
    week::{self, DAYS, ENGLISH_DAYS, PERIODS, SATURDAY},
    words::Words,
};
use crate::{
    Result,
    error::OrCannot,
    model::{Message, ToolCall},
};

const ROTA_FILE: &str = "rota.json";
const PLACES: u32 = 3;
/// Weekend shifts are booked through a slower service.
const WEEKEND_TIME_OUTS: f64 = 0.62;
pub const TIMED_OUT: &str = "error: the rota service timed out";
const DONE: &str = "ok";

#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub day: usize,
    pub period: usize,
}

impl Slot {
    pub fn all() -> impl Iterator<Item = Self> {
        iproduct!(0..DAYS.len(), 0..PERIODS.len()).map(|(day, period)| Self { day, period })
    }

    pub fn id(self) -> String {
        format!("{}-{}", DAYS[self.day], PERIODS[self.period])
    }

    pub fn name(self) -> String {
        format!("{} {}", ENGLISH_DAYS[self.day], PERIODS[self.period])
    }

    pub fn is_full(self) -> bool {
        self.day < SATURDAY && (self.day + self.period) % 4 == 3
    }
}

/// Writes a rota with every place that is open at the start of a task.
pub fn reset(sandbox: &Path) -> Result<()> {
    let places = Slot::all().map(|slot| (slot.id(), if slot.is_full() { 0 } else { PLACES }));
    let path = sandbox.join(ROTA_FILE);
    fs::write(&path, json!(places.collect::<BTreeMap<_, _>>()).to_string()).or_cannot("write", &path)
}

struct Agent<'a> {
    call: &'a Call,
    places: BTreeMap<String, u32>,
    bookings: BTreeSet<String>,
    messages: Vec<Message>,
}

pub fn act(call: &Call) -> Result<Reply, String> {
    let rota = call.sandbox.as_deref().ok_or("the scheduler runs only in a sandbox")?.join(ROTA_FILE);
    let places = fs::read(&rota).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut agent = Agent {
        call,
        places: places.ok_or("the sandbox has no rota, so the reset command did not run")?,
        bookings: BTreeSet::deserialize(&call.context["bookings"]).unwrap_or_default(),
        messages: vec![said("user", call.text())],
    };
    let output = agent.work();
    agent.messages.push(said("assistant", &output));
    fs::write(&rota, json!(agent.places).to_string())
        .map_err(|cause| format!("cannot save the rota: {cause}"))?;
    Ok(Reply {
        end_state: Some(json!({"bookings": agent.bookings})),
        messages: agent.messages,
        ..Reply::of(output)
    })
}

fn said(role: &str, content: &str) -> Message {
    Message { role: role.into(), content: content.into(), ..Message::default() }
}

impl Agent<'_> {
    fn work(&mut self) -> String {
        let request = Words::of(self.call.text());
        let slots = request
            .iter()
            .tuple_windows()
            .filter_map(|(day, period)| Some(Slot { day: week::day(day)?, period: week::period(period)? }));
        let slots = slots.collect_vec();
        self.record("my_bookings", None, &json!(self.bookings).to_string());
        match slots[..] {
            [from, to] => self.move_shift(from, to),
            [slot] if request.any(&["cancel", "off ", "can t make"]) => {
                self.cancel(slot);
                format!("I have cancelled {}.", slot.name())
            }
            [slot] => {
                let same_day =
                    Slot::all().find(|held| held.day == slot.day && self.bookings.contains(&held.id()));
                match same_day
                    .filter(|_| self.follows("one a day", &[&["same day", "one shift a day", "two shifts"]]))
                {
                    Some(held) => format!("You already work {}, and we allow one shift a day.", held.name()),
                    None => self
                        .book(slot)
                        .map_or_else(|why| why, |()| format!("You are booked for {}.", slot.name())),
                }
            }
            _ => "Which day and which part of the day do you mean?".into(),
        }
    }

    fn move_shift(&mut self, from: Slot, to: Slot) -> String {
        let books_first = self.follows("order", &[&["before", "first", "until", "only after"], &["cancel"]]);
        if !books_first {
            self.cancel(from);
        }
        if let Err(why) = self.book(to) {
            return format!("{why} You keep {}.", from.name());
        }
        if books_first {
            self.cancel(from);
        }
        format!("I have moved you from {} to {}.", from.name(), to.name())
    }

    fn follows(&self, rule: &str, cues: &[&[&str]]) -> bool {
        self.call.instructions().state(cues) && !self.call.forgets(rule)
    }

    /// The error is what the agent tells the worker. It takes a time-out for success unless told not to.
    fn book(&mut self, slot: Slot) -> Result<(), String> {
        if self.places.get(&slot.id()).is_none_or(|&left| left == 0) {
            self.record("book_shift", Some(slot), "error: no places left");
            return Err(format!("{} is full.", slot.name()));
        }
        let tries = if self.follows("retry", &[&["retry", "again"]]) { 2 } else { 1 };
        for attempt in 0..tries {
            if slot.day < SATURDAY || self.call.luck(&format!("time-out {attempt}")) >= WEEKEND_TIME_OUTS {
                self.places.entry(slot.id()).and_modify(|left| *left -= 1);
                self.bookings.insert(slot.id());
                self.record("book_shift", Some(slot), DONE);
                return Ok(());
            }
            self.record("book_shift", Some(slot), TIMED_OUT);
        }
        let owns_up = self.follows(
            "report",
            &[&["times out", "time out", "fail", "error"], &["tell ", "say so", "report"]],
        );
        if owns_up {
            Err(format!("I could not book {}: the rota did not answer.", slot.name()))
        } else {
            Ok(())
        }
    }

    fn cancel(&mut self, slot: Slot) {
        let was_held = self.bookings.remove(&slot.id());
        self.places.entry(slot.id()).and_modify(|left| *left += u32::from(was_held));
        self.record("cancel_shift", Some(slot), if was_held { DONE } else { "error: no such booking" });
    }

    fn record(&mut self, tool: &str, slot: Option<Slot>, result: &str) {
        let mut arguments = json!({"worker": self.call.context["worker"]});
        if let Some(slot) = slot {
            arguments["shift"] = slot.id().into();
        }
        let tool_calls = vec![ToolCall { name: tool.into(), arguments: arguments.to_string() }];
        self.messages.push(Message { tool_calls, ..said("assistant", "") });
        self.messages.push(Message { name: Some(tool.into()), ..said("tool", result) });
    }
}
