//! The handlers. Each one parses, calls one operation off the server's threads, and answers.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, Query, State,
        rejection::{BytesRejection, PathRejection, QueryRejection},
    },
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse},
    routing::{get, post},
};
use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    failure::Failure,
    replies::{self, shaped},
    requests::{CalibrationQuery, CasesQuery, NewDataset, NewLabel, NewRun, NewTrace},
};
use crate::{
    Error, Result,
    analysis::report::TagReport,
    model::RunStatus,
    present,
    workbench::{golden::read::cases_from_json, serving::Server},
};

const CASES_A_PAGE: usize = 500;

type Shared = State<Arc<Server>>;
type Body = Result<Bytes, BytesRejection>;
type Id = Result<Path<String>, PathRejection>;
type Answer<T> = Result<Json<T>, Failure>;

pub fn router(server: Arc<Server>) -> Router {
    let refusal = |status, message| {
        async move || Failure(status, Error::new(message).hint("GET /openapi.json lists the routes."))
    };
    Router::new()
        .route("/openapi.json", get(async || Json(super::openapi())))
        .route("/v1/datasets/{app}/versions", post(add_dataset))
        .route("/v1/runs", post(launch))
        .route("/v1/runs/{run_id}", get(run))
        .route("/v1/runs/{run_id}/cases", get(cases))
        .route("/v1/online/scores", post(score))
        .route("/v1/labels", post(label))
        .route("/v1/judges/{judge_id}/calibration", get(calibration))
        .fallback(refusal(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "that route takes another method",
        ))
        .with_state(server)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let failed =
        |_| Failure(StatusCode::INTERNAL_SERVER_ERROR, Error::new("the server failed on this request"));
    Ok(tokio::task::spawn_blocking(work).await.map_err(failed)??)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let parsed = Json::from_bytes(body).map_err(|rejection| Error::new(rejection.body_text()));
    parsed.map(|Json(value)| value)
}

async fn add_dataset(State(server): Shared, app: Id, body: Body) -> Answer<replies::Dataset> {
    let (Path(app), body) = (app?, body?);
    let add = move || {
        let NewDataset { cases, note } = parse(&body)?;
        shaped(server.workbench.add_golden_version(&app, cases_from_json("cases", cases.get())?, &note)?)
    };
    blocking(add).await.map(Json)
}

async fn launch(State(server): Shared, headers: HeaderMap, body: Body) -> Answer<replies::Launched> {
    let request = parse::<NewRun>(&body?)?.into();
    let key = headers.get("idempotency-key").map(|key| key.as_bytes().escape_ascii().to_string());
    Ok(Json(replies::Launched { run_id: blocking(move || server.launch(request, key.as_deref())).await? }))
}

async fn run(State(server): Shared, run_id: Id) -> Answer<replies::Run> {
    #[derive(Serialize)]
    struct Whole<G> {
        status: RunStatus,
        by_tag: Vec<TagReport>,
        #[serde(flatten)]
        gate: G,
    }
    let Path(run_id) = run_id?;
    let read = move || {
        let comparison = server.workbench.compare(server.workbench.load(&run_id)?, None)?;
        let report = server.workbench.report(&comparison.candidate);
        let whole =
            Whole { status: report.status, by_tag: report.by_tag, gate: present::gate::json(&comparison) };
        let mut reply: replies::Run = shaped(whole)?;
        if report.status == RunStatus::Running {
            (reply.gate, reply.reasons) = (None, Vec::new());
        }
        Ok(reply)
    };
    blocking(read).await.map(Json)
}

async fn cases(
    State(server): Shared,
    run_id: Id,
    query: Result<Query<CasesQuery>, QueryRejection>,
) -> Result<impl IntoResponse, Failure> {
    let (Path(run_id), Query(CasesQuery { flipped, offset })) = (run_id?, query?);
    let read = move || {
        let (workbench, run) = (&server.workbench, server.workbench.load(&run_id)?);
        if flipped {
            return Ok((None, shaped(workbench.flips(&workbench.compare(run, None)?)?)?));
        }
        let next = offset.checked_add(CASES_A_PAGE).filter(|&next| next < run.cases.len());
        Ok((next, shaped::<Vec<replies::Case>>(workbench.page_of_cases(&run, offset, CASES_A_PAGE)?)?))
    };
    let (next, cases) = blocking(read).await?;
    Ok((
        AppendHeaders(next.map(|next| (header::LINK, format!("<?offset={next}>; rel=\"next\"")))),
        Json(cases),
    ))
}

async fn score(State(server): Shared, body: Body) -> Result<impl IntoResponse, Failure> {
    let body = body?;
    let post = move || {
        let traces: Vec<NewTrace> =
            if body.trim_ascii_start().starts_with(b"[") { parse(&body)? } else { vec![parse(&body)?] };
        Ok((traces.len(), server.post_traces(traces.into_iter().map(TryInto::try_into).try_collect()?)?))
    };
    let (accepted, receipt) = blocking(post).await?;
    let conflicts = receipt
        .await
        .map_err(|_| Error::cancelled())?
        .map_err(|error| Failure(StatusCode::SERVICE_UNAVAILABLE, error))?;
    Ok((StatusCode::ACCEPTED, Json(replies::Accepted { accepted, conflicts: shaped(conflicts)? })))
}

async fn label(State(server): Shared, body: Body) -> Answer<replies::Label> {
    let new: NewLabel = parse(&body?)?;
    blocking(move || shaped(server.label(new.app.clone().as_deref(), new.try_into()?)?)).await.map(Json)
}

async fn calibration(
    State(server): Shared,
    judge_id: Id,
    query: Result<Query<CalibrationQuery>, QueryRejection>,
) -> Answer<replies::Calibration> {
    let (Path(judge_id), Query(CalibrationQuery { app, version })) = (judge_id?, query?);
    blocking(move || shaped(server.workbench.calibration(app.as_deref(), &judge_id, version.as_deref())?))
        .await
        .map(Json)
}
