//! The Model Context Protocol on stdio. It holds an [`Agent`] and no workbench, so it can do and show
//! only what an agent may.

mod launches;
mod page;
mod prompts;
mod reading;
mod recipes;
mod running;
mod sql;

use std::sync::Arc;

use rmcp::{
    Json, ServerHandler, ServiceExt,
    handler::server::router::tool::ToolRouter,
    model::{Implementation, ServerCapabilities, ServerConfig},
    prompt_handler, tool_handler,
};
use serde_json::Value;

use crate::{
    Error, Progress, Result, net,
    workbench::agent::{Agent, shortened},
};

const INSTRUCTIONS: &str = include_str!("instructions.md");
const LONGEST_ERROR: usize = 2000;

#[derive(Clone)]
struct Server {
    agent: Arc<Agent>,
    /// From `--app`, for calls that name none.
    app: Option<String>,
    launches: Arc<launches::Launches>,
}

impl Server {
    fn tools() -> ToolRouter<Self> {
        let mut tools = Self::reading() + Self::prompts() + Self::running() + Self::querying();
        for tool in tools.map.values_mut().map(|route| &mut route.attr) {
            for schema in std::iter::once(&mut tool.input_schema).chain(&mut tool.output_schema) {
                Arc::make_mut(schema).values_mut().for_each(drop_unsigned_formats);
            }
        }
        tools
    }

    /// A failure reaches the model as text, so that it can correct its call. Tools spell this return type
    /// out, since the SDK finds their output schema by its name.
    async fn answer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<Json<T>, String> {
        let server = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&server)).await;
        let answer = done.map_err(|_| "internal error. Please report this.")?;
        answer
            .map(Json)
            .map_err(|error| shortened(&error.to_string().replace("--app:", "`app`:"), LONGEST_ERROR))
    }

    fn named_app<'a>(&'a self, named: &'a Option<String>) -> Option<&'a str> {
        named.as_deref().or(self.app.as_deref())
    }

    fn app(&self, named: &Option<String>) -> Result<String> {
        self.agent.app(self.named_app(named))
    }
}

#[tool_handler(router = Self::tools())]
#[prompt_handler(router = Self::recipes())]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().build())
            .with_server_info(Implementation::new("flipside", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}

/// Formats such as `uint` are Rust's own, and clients warn of each. `minimum` says as much.
fn drop_unsigned_formats(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            members.retain(|key, value| {
                key != "format" || !value.as_str().is_some_and(|name| name.starts_with("uint"))
            });
            members.values_mut().for_each(drop_unsigned_formats);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unsigned_formats),
        _ => {}
    }
}

/// Until the client closes stdin. A run that is under way then stops, and can be resumed.
pub fn serve(agent: Agent, app: Option<&str>, progress: &Progress) -> Result<()> {
    let server = Server { agent: Arc::new(agent), app: app.map(Into::into), launches: Arc::default() };
    let launches = server.launches.clone();
    let served = net::block_on(progress, async {
        let session = server.serve(rmcp::transport::stdio()).await.map_err(|cause| {
            Error::new(format!("no MCP session began: {cause}"))
                .hint("An MCP client starts this command. docs/agents.md has the configuration.")
        })?;
        session
            .waiting()
            .await
            .map(drop)
            .map_err(|cause| Error::new(format!("the MCP session failed: {cause}")))
    });
    launches.stop();
    served
}
