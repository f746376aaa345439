//! Reports sent to an app's spreadsheet and Slack channel, both stand-ins on loopback.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use super::{
    Server, column,
    google::{ADDRESS, Google, TOKEN, run_with},
    regression,
};
use crate::support::{Output, Project, results};

const SECRET: &str = "XXXXmadeupXXXXmadeupXXXX";

#[derive(Default)]
struct Channel {
    notes: Vec<Value>,
    requests: usize,
    refusals: VecDeque<(u16, &'static str)>,
}

impl Channel {
    fn answer(&mut self, request: &Request) -> (u16, &'static str) {
        self.requests += 1;
        if request.method != "POST" || !request.url.path().ends_with(SECRET) {
            return (404, "no_service");
        }
        let Ok(note) = request.body_json::<Value>() else { return (400, "invalid_payload") };
        let length = |text: &Value| text.as_str().map_or(0, |text| text.chars().count());
        let blocks = note["blocks"].as_array().unwrap();
        match self.refusals.pop_front() {
            Some(refusal) => refusal,
            None if !(1..4000).contains(&length(&note["text"])) => (400, "no_text"),
            None if blocks.len() > 50 => (400, "invalid_payload"),
            None if blocks.iter().any(|block| !(1..=3000).contains(&length(&block["text"]["text"]))) => {
                (400, "invalid_payload")
            }
            None => {
                self.notes.push(note);
                (200, "ok")
            }
        }
    }
}

struct Team {
    project: Project,
    google: Google,
    channel: Arc<Mutex<Channel>>,
    slack: Server,
}

impl Team {
    fn of(project: Project, settings: &str) -> Self {
        let deliver =
            format!("[apps.qa.deliver]\nsheet = \"{ADDRESS}\"\nslack_webhook_env = \"QA_HOOK\"\n{settings}");
        let (google, channel) = (Google::serving(&project, &deliver), Arc::<Mutex<Channel>>::default());
        let shared = channel.clone();
        let slack = Server::start(move |request: &Request| {
            let (status, body) = shared.lock().unwrap().answer(request);
            ResponseTemplate::new(status).insert_header("retry-after", "0").set_body_string(body)
        });
        Self { project, google, channel, slack }
    }

    fn run(&self, args: &[&str]) -> Output {
        let hook = format!("{}/services/T0001/B0001/{SECRET}", self.slack.url());
        let output = run_with(&self.project, &[("FLIPSIDE_SHEETS_TOKEN", TOKEN), ("QA_HOOK", &hook)], args);
        assert!(!output.stderr.contains(SECRET) && !output.stdout.contains(SECRET), "{}", output.stderr);
        output
    }

    fn import(&self, rows: Vec<Value>) -> Output {
        self.project.write_jsonl("run.jsonl", rows);
        self.run(&["import", "run.jsonl", "--deliver"])
    }

