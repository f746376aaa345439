use reqwest::Method;
use serde_json::json;

use super::{Api, project, send};

#[test]
fn a_caller_needs_the_token_and_a_host_that_the_server_goes_by() {
    let project = project();
    let api = Api::start(&project, &["--host", "evals.internal"]);
    let status = |request| send(request).unwrap().0;
    let anonymous = || api.anonymous(Method::GET, "/openapi.json");
    assert_eq!(status(anonymous()), 401);
    assert_eq!(status(anonymous().bearer_auth(&api.token[1..])), 401);
    assert_eq!(status(anonymous().bearer_auth("")), 401);
    for (host, expected) in [
        ("rebound.example", 403),
        ("localhost.example:80", 403),
        ("EVALS.internal:443", 200),
        ("[::1]:1", 200),
    ] {
        assert_eq!(
            status(api.request(Method::GET, "/openapi.json").header("host", host)),
            expected,
            "{host}"
        );
    }
}

#[test]
fn a_bad_request_is_told_what_is_wrong() {
    let project = project();
    let api = Api::start(&project, &[]);
    let refused = |(status, body): (u16, serde_json::Value), expected, words: &str| {
        assert!(status == expected && body["error"].as_str().unwrap().contains(words), "{status} {body}");
    };
    refused(api.post("/v1/runs", json!({ "app": "qa", "mode": "quick" })), 400, "mode");
    refused(
        api.post("/v1/runs", json!({ "app": "qa", "target": { "command": ["true"] } })),
        400,
        "unknown field `target`",
    );
    refused(api.post("/v1/online/scores", json!([{ "trace_id": "t" }])), 400, "[0]: missing field `app`");
    refused(api.get("/v1/runs/flipside.toml"), 404, "no run");
    refused(api.get("/v1/runs/a/cases?flipped=perhaps"), 400, "flipped");
    refused(send(api.request(Method::DELETE, "/v1/runs")).unwrap(), 405, "method");
    let body = |bytes: Vec<u8>| send(api.request(Method::POST, "/v1/online/scores").body(bytes)).unwrap();
    refused(body([b"{\"input\":".to_vec(), vec![b'['; 100_000]].concat()), 400, "recursion limit");
    refused(body(vec![b' '; (32 << 20) + 1]), 413, "limit");
}
