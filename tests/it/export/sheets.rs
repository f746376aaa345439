//! Google Sheets, against a stand-in on loopback.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    AWKWARD, FORMULAS, broken_by, column,
    google::{ADDRESS, Google, TOKEN, Tab, run_with},
    regression,
};
use crate::support::{Output, Project, assert_has, results};

fn try_sending(project: &Project, args: &[&str]) -> Output {
    run_with(project, &[("FLIPSIDE_SHEETS_TOKEN", TOKEN)], &[args, &["--to", ADDRESS]].concat())
}

#[track_caller]
fn send(project: &Project, args: &[&str]) {
    let output = try_sending(project, args);
    assert_eq!(output.code, 0, "{}", output.stderr);
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    assert!(output.code == 2 && output.stderr.contains(words), "exit {}: {}", output.code, output.stderr);
}

#[test]
fn a_report_has_the_workbooks_tabs_with_real_numbers() {
    let project = regression();
    let google = Google::serving(&project, "");
    send(&project, &["export", "new"]);
    project.text(&["export", "new", "--to", "report.xlsx"]);
    assert_eq!(google.titles()[1..], super::workbook(&project.path("report.xlsx")).into_keys().collect_vec());
    assert_eq!(column(&google.tab("Criteria").rows(), "accuracy"), [378.0 / 400.0]);
    let cases = google.tab("All cases");
    assert_eq!((cases.rows().len(), cases.frozen_rows), (401, 1));
    assert!(google.tab("Summary").rows()[0][0].as_str().unwrap().contains("FAILED"));
}

#[test]
fn text_is_sent_raw_and_cut_at_the_limit_of_a_cell() {
    let (fits, too_long, wide) = ("a".repeat(50_000), "b".repeat(50_001), "🙂".repeat(30_000));
    let whole = [&FORMULAS[..], &[AWKWARD, &fits]].concat();
    let project = broken_by(&[&whole[..], &[&too_long, &wide]].concat());
    let google = Google::serving(&project, "");
    send(&project, &["export", "new"]);
    let outputs = column(&google.tab("All cases").rows(), "output");
    assert_eq!(outputs[..whole.len()], whole);
    assert!(outputs[whole.len()..].iter().all(|cut| cut.as_str().unwrap().ends_with("more characters]")));
}

#[test]
fn the_grid_is_sized_before_1001_rows_of_27_columns_go_in_batches() {
    let project = Project::new();
    let google = Google::serving(&project, "");
    let columns = (1..=26).map(|index| format!("repeat('x', 100) AS c{index}")).join(", ");
    send(&project, &["sql", &format!("SELECT range AS n, {columns} FROM range(1001)")]);
    let tab = google.tab("Query");
    assert_eq!((tab.size, tab.cells.len()), ([1002, 27], 1002 * 27));
    assert_eq!(column(&tab.rows(), "n"), (0..1001).map(f64::from).collect_vec());
    assert!(google.state().largest_request <= 2_000_000);
}

#[test]
fn exporting_again_replaces_our_tabs_and_leaves_theirs() {
    let project = regression();
    let google = Google::serving(&project, "");
    google.state().tabs.push(Tab::of_theirs(7, "criteria"));
    send(&project, &["export", "new"]);
    google.state().tabs.iter_mut().find(|tab| tab.title == "Tags").unwrap().title = "March tags".into();
    let (renamed, first) = (google.tab("March tags"), google.tab("All cases"));

    for (id, day) in [("earlier", 3), ("short", 4)] {
        project
            .import(results::with(results::run(id, day, results::cases("PP")), json!({ "mode": "smoke" })));
    }
    send(&project, &["export", "short", "--baseline", "earlier"]);
    let second = google.tab("All cases");
    assert_eq!((second.id, second.rows().len()), (first.id, 3));
    assert_eq!(column(&second.rows(), "failing"), ["", ""]);
    assert!(second.rules <= first.rules && !google.titles().contains(&"Flipped cases".into()));
    assert_eq!(column(&google.tab("Criteria (qa)").rows(), "accuracy"), [1.0]);
    for theirs in [Tab::of_theirs(0, "Notes"), Tab::of_theirs(7, "criteria"), renamed] {
        assert_eq!(google.tab(&theirs.title), theirs);
    }
}

