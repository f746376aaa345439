//! Thousands of seeded keys, clicks, pastes and resizes, none of which may panic.
//! FLIPSIDE_SEED and FLIPSIDE_STEPS choose another walk or a longer one.

use std::{env, path::Path, process::Command, sync::Arc, thread, time::Duration};

use crossterm::event::{Event, MouseButton, MouseEventKind};
use fastrand::Rng;
use flipside::{
    tui::{Headless, Start, Theme, keymap},
    workbench::{Location, Workbench},
};
use serde_json::json;

use crate::support::{Project, results};

const IS_CONFINED: &str = "FLIPSIDE_TEST_CONFINED";
/// None holds a path or an address.
const ODD_TEXTS: [&str; 8] = [
    "",
    "日本語の答え、改行なしで続く長い文章です",
    "👩‍👩‍👧‍👦 e\u{301}\u{200d}\u{feff} ﷽",
    "\u{1b}[2J\u{7}\tred\r\n\u{0}",
    "\u{202e}مرحبا בעולם",
    "SELECT * FROM results",
    r#"{"a": [1, {"b": null}], "": "'"}"#,
    "!( [*",
];
const SIZES: [(u16, u16); 8] = [(0, 0), (1, 1), (59, 40), (60, 16), (80, 24), (80, 24), (100, 31), (130, 36)];
/// So that the walk gets beneath the first screens.
const FAVOURITES: [&str; 8] = ["enter", "enter", "enter", "esc", "esc", "tab", "down", "right"];

/// Screens save files and start programs. So the walk goes on in a process of its own, inside the
/// project, with no keys in its environment and no program but flipside on its PATH.
fn walk_in(project: impl FnOnce() -> Project) {
    if env::var_os(IS_CONFINED).is_some() {
        return walk();
    }
    let (project, test) = (project(), thread::current().name().unwrap().to_owned());
    let settings = ["FLIPSIDE_SEED", "FLIPSIDE_STEPS", "RUST_BACKTRACE"];
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .current_dir(project.path(""))
        .env_clear()
        .envs(env::vars().filter(|(name, _)| settings.contains(&&**name)))
        .envs([(IS_CONFINED, project.path("")), ("HOME", project.path(""))])
        .env("PATH", Path::new(env!("CARGO_BIN_EXE_flipside")).parent().unwrap())
        .output()
        .unwrap();
    let [report, panics] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let last_steps: Vec<_> = report.lines().rev().take(60).collect();
    assert!(
        report.contains("1 passed") && !panics.contains("panicked"),
        "{panics}\nnewest first: {last_steps:?}"
    );
}

fn walk() {
    let setting = |name, default| env::var(name).map_or(default, |number| number.parse().unwrap());
    let mut rng = Rng::with_seed(setting("FLIPSIDE_SEED", 1));
    let config = Some("flipside.toml".into()).filter(|_| Path::new("flipside.toml").exists());
    let workbench = Workbench::open(&Location { workspace: Some(".flipside".into()), config }).unwrap();
    let theme = Theme::named("dark", || None).unwrap();
    let mut ui = Headless::new(Arc::new(workbench), Start::default(), theme, 80, 24);
    let keys = keymap::all_keys();
    for _ in 0..setting("FLIPSIDE_STEPS", 1200) {
        let area = ui.buffer().area;
        let (column, row) = (rng.u16(..=area.width), rng.u16(..=area.height));
        match rng.u8(..100) {
            0..4 => {
                let (width, height) =
                    if rng.bool() { rng.choice(SIZES).unwrap() } else { (rng.u16(60..140), rng.u16(16..40)) };
                println!("resize {width} {height}");
                ui.resize(width, height);
            }
            4..14 => {
                let click = MouseEventKind::Down(MouseButton::Left);
                let kind = rng.choice([click, click, MouseEventKind::ScrollDown, MouseEventKind::ScrollUp]);
                println!("{kind:?} {column} {row}");
                ui.mouse(kind.unwrap(), column, row);
            }
            14..17 => {
                let text = rng.choice(ODD_TEXTS).unwrap();
                println!("paste {text:?}");
                ui.send(Event::Paste(text.into()));
            }
            chance => {
                let key = *rng.choice(if chance < 45 { &FAVOURITES[..] } else { &keys }).unwrap();
                // A slash in a file's name could lead out of the project.
                let key = if key == "/" && ui.is_typing() { "backspace" } else { key };
                println!("{key}");
                ui.key(key);
            }
        }
        // Some keys arrive before the work of the last one is done.
        if rng.u8(..4) > 0 {
            ui.wait_at_most(Duration::from_millis(100));
        }
    }
}

#[test]
fn on_an_empty_workspace() {
    walk_in(Project::new);
}

#[test]
fn on_the_demo() {
    walk_in(crate::demo::loaded);
}

#[test]
fn on_odd_results() {
    walk_in(|| {
        let row = |day: usize, number: usize| {
            let odd = |offset: usize| ODD_TEXTS[(number + offset) % ODD_TEXTS.len()];
            let name = |offset| format!("{}{}", odd(offset), "x".repeat(1 + number % 3 * 40));
            let verdict = ["PASS", "FAIL", "ERROR", "PASS"][(number * day) % 4];
            json!({
                "case_id": format!("{number}{}", name(0)),
                "input": odd(1),
                "expected": odd(2),
                "output": odd(day).repeat(1 + number % 2 * 200),
                "tags": [name(3)],
                "messages": [{ "role": odd(4), "content": odd(day) }],
                "latency_ms": 1e12,
                "scores": [
                    { "criterion": name(5), "verdict": verdict, "hard": number == 3, "reason": odd(6), "expected": odd(0), "actual": odd(day) },
                    { "criterion": "length", "value": -1e300 },
                ],
            })
        };
        let odd_run = |day: usize| (day..day + 16).map(|number| row(day, number)).collect();
        let runs = [odd_run(1), results::cases("E"), results::repeated("PFU EES P"), odd_run(4), odd_run(5)];
        let project = Project::new();
        project
            .import((1..).zip(runs).flat_map(|(day, rows)| results::run(&format!("試験-{day}"), day, rows)));
        project
    });
}
