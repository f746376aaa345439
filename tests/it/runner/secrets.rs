//! What an app is given in secret is checked as it was said, and is written nowhere.

use serde_json::json;
use wiremock::ResponseTemplate;

use super::{Server, assert_says, cases, commit, output, shop};
use crate::support::{Output, Project, assert_has, parquet_rows};

#[track_caller]
fn assert_nowhere(project: &Project, ran: &Output, secrets: &[&str]) {
    project.text(&["export", "latest", "--to", ".flipside/comment.md"]);
    let files = project.files(".flipside");
    let bytes: Vec<u8> = files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
    let all = [&*String::from_utf8_lossy(&bytes), &parquet_rows(files), &ran.stdout, &ran.stderr].concat();
    for secret in secrets {
        assert!(!all.contains(secret), "{secret} was written");
    }
}

#[test]
fn a_programs_secrets_fail_its_leak_check_and_are_not_kept() {
    let project = shop(
        "target = { command = ['sh', 'app.sh'], env = { SHOP_TOKEN = 'plum-tree-71' } }\n\
         checks = [{ type = 'not_contains', value = 'plum-', hard = true }, { type = 'exact' }]",
        cases(4),
    );
    project.write(
        "app.sh",
        r#"read -r line; case $line in
          *'"c1"'*) echo "{\"output\": \"$SHOP_TOKEN\", \"metadata\": {\"db\": \"$DATABASE_URL\"}}" ;;
          *'"c2"'*) echo "{\"error\": \"cannot reach $DATABASE_URL\"}" ;;
          *'"c3"'*) echo "$SHOP_TOKEN $DATABASE_URL $line" >&2; exit 1 ;;
          *) echo "{\"output\": $line}" ;;
        esac"#,
    );
    commit(&project);
    // Twice, since an answer from the cache must fail as well.
    for _ in 0..2 {
        let mut command = project.command(&["run", "--set", "api_key=fig-leaf-32", "--json"]);
        let ran: Output =
            command.env("DATABASE_URL", "postgres://shop:pear-drop-9@db/shop").output().unwrap().into();
        assert_has(&ran.json(), json!({ "errors": 2 }));
        assert_has(
            &super::attempt(&project, "c1"),
            json!({ "output": "[secret]", "scores": [{ "verdict": "FAIL" }, {}] }),
        );
        assert_nowhere(&project, &ran, &["plum-tree-71", "pear-drop-9", "fig-leaf-32"]);
    }
    project.json(&["rescore", "latest"]);
    let rescored = project
        .json(&["sql", "SELECT count(*) AS passed FROM scores WHERE case_id = 'c1' AND verdict = 'PASS'"]);
    assert_eq!(rescored, json!([{ "passed": 0 }]));
}

#[test]
fn the_credentials_of_a_url_are_not_kept() {
    let app = Server::new(|request| match request["case_id"].as_str().unwrap() {
        "c1" => output("I am at shop:lime-pip-44, with oak-gall-58"),
        _ => ResponseTemplate::new(400).set_body_string("no such user: lime-pip-44, ?key=elm-bark-26"),
    });
    let url = app.url().replace("://", "://shop:lime-pip-44@") + "/?key=elm-bark-26";
    let project =
        shop(&format!("target = {{ url = '{url}', headers = {{ x-api-key = 'oak-gall-58' }} }}"), cases(2));
    let ran = project.run(&["run"]);
    assert_says(&ran.stderr, "no such user: [secret]");
    assert_nowhere(&project, &ran, &["lime-pip-44", "elm-bark-26", "oak-gall-58"]);
}

#[test]
fn a_secret_override_is_not_in_the_journal_and_is_asked_for_again() {
    let app = Server::echo();
    let project = shop(&app.target(), cases(2));
    let stopped =
        project.run(&["run", "--set", "api_key=fig-leaf-32", "--set", "tone=dry", "--max-cost", "1"]);
    assert_nowhere(&project, &stopped, &["fig-leaf-32"]);
    let without = project.command(&["run", "--resume", "latest"]).env_remove("API_KEY").output().unwrap();
    assert_says(Output::from(without).stderr, "environment variable API_KEY");
    let mut resume = project.command(&["run", "--resume", "latest", "--json"]);
    assert_has(
        &Output::from(resume.env("API_KEY", "fig-leaf-32").output().unwrap()).json(),
        json!({ "passed": 2 }),
    );
    assert_has(&project.json(&["rerun", "latest", "--set", "api_key=fig-leaf-32"]), json!({ "passed": 2 }));
    for body in app.bodies() {
        assert_eq!(body["candidate"]["overrides"], json!({ "api_key": "fig-leaf-32", "tone": "dry" }));
    }
}

#[test]
fn a_secret_is_hidden_as_python_spells_it_and_where_a_check_takes_a_part() {
    let project = shop(
        "target = { command = ['python3', 'app.py'] }\nchecks = [{ type = 'number', value = 1 }]",
        cases(3),
    );
    project.write(
        "app.py",
        "import json, os, sys, urllib.parse\n\
         secret = os.environ['DB_PASSWORD']\n\
         forms = {'c1': {'a': secret}, 'c2': urllib.parse.urlencode({'a': secret}), 'c3': secret}\n\
         print(json.dumps({'output': forms[json.load(sys.stdin)['case_id']]}))\n",
    );
    let ran: Output =
        project.command(&["run"]).env("DB_PASSWORD", "Señor tulip 48151623").output().unwrap().into();
    assert_eq!(project.json(&["report", "latest"])["errors"], 0);
    assert_nowhere(&project, &ran, &["tulip", "48151623"]);
}