#[test]
fn a_tab_that_was_typed_in_is_kept_and_one_that_was_sorted_is_refilled() {
    let project = regression();
    let google = Google::serving(&project, "");
    send(&project, &["export", "new"]);
    let titles = google.titles();
    for tab in &mut google.state().tabs {
        match &*tab.title {
            "Flipped cases" => drop(tab.cells.insert([1, 2], json!("Ask Ann about this one"))),
            "All cases" => {
                let swapped =
                    |[row, column]: [u64; 2]| [if row == 1 || row == 2 { 3 - row } else { row }, column];
                tab.cells = std::mem::take(&mut tab.cells)
                    .into_iter()
                    .map(|(at, cell)| (swapped(at), cell))
                    .collect();
            }
            _ => {}
        }
    }
    let said = try_sending(&project, &["export", "new"]).stderr;
    assert!(said.contains("Flipped cases (edited)"), "{said}");
    send(&project, &["export", "new"]);
    assert_eq!(google.tab("Flipped cases (edited)").cells[&[1, 2]], "Ask Ann about this one");
    assert_eq!(google.tab("Flipped cases").rows().len(), 31);
    assert_eq!(google.titles().len(), titles.len() + 1);
}

#[test]
fn a_query_does_not_replace_a_report() {
    let project = regression();
    let google = Google::serving(&project, "");
    send(&project, &["export", "new"]);
    let report = google.state().tabs.clone();
    send(&project, &["sql", "SELECT 1 AS run, 2 AS run WHERE false"]);
    assert_eq!(google.state().tabs[..report.len()], report);
    assert_eq!(google.tab("Query").rows(), [["run", "run_2"]]);
}

#[test]
fn a_refusal_comes_before_the_work_and_is_not_retried() {
    let project = Project::new();
    let google = Google::serving(&project, "");
    google.state().is_read_only = true;
    assert_refused(&try_sending(&project, &["export", "absent.jsonl"]), "must be an editor");
    assert_eq!(google.state().calls.len(), 2);
}

#[test]
fn a_spent_quota_is_waited_out_and_no_row_is_doubled() {
    let project = Project::new();
    let google = Google::serving(&project, "");
    google.state().outages.extend([429, 503]);
    send(&project, &["sql", "FROM range(3)"]);
    assert_eq!(column(&google.tab("Query").rows(), "range"), [0.0, 1.0, 2.0]);
}

#[test]
fn an_export_that_breaks_off_says_so_in_each_tab() {
    let project = regression();
    let google = Google::serving(&project, "");
    send(&project, &["export", "old"]);
    google.state().outages.push_back(400);
    assert_refused(&try_sending(&project, &["export", "new"]), "400");
    for tab in &google.state().tabs[1..] {
        assert!(tab.cells.values().exactly_one().unwrap().as_str().unwrap().contains("has not finished"));
    }
}

#[test]
fn too_many_cells_change_nothing() {
    let project = Project::new();
    let google = Google::serving(&project, "");
    google.state().tabs[0].size = [999_999, 10];
    assert_refused(&try_sending(&project, &["sql", "FROM range(10)"]), "10,000,000 cells");
    assert_eq!(google.titles(), ["Notes"]);
}

#[test]
fn without_named_credentials_nothing_is_asked() {
    let project = Project::new();
    let google = Google::serving(&project, "");
    assert_refused(
        &run_with(&project, &[], &["sql", "SELECT 1", "--to", ADDRESS]),
        "there are no credentials",
    );
    assert!(google.state().calls.is_empty());
}

