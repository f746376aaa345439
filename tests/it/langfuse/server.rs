//! A Langfuse on loopback, which treats what it is sent as the source of 4.16.0 does. Its pages are short,
//! so every list has several.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use super::spec::{Call, SPEC};

pub const PUBLIC_KEY: &str = "pk-lf-test";
pub const SECRET_KEY: &str = "sk-lf-test";
/// `printf pk-lf-test:sk-lf-test | base64`
const AUTHORIZATION: &str = "Basic cGstbGYtdGVzdDpzay1sZi10ZXN0";
pub const TIME: &str = "2026-09-01T10:00:00.000Z";
const PAGE: usize = 2;

#[derive(Default)]
pub struct State {
    pub datasets: Vec<Value>,
    pub items: Vec<Value>,
    pub experiments: Vec<Value>,
    pub experiment_items: Vec<Value>,
    pub scores: Vec<Value>,
    pub prompts: Vec<Value>,
    /// Requests that changed something.
    pub writes: usize,
    /// How many of the next requests get a 429.
    pub limited: usize,
    /// The next write takes effect, and is answered with a 502.
    pub loses_a_reply: bool,
    pub faults: Vec<String>,
    /// Those that were checked against the OpenAPI document.
    pub operations: BTreeSet<String>,
}

pub struct Server {
    server: MockServer,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    pub fn start() -> Self {
        std::sync::LazyLock::force(&SPEC);
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let server = runtime.block_on(async {
            let server = MockServer::builder().disable_request_recording().start().await;
            let respond = move |request: &Request| shared.lock().unwrap().respond(request);
            Mock::given(any()).respond_with(respond).mount(&server).await;
            server
        });
        Self { server, state, _runtime: runtime }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

pub fn merged(mut base: Value, more: &Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

impl State {
    fn respond(&mut self, request: &Request) -> ResponseTemplate {
        if self.limited > 0 {
            self.limited -= 1;
            return ResponseTemplate::new(429).insert_header("Retry-After", "1");
        }
        let call = Call {
            method: request.method.as_str().to_lowercase(),
            path: request.url.path().into(),
            query: request.url.query_pairs().into_owned().collect(),
            body: serde_json::from_slice(&request.body).unwrap_or_default(),
        };
        let given = request.headers.get("authorization").map_or("", |header| header.to_str().unwrap());
        let (status, reply) = match given {
            AUTHORIZATION => self.answer(&call).unwrap_or((404, json!({ "message": "Not found" }))),
            _ => (401, json!({ "message": format!("Invalid credentials: {given}") })),
        };
        match SPEC.as_ref().map(|spec| spec.check(&call, status, &reply)) {
            Some(Ok(operation)) => self.operations.extend([operation]),
            Some(Err(fault)) => self.faults.push(format!("{} {}: {fault}", call.method, call.path)),
            None => {}
        }
        let is_write = call.method != "get";
        self.writes += usize::from(is_write);
        match status {
            _ if is_write && std::mem::take(&mut self.loses_a_reply) => ResponseTemplate::new(502),
            // The document says 204, and the server queues the deletion.
            204 => ResponseTemplate::new(202)
                .set_body_json(json!({ "message": "Score deletion queued successfully" })),
            _ => ResponseTemplate::new(status).set_body_json(reply),
        }
    }

    fn answer(&mut self, call: &Call) -> Option<(u16, Value)> {
        let path = call.path.strip_prefix("/api/public/")?.split('/');
        let path: Vec<String> = path.map(|step| step.replace("%2F", "/").replace("%20", " ")).collect();
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let body = &call.body;
        // Rows whose field is one of the values of a parameter.
        let having = |rows: &[Value], parameter: &str, field: &str| -> Vec<Value> {
            let fits = |row: &&Value| {
                let wanted = call.query.get(parameter);
                wanted
                    .is_none_or(|wanted| wanted.split(',').any(|one| row.pointer(field) == Some(&json!(one))))
            };
            rows.iter().filter(fits).cloned().collect()
        };
        let reply = match (call.method.as_str(), &path[..]) {
            ("get", ["v2", "datasets", name]) => {
                self.datasets.iter().find(|one| one["name"] == *name)?.clone()
            }
            ("post", ["v2", "datasets"]) => self.add_dataset(body["name"].as_str()?),
            ("get", ["dataset-items"]) => {
                let mut rows = having(&self.items, "datasetName", "/datasetName");
                rows.retain(|row| row["status"] == "ACTIVE");
                numbered(rows, call)
            }
            ("post", ["dataset-items"]) => self.put_item(body.clone())?,
            ("get", ["experiments"]) => {
                let mut rows = having(&self.experiments, "datasetId", "/datasetId");
                rows.retain(|row| {
                    row["startTime"].as_str() >= call.query.get("fromStartTime").map(|at| &**at)
                });
                rows.reverse();
                by_cursor(rows, call)
            }
            ("get", ["experiment-items"]) => {
                let rows = having(&self.experiment_items, "experimentId", "/experimentId");
                by_cursor(rows.into_iter().rev().map(|row| self.with_fields(row, call)).collect(), call)
            }
            ("get", ["v3", "scores"]) => {
                let mut rows = having(&self.scores, "id", "/id");
                let traces = call.query.get("traceId").map(|ids| ids.split(',').collect::<Vec<_>>());
                rows.retain(|row| {
                    let own = row["subject"]["traceId"].as_str().or(row["subject"]["id"].as_str());
                    traces.as_ref().is_none_or(|traces| own.is_some_and(|own| traces.contains(&own)))
                });
                let groups = [asks_for(call, "details"), asks_for(call, "subject")];
                by_cursor(rows.into_iter().map(|row| with_groups(row, groups)).collect(), call)
            }
            ("post", ["scores"]) => {
                let value = json!(body["value"].as_u64()? == 1);
                let more =
                    json!({ "id": body["id"], "comment": body["comment"], "metadata": body["metadata"] });
                self.scores.retain(|score| score["id"] != body["id"]);
                self.add_score(body["traceId"].as_str()?, body["name"].as_str()?, value, more);
                json!({ "id": body["id"] })
            }
            ("delete", ["scores", id]) => {
                self.scores.retain(|score| score["id"] != *id);
                return Some((204, Value::Null));
            }
            ("get", ["v2", "prompts"]) => {
                let versions = having(&self.prompts, "name", "/name");
                let listing = versions.last().map(|last| {
                    let numbers: Vec<_> = versions.iter().rev().map(|one| &one["version"]).collect();
                    json!({ "name": last["name"], "type": last["type"], "versions": numbers, "labels": [],
                        "tags": [], "lastUpdatedAt": TIME, "lastConfig": last["config"] })
                });
                numbered(listing.into_iter().collect(), call)
            }
            ("get", ["v2", "prompts", name]) => {
                self.prompt(name, call.query.get("version")?.parse().ok()?)?.clone()
            }
            ("post", ["v2", "prompts"]) => self.add_prompt(body.clone()),
            ("patch", ["v2", "prompts", name, "versions", version]) => {
                self.label(name, version.parse().ok()?, &body["newLabels"])?
            }
            _ => return None,
        };
        Some((200, reply))
    }

    pub fn add_dataset(&mut self, name: &str) -> Value {
        let dataset = json!({ "id": format!("ds{}", self.datasets.len() + 1), "name": name, "description": null,
            "metadata": null, "inputSchema": null, "expectedOutputSchema": null, "projectId": "p",
            "createdAt": TIME, "updatedAt": TIME });
        self.datasets.push(dataset.clone());
        dataset
    }

    /// Null keeps what the item had, keys lose their order as in Postgres, and an id belongs to one dataset.
    pub fn put_item(&mut self, mut sent: Value) -> Option<Value> {
        let dataset = self.datasets.iter().find(|one| one["name"] == sent["datasetName"])?;
        let new = json!({ "status": "ACTIVE", "input": null, "expectedOutput": null, "metadata": null,
            "sourceTraceId": null, "sourceObservationId": null, "datasetId": dataset["id"],
            "createdAt": TIME, "updatedAt": TIME, "mediaReferences": [] });
        let place = self.items.iter().position(|known| known["id"] == sent["id"]);
        sent.as_object_mut()?.retain(|_, value| !value.is_null());
        let mut item = merged(place.map_or(new, |at| self.items[at].clone()), &sent);
        for key in ["input", "expectedOutput", "metadata"] {
            item[key] = match item[key].take() {
                Value::String(text) if text.is_empty() => Value::Null,
                Value::String(text) => through_javascript(serde_json::from_str(&text).unwrap_or(text.into())),
                other => through_javascript(other),
            };
        }
        item.sort_all_objects();
        match place {
            Some(_) if item["datasetId"] != dataset["id"] => return None,
            Some(at) => self.items[at] = item.clone(),
            None => self.items.push(item.clone()),
        }
        Some(item)
    }

    pub fn add_score(&mut self, trace_id: &str, name: &str, value: Value, more: Value) {
        let data_type = match value {
            Value::Bool(_) => "BOOLEAN",
            Value::Number(_) => "NUMERIC",
            _ => "CATEGORICAL",
        };
        let score = json!({ "id": format!("s{}", self.scores.len()), "projectId": "p", "name": name,
            "value": value, "dataType": data_type, "source": "API", "environment": "default", "timestamp": TIME,
            "createdAt": TIME, "updatedAt": TIME, "subject": { "kind": "trace", "id": trace_id } });
        self.scores.push(merged(score, &more));
    }

    fn with_fields(&self, mut item: Value, call: &Call) -> Value {
        let has = |group: &str| asks_for(call, group);
        if has("scores") {
            let second =
                |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second();
            let is_its = |score: &&Value| {
                [&item["traceId"], &item["id"]].contains(&&score["subject"]["id"])
                    && second(&score["timestamp"]).abs_diff(second(&item["startTime"])) < 24 * 3600
            };
            let scores = self.scores.iter().filter(is_its).take(50);
            item["scores"] = scores.map(|score| with_groups(score.clone(), [false, true])).collect();
        }
        item.as_object_mut().unwrap().retain(|key, _| match key.as_str() {
            "input" | "output" | "expectedOutput" => has("io"),
            "experimentItemMetadata" => has("itemMetadata"),
            _ => true,
        });
        item
    }

    pub fn prompt(&self, name: &str, version: u64) -> Option<&Value> {
        self.prompts.iter().find(|one| one["name"] == name && one["version"] == version)
    }

    pub fn add_prompt(&mut self, new: Value) -> Value {
        let name = new["name"].as_str().unwrap();
        let version = self.prompts.iter().filter(|one| one["name"] == name).count() as u64 + 1;
        let usual = json!({ "type": "text", "version": version, "config": {}, "tags": [] });
        self.prompts.push(merged(merged(usual, &new), &json!({ "labels": [] })));
        self.label(name, version, &new["labels"]);
        self.label(name, version, &json!(["latest"])).unwrap()
    }

    fn label(&mut self, name: &str, version: u64, labels: &Value) -> Option<Value> {
        let moving = labels.as_array()?;
        for prompt in self.prompts.iter_mut().filter(|one| one["name"] == name) {
            let is_target = prompt["version"] == version;
            let own = prompt["labels"].as_array_mut()?;
            own.retain(|label| !moving.contains(label));
            own.extend(moving.iter().filter(|_| is_target).cloned());
        }
        self.prompt(name, version).cloned()
    }
}

fn asks_for(call: &Call, group: &str) -> bool {
    call.query.get("fields").is_some_and(|all| all.split(',').any(|one| one == group))
}

fn with_groups(mut score: Value, [details, subject]: [bool; 2]) -> Value {
    score.as_object_mut().unwrap().retain(|key, _| match key.as_str() {
        "comment" | "metadata" => details,
        "subject" => subject,
        _ => true,
    });
    score
}

/// Whole floats lose their point, long numbers their last digits, and text its control characters.
fn through_javascript(value: Value) -> Value {
    let is_dropped = |letter| matches!(letter, '\0'..='\x08' | '\x0b' | '\x0e'..='\x1f' | '\x7f'..='\u{9f}');
    match value {
        Value::Number(number) => number.as_f64().unwrap().to_string().parse().unwrap(),
        Value::String(text) => text.replace(is_dropped, "").into(),
        Value::Array(items) => items.into_iter().map(through_javascript).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, one)| (key, through_javascript(one))).collect()
        }
        other => other,
    }
}

fn numbered(rows: Vec<Value>, call: &Call) -> Value {
    let page: usize = call.query.get("page").map_or(1, |page| page.parse().unwrap());
    let data: Vec<_> = rows.iter().skip((page - 1) * PAGE).take(PAGE).collect();
    let meta = json!({ "page": page, "limit": PAGE, "totalItems": rows.len(), "totalPages": rows.len().div_ceil(PAGE) });
    json!({ "data": data, "meta": meta })
}

fn by_cursor(rows: Vec<Value>, call: &Call) -> Value {
    let start: usize = call.query.get("cursor").map_or(0, |cursor| cursor["at".len()..].parse().unwrap());
    let data: Vec<_> = rows.iter().skip(start).take(PAGE).collect();
    let mut page = json!({ "data": data, "meta": { "limit": PAGE } });
    if start + PAGE < rows.len() {
        page["meta"]["cursor"] = format!("at{}", start + PAGE).into();
    }
    page
}
