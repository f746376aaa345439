//! The OpenAPI document, with its schemas taken from the types that the handlers use.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{failure::Problem, replies, requests};

const FAILURES: [(&str, &str); 7] = [
    ("400", "The request is not valid"),
    ("401", "The token is missing or wrong"),
    ("403", "The Host header names another server"),
    ("404", "Something that it names does not exist"),
    ("413", "The body is over 32 MiB"),
    ("429", "A queue is full; try again after Retry-After"),
    ("503", "The workspace cannot be read or written, or the server is stopping"),
];

struct Builder {
    schemas: SchemaGenerator,
    paths: Map<String, Value>,
}

fn content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

impl Builder {
    fn schema<T: JsonSchema>(&mut self) -> Value {
        self.schemas.subschema_for::<T>().to_value()
    }

    fn query<T: JsonSchema>(&mut self) -> Vec<Value> {
        let fields = T::json_schema(&mut self.schemas).remove("properties").unwrap_or_default();
        let parameter = |(name, schema): (&String, &Value)| {
            let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
            let mut schema = schema.clone();
            schema["type"] = kind.clone();
            json!({ "name": name, "in": "query", "schema": schema })
        };
        fields.as_object().into_iter().flatten().map(parameter).collect()
    }

    /// It is a POST when it has a body.
    fn add<Reply: JsonSchema>(
        &mut self,
        path: &str,
        status: &str,
        summary: &str,
        body: Option<Value>,
        mut parameters: Vec<Value>,
    ) {
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        parameters.extend(in_path.map(
            |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }),
        ));
        let mut responses =
            json!({ status: { "description": summary, "content": content(self.schema::<Reply>()) } });
        for (status, description) in FAILURES {
            responses[status] =
                json!({ "description": description, "content": content(self.schema::<Problem>()) });
        }
        let mut operation = json!({ "summary": summary, "parameters": parameters, "responses": responses });
        let method = if body.is_some() { "post" } else { "get" };
        if let Some(body) = body {
            operation["requestBody"] = json!({ "required": true, "content": content(body) });
        }
        self.paths.insert(path.into(), json!({ method: operation }));
    }
}

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut api = Builder { schemas: settings.into_generator(), paths: Map::new() };

    let body = api.schema::<requests::NewDataset>();
    api.add::<replies::Dataset>(
        "/v1/datasets/{app}/versions",
        "200",
        "Make the next version of a golden set",
        Some(body),
        vec![],
    );
    let body = api.schema::<requests::NewRun>();
    let key = json!({
        "name": "Idempotency-Key", "in": "header", "schema": { "type": "string" },
        "description": "The same key and body always give the same run.",
    });
    api.add::<replies::Launched>("/v1/runs", "200", "Start a run", Some(body), vec![key]);
    api.add::<replies::Run>("/v1/runs/{run_id}", "200", "A run's state and its gate", None, vec![]);
    let query = api.query::<requests::CasesQuery>();
    api.add::<Vec<replies::Case>>(
        "/v1/runs/{run_id}/cases",
        "200",
        "A run's cases, or its flips",
        None,
        query,
    );
    let body =
        json!({ "oneOf": [api.schema::<requests::NewTrace>(), api.schema::<Vec<requests::NewTrace>>()] });
    api.add::<replies::Accepted>(
        "/v1/online/scores",
        "202",
        "Store traces, and judge them in the background",
        Some(body),
        vec![],
    );
    let body = api.schema::<requests::NewLabel>();
    api.add::<replies::Label>("/v1/labels", "200", "Label an answer", Some(body), vec![]);
    let query = api.query::<requests::CalibrationQuery>();
    api.add::<replies::Calibration>(
        "/v1/judges/{judge_id}/calibration",
        "200",
        "A judge against human labels",
        None,
        query,
    );

    json!({
        "openapi": "3.1.0",
        "info": { "title": "Flipside", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": api.paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": api.schemas.take_definitions(true),
        },
    })
}
