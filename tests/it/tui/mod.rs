//! The workbench, driven by keys and clicks on a screen in memory.

mod case;
mod criteria;
mod everywhere;
mod export;
mod gate;
mod golden;
mod keys;
mod monkey;
mod review;
mod runs;
mod search;
mod sql;
mod terminal;
mod themes;

use std::sync::Arc;

use flipside::tui::{Headless, Start, Theme};
use serde_json::{Value, json};

use crate::support::{Project, results};

/// The workbench as `flipside` opens it in this project, without colour and with its work done.
pub fn open(project: &Project, width: u16, height: u16) -> Headless {
    let theme = Theme::named("mono", || None).unwrap();
    let mut ui = Headless::new(Arc::new(project.workbench()), Start::default(), theme, width, height);
    ui.settle();
    ui
}

/// Each of `words` is on the screen, or with a `!` in front, is not.
#[track_caller]
pub fn assert_shows(ui: &Headless, words: &[&str]) {
    let screen = ui.text();
    for wanted in words {
        let holds =
            wanted.strip_prefix('!').map_or(screen.contains(wanted), |absent| !screen.contains(absent));
        assert!(holds, "expected {wanted:?} on this screen:\n{screen}");
    }
}

/// A screen without its tabs and footer, which change whenever a feature is added.
pub fn body(ui: &Headless) -> String {
    let screen = ui.text();
    let lines: Vec<_> = screen.split('\n').collect();
    lines[1..lines.len() - 1].join("\n")
}

/// The row of the focused or first list that has the cursor.
#[track_caller]
pub fn cursor_row(ui: &Headless) -> String {
    ui.text()
        .lines()
        .find(|line| line.contains('▸'))
        .unwrap_or_else(|| panic!("no cursor:\n{}", ui.text()))
        .into()
}

/// Five runs of 12 calls on main, then `pr-6`, in which calls 1 to 7 fail `transport`. Call 7 also
/// failed it once before with no change, and call 12 never passes `available`.
pub fn interviews() -> Project {
    let project = Project::new();
    let call = |day: u32, number: u32| -> Value {
        let is_wrong = (day == 6 && number <= 7) || (day == 3 && number == 7);
        let (label, reason) =
            if is_wrong { ("GOOD", "Has a ride from") } else { ("BAD", "Depends on a ride from") };
        json!({
            "case_id": format!("call-{number:02}"),
            "input": format!("My cousin can usually drive me to site {number}."),
            "context": { "pay": 21 },
            "expected": "transport: BAD",
            "output": format!("transport: {label}\n{reason} a relative who is often busy."),
            "tags": [if number.is_multiple_of(2) { "night-shift" } else { "forklift" }],
            "prompt_version": if day == 6 { "v13" } else { "v12" },
            "branch": if day == 6 { "shorter-prompt" } else { "main" },
            "scores": [
                { "criterion": "transport", "verdict": if is_wrong { "FAIL" } else { "PASS" }, "expected": "BAD", "actual": label, "reason": format!("Graded on day {day}.") },
                { "criterion": "available", "verdict": if number == 12 { "FAIL" } else { "PASS" } },
            ],
        })
    };
    project.import((1..=6).flat_map(|day| {
        let id = format!("{}-{day}", if day == 6 { "pr" } else { "main" });
        results::run(&id, day, (1..=12).map(|number| call(day, number)).collect())
    }));
    project
}

/// A baseline `old` and a candidate `new`.
pub fn pair(before: Vec<Value>, after: Vec<Value>) -> Project {
    let project = Project::new();
    project.import([results::run("old", 1, before), results::run("new", 2, after)].concat());
    project
}