    fn notes(&self) -> Vec<String> {
        self.channel.lock().unwrap().notes.iter().map(Value::to_string).collect()
    }
}

#[test]
fn the_report_goes_to_the_sheet_and_a_note_with_its_link_to_slack() {
    let team = Team::of(regression(), "");
    team.channel.lock().unwrap().refusals.push_back((429, "rate_limited"));
    assert_eq!(team.run(&["deliver", "new"]).code, 0);
    assert_eq!(column(&team.google.tab("Flipped cases").rows(), "case").len(), 30);
    let [note] = &team.notes()[..] else { panic!("{:?}", team.notes()) };
    assert!(
        ["FAILED", "22 broke", &format!("<{ADDRESS}|")].iter().all(|words| note.contains(words)),
        "{note}"
    );
}

#[test]
fn names_from_data_mention_nobody_and_fit_a_note() {
    let team = Team::of(Project::new(), "");
    let name = |index: usize| format!("<!channel> @here <https://example.com|{index}> {}", "&".repeat(900));
    let scores: Vec<_> =
        (0..30).map(|index| json!({ "criterion": name(index), "verdict": "FAIL", "hard": true })).collect();
    team.import(results::run("<!everyone>", 1, vec![json!({ "case_id": "<@U1>", "scores": scores })]));
    let note = &team.notes()[0];
    assert!(note.contains("&lt;!everyone&gt;") && !note.contains("@here"), "{note}");
    assert_eq!(note.matches('<').count(), 1, "only the link is markup: {note}");
}

#[test]
fn a_failed_delivery_is_told_changes_nothing_and_can_be_retried() {
    let team = Team::of(Project::new(), "");
    team.google.state().is_read_only = true;
    let imported = team.import(results::run("first", 1, results::cases("PPF")));
    assert_eq!(imported.code, 0);
    assert!(imported.stderr.contains("`flipside deliver first --only sheet`"), "{}", imported.stderr);
    assert_eq!(team.project.json(&["report", "first"])["passed"], 2);
    let note = &team.notes()[0];
    assert!(note.contains("could not be updated") && !note.contains("docs.google.com"), "{note}");

    let stored = team.project.files(".flipside");
    assert_eq!(team.run(&["deliver", "first", "--only", "sheet"]).code, 2);
    team.google.state().is_read_only = false;
    assert_eq!(team.run(&["deliver", "first", "--only", "sheet"]).code, 0);
    assert_eq!((team.google.tab("All cases").rows().len(), team.notes().len()), (4, 1));
    assert_eq!(team.project.files(".flipside"), stored);
}

#[test]
fn slacks_refusal_is_quoted_and_not_retried() {
    let team = Team::of(regression(), "");
    team.channel.lock().unwrap().refusals.push_back((410, "channel_is_archived"));
    let output = team.run(&["deliver", "new", "--only", "slack"]);
    assert!(output.code == 2 && output.stderr.contains("channel_is_archived"), "{}", output.stderr);
    assert_eq!(team.channel.lock().unwrap().requests, 1);
}

#[test]
fn only_the_runs_that_the_configuration_asks_for_are_sent() {
    let team = Team::of(Project::new(), "only_failed = true\nmodes = [\"full\"]");
    team.import(results::run("passing", 1, results::cases("PPPPPPPP")));
    team.import(results::with(
        results::run("smoke", 2, results::cases("FFFFFFFF")),
        json!({ "mode": "smoke" }),
    ));
    assert!(team.notes().is_empty() && team.google.state().calls.is_empty());
    team.import(results::run("failing", 3, results::cases("FFFFFFFF")));
    assert_eq!(team.notes().len(), 1);
}

#[test]
fn a_webhook_pasted_into_the_configuration_is_refused_unquoted() {
    let project = Project::new();
    project.write(
        "flipside.toml",
        format!("[apps.qa.deliver]\nslack_webhook_env = \"http://127.0.0.1/{SECRET}\""),
    );
    let error = project.error(&["runs"]);
    assert!(error.contains("name of an environment variable") && !error.contains(SECRET), "{error}");
}

#[test]
fn a_finished_run_is_delivered_and_exits_as_its_gate_does() {
    let target = "[apps.qa]\ntarget = { command = [\"sh\", \"app.sh\"] }";
    let team = Team::of(Project::new(), target);
    let answer = |output: &str| {
        team.project.write("app.sh", format!(r#"read request; echo '{{"output":"{output}"}}'"#))
    };
    let case = json!({ "case_id": "a", "input": "ready?", "checks": [{ "type": "exact", "hard": true }], "expected": "yes" });
    team.project.write_jsonl("cases.jsonl", [case]);
    team.project.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);

    answer("no");
    let failed = team.run(&["run", "--json", "--to", "comment.md"]);
    assert_eq!((failed.code, team.notes().len()), (1, 1), "{}", failed.stderr);
    assert_eq!(column(&team.google.tab("All cases").rows(), "output"), ["no"]);
    let comment = std::fs::read_to_string(team.project.path("comment.md")).unwrap();
    assert!(comment.contains(failed.json()["run_id"].as_str().unwrap()), "{comment}");

    answer("yes");
    team.google.state().is_read_only = true;
    team.channel.lock().unwrap().refusals.push_back((404, "channel_not_found"));
    let passed = team.run(&["run"]);
    assert_eq!((passed.code, passed.stderr.matches("Not delivered").count()), (0, 2), "{}", passed.stderr);
    assert_eq!(team.project.json(&["report", "latest"])["passed"], 1);
}

#[test]
fn a_name_cannot_change_the_direction_of_a_note_or_a_cell() {
    let team = Team::of(Project::new(), "");
    let scores = json!([{ "criterion": "leak\u{202e}dessap", "verdict": "FAIL", "hard": true }]);
    team.import(results::run("first", 1, vec![json!({ "case_id": "a", "scores": scores })]));
    let note = &team.notes()[0];
    assert!(note.contains("leak&lt;U+202E&gt;dessap") && !note.contains('\u{202e}'), "{note}");
    let cells: Vec<_> = team.google.state().tabs.iter().flat_map(|tab| tab.cells.values().cloned()).collect();
    let cells = json!(cells).to_string();
    assert!(cells.contains("leak<U+202E>dessap") && !cells.contains('\u{202e}'), "{cells}");
}
