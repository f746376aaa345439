//! Which credentials are used, seen from a server on loopback.

use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use super::{Team, run_ids};
use crate::support::{
    Output, Project,
    results::{cases, run},
};

struct Server {
    runtime: tokio::runtime::Runtime,
    server: MockServer,
    project: Project,
}

impl Server {
    /// It refuses everything, and repeats a session token as S3 does when a signature is wrong.
    fn start() -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let server = runtime.block_on(MockServer::start());
        let body = "<Error><Code>SignatureDoesNotMatch</Code><CanonicalRequest>x-amz-security-token:hush</CanonicalRequest></Error>";
        runtime.block_on(
            Mock::given(any()).respond_with(ResponseTemplate::new(403).set_body_string(body)).mount(&server),
        );
        Self { runtime, server, project: Project::new() }
    }

    fn sync(&self, flags: &[&str], variables: &[(&str, &str)]) -> String {
        let mut command = self.project.command(&[&["sync", "s3://evals/team"], flags].concat());
        command.env_clear().env("HOME", self.project.path("home")).envs(variables.iter().copied());
        command.env("AWS_ENDPOINT_URL", self.server.uri()).env("AWS_METADATA_ENDPOINT", self.server.uri());
        let output = Output::from(command.output().unwrap());
        assert_eq!(output.code, 2);
        output.stderr
    }

    /// The path and the credentials of each request.
    fn requests(&self) -> Vec<String> {
        let requests = self.runtime.block_on(self.server.received_requests()).unwrap();
        let header = |request: &wiremock::Request, name| {
            format!("{:?}", request.headers.get(name).map(|value| value.to_str()))
        };
        requests
            .iter()
            .map(|one| {
                format!(
                    "{} {} {}",
                    one.url.path(),
                    header(one, "authorization"),
                    header(one, "x-amz-security-token")
                )
            })
            .collect()
    }
}

const KEYS: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "FROMVARIABLES"),
    ("AWS_SECRET_ACCESS_KEY", "hush"),
    ("AWS_SESSION_TOKEN", "hush"),
];

#[test]
fn a_metadata_server_is_asked_only_when_the_user_says_so() {
    let server = Server::start();
    assert!(server.sync(&[], &[]).contains("no credentials for s3://evals"));
    assert!(server.sync(&[], &KEYS[..1]).contains("no credentials for s3://evals"));
    assert_eq!(server.requests(), [""; 0]);
    server.sync(&["--instance-role"], &[]);
    assert!(server.requests()[0].starts_with("/latest/api/token"));
}

#[test]
fn a_refusal_gives_its_code_and_no_secret() {
    let server = Server::start();
    let message = server.sync(&[], &KEYS);
    assert!(
        message.contains("403") && message.contains("SignatureDoesNotMatch") && !message.contains("hush"),
        "{message}"
    );
    assert!(server.requests()[0].contains("Credential=FROMVARIABLES/"));
}

#[test]
fn a_named_profile_wins_over_variables_and_brings_its_region() {
    let server = Server::start();
    server.project.write(
        "home/.aws/credentials",
        "[evals]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = a/b+c\n",
    );
    server.project.write("home/.aws/config", "[profile evals]\nregion = eu-west-2\n");
    server.sync(&["--profile", "evals"], &KEYS);
    let request = &server.requests()[0];
    assert!(
        request.contains("Credential=FROMPROFILE/")
            && request.contains("/eu-west-2/s3/")
            && !request.contains("hush"),
        "{request}"
    );
    assert!(server.sync(&["--profile", "typo"], &KEYS).contains("profile `typo` is missing"));
}

#[test]
fn a_region_in_the_variables_wins_over_the_profiles() {
    let default_region = ("AWS_DEFAULT_REGION", "ap-south-1");
    let both = [default_region, ("AWS_REGION", "sa-east-1")];
    for (variables, expected) in [(&both[..1], "/ap-south-1/s3/"), (&both[..], "/sa-east-1/s3/")] {
        let server = Server::start();
        server.project.write("home/.aws/config", "[default]\nregion = eu-west-2\n");
        server.sync(&[], &[&KEYS[..], variables].concat());
        assert!(server.requests()[0].contains(expected), "{:?}", server.requests());
    }
}

#[test]
fn a_profile_that_assumes_a_role_is_refused_and_its_keys_are_not_used() {
    let server = Server::start();
    let profile = "[default]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = hush\n\
                   role_arn = arn:aws:iam::123456789012:role/evals\nsource_profile = default\n";
    server.project.write("home/.aws/config", profile);
    assert!(server.sync(&[], &[]).contains("assumes a role"));
    assert_eq!(server.requests(), [""; 0]);
    server.sync(&[], &KEYS);
    assert!(server.requests()[0].contains("Credential=FROMVARIABLES/"));
}

#[test]
fn a_folder_that_is_not_a_remote_is_refused() {
    let project = Project::new();
    assert!(project.error(&["sync", "shraed"]).contains("there is no folder `shraed`"));
    assert!(project.error(&["sync", ""]).contains("there is no folder"));
    assert!(project.error(&["sync", "mount/team/evals", "--new"]).contains("cannot create mount/team/evals"));
    assert_eq!(project.files("").len(), 0);
    project.write("documents/notes.txt", "");
    assert!(project.error(&["sync", "documents"]).contains("--new"));
    project.text(&["sync", "shared", "--new"]);
    project.text(&["sync", "shared"]);
    assert!(project.error(&["sync", ".flipside"]).contains("is a workspace"));
}

#[test]
fn a_mistyped_app_and_a_share_that_is_no_longer_mounted_are_errors() {
    let (team, project) = (Team::in_a_folder(), Project::new());
    team.folder.write("shared/.DS_Store", "");
    project.import(run("r1", 1, cases("P")));
    team.sync(&project);
    assert!(Project::new().error(&["sync", &team.address, "--app", "aq"]).contains("no app `aq`"));
    std::fs::remove_dir_all(team.folder.path("shared/parcels")).unwrap();
    assert!(project.error(&["sync", &team.address]).contains("mounted"));
    team.sync_with(&project, &["--new"]);
    assert_eq!(run_ids(&team.newcomer()), ["r1"]);
}