#[test]
fn a_secret_never_shows_in_an_error() {
    let project = Project::new();
    let _google = Google::serving(&project, "");
    let key = r#"{"private_key": "hush-hush"}"#;
    for (variable, value, words) in [
        ("FLIPSIDE_SHEETS_TOKEN", "ya29.hush-hush", "Get a new one"),
        ("FLIPSIDE_SHEETS_KEY", key, "not the key of a service account"),
        ("GOOGLE_APPLICATION_CREDENTIALS", key, "where the path of its file belongs"),
    ] {
        let output = run_with(&project, &[(variable, value)], &["sql", "SELECT 1", "--to", ADDRESS]);
        assert_refused(&output, words);
        assert!(!output.stderr.contains("hush-hush"), "{}", output.stderr);
    }
}

fn openssl(project: &Project, args: &str) -> Vec<u8> {
    let output =
        Command::new("openssl").args(args.split(' ')).current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Writes account.json and its key.pem, and gives the account's address.
fn write_account(project: &Project, token_uri: &str) -> &'static str {
    let email = "evals@example.iam.gserviceaccount.com";
    let key = String::from_utf8(openssl(project, "genpkey -algorithm RSA")).unwrap();
    let account = json!({ "type": "service_account", "client_email": email, "private_key": key, "token_uri": token_uri });
    project.write("account.json", account.to_string());
    project.write("key.pem", key);
    email
}

/// Names under `localhost` are loopback too, so even a sign-in that ignored the proxy would stay here.
#[test]
fn a_sign_in_goes_through_the_proxy() {
    let project = Project::new();
    let _google = Google::serving(&project, "key_file = \"account.json\"");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = proxy.local_addr().unwrap().port();
    write_account(&project, &format!("https://sign-in.localhost:{port}/token"));
    let (tell, asked) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut connection in proxy.incoming().flatten() {
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            tell.send(lines.take_while(|line| !line.is_empty()).collect_vec()).ok();
            connection.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").ok();
        }
    });
    let address = format!("http://127.0.0.1:{port}");
    let variables =
        [("HTTPS_PROXY", &*address), ("https_proxy", &address), ("NO_PROXY", ""), ("no_proxy", "")];
    assert_refused(
        &run_with(&project, &variables, &["sql", "SELECT 1", "--to", ADDRESS]),
        "cannot sign in as",
    );
    assert_eq!(asked.try_recv().unwrap()[0], format!("CONNECT sign-in.localhost:{port} HTTP/1.1"));
}

/// OpenSSL makes the key, and then checks the signature.
#[test]
fn a_service_account_signs_in_once_with_a_signed_jwt() {
    let project = Project::new();
    let google = Google::serving(&project, "key_file = \"account.json\"");
    let openssl = |args: &str| openssl(&project, args);
    let email = write_account(&project, &(google.url() + "/token"));
    let export = || run_with(&project, &[], &["sql", "SELECT 1", "--to", ADDRESS]);
    let output = export();
    assert_eq!(output.code, 0, "{}", output.stderr);

    let jwt = google.state().assertions.iter().exactly_one().unwrap().clone();
    let decoded = |part: &str| {
        let part = part.trim_end_matches('=').replace('-', "+").replace('_', "/");
        project.write("part", format!("{part:=<0$}", part.len().next_multiple_of(4)));
        openssl("base64 -d -A -in part")
    };
    let (header, claims, signature) = jwt.split('.').map(decoded).collect_tuple().unwrap();
    project.write("signed", jwt.rsplit_once('.').unwrap().0);
    project.write("signature", signature);
    openssl("dgst -sha256 -prverify key.pem -signature signature signed");
    let [header, claims]: [Value; 2] = [header, claims].map(|json| serde_json::from_slice(&json).unwrap());
    assert_eq!(header["alg"], "RS256");
    let scope = "https://www.googleapis.com/auth/spreadsheets";
    assert_has(
        &claims,
        json!({ "iss": email, "aud": "https://oauth2.googleapis.com/token", "scope": scope }),
    );
    assert!((1..=3600).contains(&(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap())));

    google.state().is_read_only = true;
    assert_refused(&export(), &format!("Share the spreadsheet with {email}"));
}
