//! Tools that start, follow and cancel a run.

use std::time::Duration;

use rmcp::{Json, handler::server::wrapper::Parameters, tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Server, reading::Verdict};
use crate::{model::Mode, workbench::running::Stop};

/// Many clients give up on a call after a minute.
const LONGEST_WAIT_S: u64 = 50;

#[derive(Deserialize, JsonSchema)]
struct Start {
    app: Option<String>,
    /// The prompt version, `latest` or `production`.
    version: String,
    /// Run the fixed 50-case subset. That is cheaper, and does not count towards a promotion.
    #[serde(default)]
    smoke: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Follow {
    run_id: String,
    /// How many seconds to wait for its end: 30 by default, and at most 50.
    wait_s: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    run_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Begun {
    run_id: String,
    attempts: usize,
    /// Null when unknown.
    estimated_cost_usd: Option<f64>,
    /// Of the spending cap, before this run.
    budget_left_usd: f64,
}

#[derive(Serialize, JsonSchema)]
struct Followed {
    /// running, finished or stopped.
    status: &'static str,
    stopped_because: Option<&'static str>,
    attempts_done: usize,
    attempts: usize,
    errors: usize,
    /// Null when unknown.
    cost_usd: Option<f64>,
    /// Of the spending cap. A run is deducted when it ends.
    budget_left_usd: f64,
    /// Against production, once it has finished.
    result: Option<Verdict>,
}

#[tool_router(router = running, vis = "pub")]
impl Server {
    /// Start a fresh run of a prompt version on the golden set. It costs money, is refused past the spending cap, and returns at once.
    #[tool(annotations(destructive_hint = false))]
    async fn start_run(&self, Parameters(call): Parameters<Start>) -> Result<Json<Begun>, String> {
        self.answer(move |server| {
            let mode = if call.smoke { Mode::Smoke } else { Mode::Full };
            let launch = server.agent.launch(&server.app(&call.app)?, &call.version, mode)?;
            Ok(Begun {
                attempts: launch.estimate.attempts,
                estimated_cost_usd: launch.estimate.cost_usd,
                budget_left_usd: server.agent.budget().left_usd(),
                run_id: server.launches.start(server.agent.clone(), launch),
            })
        })
        .await
    }

    /// Wait for a run that start_run began, and get its progress or its result. Call again while it is running.
    #[tool(annotations(read_only_hint = true))]
    async fn follow_run(&self, Parameters(call): Parameters<Follow>) -> Result<Json<Followed>, String> {
        self.follow(call.run_id, call.wait_s.unwrap_or(30).min(LONGEST_WAIT_S)).await
    }

    /// Stop a run that start_run began. A full run that is stopped ends its version's streak.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    async fn cancel_run(&self, Parameters(call): Parameters<Cancel>) -> Result<Json<Followed>, String> {
        self.launches.find(&call.run_id).iter().for_each(|started| started.progress.cancel());
        self.follow(call.run_id, LONGEST_WAIT_S).await
    }
}

impl Server {
    async fn follow(&self, run_id: String, wait_s: u64) -> Result<Json<Followed>, String> {
        if let Ok(mut started) = self.launches.find(&run_id) {
            tokio::time::timeout(Duration::from_secs(wait_s), started.end.wait_for(Option::is_some))
                .await
                .ok();
        }
        self.answer(move |server| {
            let started = server.launches.find(&run_id)?;
            let end = started.end.borrow().clone().transpose()?.map(|end| end.stopped);
            let compared =
                (end == Some(None)).then(|| server.agent.compare(&run_id, None, None)).transpose()?;
            let live = started.live.status();
            Ok(Followed {
                status: end
                    .map_or("running", |stopped| if stopped.is_some() { "stopped" } else { "finished" }),
                stopped_because: end.flatten().map(|stop| match stop {
                    Stop::Cancelled => "It was cancelled.",
                    Stop::MaxCost => "It reached the spending cap, which a person can raise with --max-cost.",
                    Stop::CostUnknown => {
                        "The app reports no cost. A person can allow such runs with --unpriced N."
                    }
                    other => other.reason(),
                }),
                attempts_done: live.done,
                attempts: live.total,
                errors: live.errors,
                cost_usd: live.spent_usd,
                budget_left_usd: server.agent.budget().left_usd(),
                result: compared.as_ref().map(Verdict::from),
            })
        })
        .await
    }
}
