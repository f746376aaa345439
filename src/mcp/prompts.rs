//! Tools that read and edit prompts, and ask for a promotion.

use itertools::Itertools;
use rmcp::{Json, handler::server::wrapper::Parameters, tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Server,
    page::{MOST_BYTES, Page},
    reading::OfApp,
};
use crate::{
    Error, Result,
    analysis::{
        promotion::Trial,
        prompts::{LATEST, PRODUCTION},
    },
    model::PromptVersion,
    present::{self, promotion::BlockerJson},
    workbench::{agent::shortened, promotion::PromptStatus},
};

const LONGEST_NOTE: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Read {
    app: Option<String>,
    /// A version, `latest`, or `production`, the default.
    version: Option<String>,
    /// Name another version to get a unified diff from it, in place of the text.
    diff_from: Option<String>,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Push {
    app: Option<String>,
    /// The whole new prompt. Give this or `edits`.
    text: Option<String>,
    /// Replacements to make in `base`, in order.
    #[serde(default)]
    edits: Vec<Edit>,
    /// The version that this is an edit of. Left out, it is `production`.
    base: Option<String>,
    /// What changed and why, in a sentence.
    note: String,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// Text that stands exactly once in the prompt.
    old: String,
    new: String,
}

#[derive(Deserialize, JsonSchema)]
struct Standing {
    app: Option<String>,
    /// Left out, it is the one that awaits approval, else `latest`.
    version: Option<String>,
    /// The target. Left out, it is production's worst.
    criterion: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    app: Option<String>,
    version: String,
    /// The criterion that the edit set out to fix.
    criterion: String,
    /// For the person who reviews it.
    note: String,
}

#[derive(Serialize, JsonSchema)]
struct VersionLine {
    version: String,
    parent: Option<String>,
    author: String,
    created_at: String,
    note: String,
}

impl From<&PromptVersion> for VersionLine {
    fn from(one: &PromptVersion) -> Self {
        Self {
            version: one.version.clone(),
            parent: one.parent.clone(),
            author: one.author.clone(),
            created_at: one.created_at.to_string(),
            note: shortened(&one.note, LONGEST_NOTE),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Versions {
    production: Option<String>,
    latest: Option<String>,
    #[serde(flatten)]
    page: Page<VersionLine>,
}

#[derive(Serialize, JsonSchema)]
struct Text {
    version: String,
    text: String,
    /// Null when this is the end of the text.
    next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    version: String,
    production: Option<String>,
    awaits_approval: bool,
    criterion: Option<String>,
    bar: f64,
    streak: usize,
    clean_runs_needed: usize,
    /// With none, a promotion can be requested.
    blockers: Vec<BlockerJson>,
    baseline_run_id: Option<String>,
    /// Its full runs, newest first.
    runs: Vec<TrialLine>,
}

#[derive(Serialize, JsonSchema)]
struct TrialLine {
    run_id: String,
    /// clean, gate_failed, below_bar, unfinished, not_fresh or not_compared.
    finding: &'static str,
    /// Of the target criterion.
    accuracy: Option<f64>,
}

impl From<PromptStatus> for Status {
    fn from(status: PromptStatus) -> Self {
        let (evidence, line) = (status.evidence, |trial: &Trial| TrialLine {
            run_id: trial.run_id.clone(),
            finding: trial.finding.into(),
            accuracy: trial.accuracy.map(|rate| rate.fraction()),
        });
        Self {
            version: status.version.version,
            production: status.production.map(|live| live.version),
            awaits_approval: status.request.is_some(),
            criterion: evidence.criterion.map(|name| name.to_string()),
            bar: evidence.rules.bar,
            streak: evidence.streak,
            clean_runs_needed: evidence.rules.clean_runs,
            blockers: present::promotion::blockers_json(&status.blockers, &evidence),
            runs: evidence.runs.iter().map(line).collect(),
            baseline_run_id: evidence.baseline_run_id,
        }
    }
}

#[tool_router(router = prompts, vis = "pub")]
impl Server {
    /// List an app's prompt versions, newest first, and where its labels point.
    #[tool(annotations(read_only_hint = true))]
    async fn list_prompts(&self, Parameters(of): Parameters<OfApp>) -> Result<Json<Versions>, String> {
        self.answer(move |server| {
            let history = server.agent.prompt_history(&server.app(&of.app)?)?;
            let [production, latest] =
                [PRODUCTION, LATEST].map(|label| history.find(label).map(|one| one.version.clone()));
            Ok(Versions {
                production,
                latest,
                page: of.paging.page(20, history.versions.iter().rev().map(Into::into)),
            })
        })
        .await
    }

    /// Read a prompt version, or its diff from another.
    #[tool(annotations(read_only_hint = true))]
    async fn get_prompt(&self, Parameters(call): Parameters<Read>) -> Result<Json<Text>, String> {
        self.answer(move |server| {
            let app = server.app(&call.app)?;
            let prompt = server.agent.prompt(&app, call.version.as_deref().unwrap_or(PRODUCTION))?;
            let text = match call.diff_from {
                Some(other) => present::prompts::diff(&server.agent.prompt(&app, &other)?, &prompt),
                None => prompt.text,
            };
            let start = text.floor_char_boundary(call.offset);
            let end = text.floor_char_boundary(start + MOST_BYTES);
            Ok(Text {
                version: prompt.version,
                text: text[start..end].into(),
                next_offset: (end < text.len()).then_some(end),
            })
        })
        .await
    }

    /// Store an edit as a new version labelled `latest`. Production is untouched. An edit that quotes a golden case or names a case id is refused.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true, open_world_hint = false))]
    async fn push_prompt(&self, Parameters(call): Parameters<Push>) -> Result<Json<VersionLine>, String> {
        self.answer(move |server| {
            let app = server.app(&call.app)?;
            let base = server.agent.prompt(&app, call.base.as_deref().unwrap_or(PRODUCTION));
            let parent = base.as_ref().ok().map(|base| base.version.clone());
            let text = match (call.text, &call.edits[..]) {
                (Some(text), []) if base.is_ok() || call.base.is_none() => text,
                (Some(_), []) | (None, [_, ..]) => call.edits.iter().try_fold(base?.text, edited)?,
                _ => return Err(Error::new("give either `text` or `edits`")),
            };
            let note = shortened(&call.note, LONGEST_NOTE);
            Ok(VersionLine::from(&server.agent.push_prompt(&app, text, note, parent)?))
        })
        .await
    }

    /// Get a version's streak of clean runs, and what blocks its promotion.
    #[tool(annotations(read_only_hint = true))]
    async fn get_promotion_status(
        &self,
        Parameters(call): Parameters<Standing>,
    ) -> Result<Json<Status>, String> {
        self.answer(move |server| {
            let app = server.app(&call.app)?;
            server
                .agent
                .prompt_status(&app, call.version.as_deref(), call.criterion.as_deref())
                .map(Into::into)
        })
        .await
    }

    /// Ask a person to approve a version for production. It fails while anything blocks the promotion.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true, open_world_hint = false))]
    async fn request_promotion(&self, Parameters(call): Parameters<Request>) -> Result<Json<Status>, String> {
        self.answer(move |server| {
            let (app, note) = (server.app(&call.app)?, shortened(&call.note, LONGEST_NOTE));
            let status = server.agent.request_promotion(&app, &call.version, &call.criterion, &note)?;
            if status.blockers.is_empty() {
                return Ok(status.into());
            }
            let mut blockers =
                status.blockers.iter().map(|one| present::promotion::blocker(one, &status.evidence));
            Err(Error::new(format!("{} cannot be promoted. {}", status.version.version, blockers.join(" "))))
        })
        .await
    }
}

fn edited(text: String, edit: &Edit) -> Result<String> {
    match text.matches(&edit.old).count() {
        1 => Ok(text.replacen(&edit.old, &edit.new, 1)),
        times => {
            Err(Error::new(format!("{:?} stands {times} times in the prompt", shortened(&edit.old, 100)))
                .hint("Each `old` must stand exactly once. Nothing was stored."))
        }
    }
}
