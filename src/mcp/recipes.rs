//! The two MCP prompts: instructions that a person hands to their agent.

use rmcp::{
    handler::server::wrapper::Parameters,
    model::{PromptMessage, Role},
    prompt, prompt_router,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;

#[derive(Deserialize, JsonSchema)]
struct Check {
    /// May be left out when there is only one.
    app: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Iterate {
    /// May be left out when there is only one.
    app: Option<String>,
    /// Left out, it is the worst.
    criterion: Option<String>,
}

#[prompt_router(router = "recipes", vis = "pub")]
impl Server {
    /// Report how stable an app's criteria are, and offer to work on the worst.
    #[prompt]
    async fn stability_check(&self, Parameters(call): Parameters<Check>) -> Vec<PromptMessage> {
        self.recipe(include_str!("stability_check.md"), &call.app)
    }

    /// Improve a prompt on one criterion, until it can be put before a person for promotion.
    #[prompt]
    async fn improve_criterion(&self, Parameters(call): Parameters<Iterate>) -> Vec<PromptMessage> {
        let criterion =
            call.criterion.map_or("its worst criterion".into(), |name| format!("the criterion `{name}`"));
        self.recipe(&include_str!("improve_criterion.md").replace("CRITERION", &criterion), &call.app)
    }
}

impl Server {
    fn recipe(&self, text: &str, app: &Option<String>) -> Vec<PromptMessage> {
        let app =
            self.named_app(app).map_or("my app (ask me which, if list_apps has several)".into(), |name| {
                format!("the app `{name}`")
            });
        vec![PromptMessage::new_text(Role::User, text.replacen("APP", &app, 1))]
    }
}
