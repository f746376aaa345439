//! A small S3 server on loopback, with the limits that real ones and real access rules have.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::json;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use super::run_ids;
use crate::support::{
    Output, Project, assert_has,
    results::{cases, run},
};

#[derive(Default)]
struct State {
    objects: BTreeMap<String, Vec<u8>>,
    is_read_only: bool,
    refuses_deletes: bool,
    put_takes: Duration,
}

impl State {
    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        let key = request.url.path().trim_start_matches("/evals").trim_start_matches('/').to_owned();
        let error = |status, code| {
            ResponseTemplate::new(status).set_body_string(format!("<Error><Code>{code}</Code></Error>"))
        };
        let found = ResponseTemplate::new(200).insert_header("ETag", "\"1\"");
        match request.method.as_str() {
            "GET" if key.is_empty() => found.set_body_string(self.listing(request)),
            "GET" => match self.objects.get(&key) {
                Some(bytes) => found
                    .insert_header("Last-Modified", "Wed, 04 Mar 2026 09:00:00 GMT")
                    .set_body_bytes(bytes.clone()),
                None => error(404, "NoSuchKey"),
            },
            _ if self.is_read_only => error(403, "AccessDenied"),
            "PUT" => {
                self.objects.insert(key, request.body.clone());
                found.set_delay(self.put_takes)
            }
            "DELETE" if self.refuses_deletes => error(403, "AccessDenied"),
            "DELETE" => {
                self.objects.remove(&key);
                ResponseTemplate::new(204)
            }
            // A bulk delete is a POST.
            _ => error(400, "NotImplemented"),
        }
    }

    fn listing(&self, request: &Request) -> String {
        let prefix = request.url.query_pairs().find(|(name, _)| name == "prefix").unwrap_or_default().1;
        let mut xml = String::from("<ListBucketResult>");
        for (key, bytes) in self.objects.iter().filter(|(key, _)| key.starts_with(&*prefix)) {
            xml += &format!(
                "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2026-03-04T09:00:00Z</LastModified></Contents>",
                bytes.len()
            );
        }
        xml + "</ListBucketResult>"
    }
}

struct Bucket {
    server: MockServer,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl Bucket {
    fn start() -> Self {
        let (runtime, state) = (tokio::runtime::Runtime::new().unwrap(), Arc::<Mutex<State>>::default());
        let (server, shared) = (runtime.block_on(MockServer::start()), state.clone());
        let answer = move |request: &Request| shared.lock().unwrap().answer(request);
        runtime.block_on(Mock::given(any()).respond_with(answer).mount(&server));
        Self { server, state, _runtime: runtime }
    }

    fn sync_with(&self, project: &Project, flags: &[&str], variables: &[(&str, &str)]) -> Output {
        let mut command = project.command(&[&["sync", "s3://evals/team", "--json"], flags].concat());
        command.env_clear().env("HOME", project.path("home")).env("AWS_ENDPOINT_URL", self.server.uri());
        command.envs([("AWS_ACCESS_KEY_ID", "key"), ("AWS_SECRET_ACCESS_KEY", "hush")]);
        command.envs(variables.iter().copied()).output().unwrap().into()
    }

    #[track_caller]
    fn sync(&self, project: &Project, flags: &[&str]) -> serde_json::Value {
        let output = self.sync_with(project, flags, &[]);
        assert_eq!(output.code, 0, "{}", output.stderr);
        output.json()
    }
}

fn two_runs() -> Project {
    let project = Project::new();
    project.import([run("r1", 1, cases("P")), run("r2", 2, cases("P"))].concat());
    project
}

#[test]
fn a_purge_spreads_on_a_server_with_no_bulk_delete() {
    let (bucket, project) = (Bucket::start(), two_runs());
    bucket.sync(&project, &[]);
    project.text(&["purge", "r1", "--yes"]);
    assert_has(&bucket.sync(&project, &[]), json!({ "purged_on_remote": { "runs": ["r1"] } }));
    assert_eq!(bucket.state.lock().unwrap().objects.keys().filter(|key| key.contains(".runs.")).count(), 1);
}

#[test]
fn an_upload_may_take_longer_than_a_silent_read() {
    let (bucket, project) = (Bucket::start(), two_runs());
    bucket.state.lock().unwrap().put_takes = Duration::from_secs(4);
    let output = bucket.sync_with(&project, &[], &[("AWS_READ_TIMEOUT", "3s")]);
    assert_eq!(output.code, 0, "{}", output.stderr);
}

#[test]
fn read_access_is_enough_to_pull_also_when_a_purge_was_left_half_done() {
    let (bucket, project, fork) = (Bucket::start(), two_runs(), Project::new());
    bucket.sync(&project, &[]);
    project.text(&["purge", "r1", "--yes"]);
    bucket.state.lock().unwrap().refuses_deletes = true;
    assert!(bucket.sync_with(&project, &[], &[]).stderr.contains("cannot remove"));

    bucket.state.lock().unwrap().is_read_only = true;
    assert!(bucket.sync(&fork, &[])["not_cleared"].as_str().unwrap().contains("AccessDenied"));
    assert_eq!(run_ids(&fork), ["r2"]);
    fork.import(run("pr", 3, cases("P")));
    assert!(bucket.sync_with(&fork, &[], &[]).stderr.contains("--pull-only"));
    assert_has(&bucket.sync(&fork, &["--pull-only"]), json!({ "sent": { "bytes": 0 }, "not_cleared": null }));
}
