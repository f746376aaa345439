//! Tools that read apps and runs.

use itertools::Itertools;
use rmcp::{Json, handler::server::wrapper::Parameters, tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Server,
    page::{Page, Paging},
};
use crate::{
    analysis::{
        pairing::Pair,
        promotion::{CriterionChange, criterion_changes},
        report::CriterionReport,
    },
    present,
    workbench::{
        agent::{AppBrief, Failure, Veiled},
        compare::Comparison,
        runs::RunListing,
    },
};

const MOST_CHANGES: usize = 25;
const MOST_SENTENCES: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct OfApp {
    /// May be left out when there is only one.
    pub app: Option<String>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
struct OfRun {
    /// A run's id, the start of one, or `latest`.
    run: String,
    /// Needed with `latest` when there are several apps.
    app: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
struct OfCriterion {
    #[serde(flatten)]
    of: OfRun,
    criterion: String,
    /// Each text is cut to this length: 1,500 by default, and at most 10,000.
    max_chars: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct OfTwoRuns {
    #[serde(flatten)]
    of: OfRun,
    /// Left out, it is the run's default baseline.
    baseline: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct RunLine {
    run_id: String,
    app: String,
    created_at: String,
    status: &'static str,
    mode: &'static str,
    prompt_version: Option<String>,
    model: Option<String>,
    cases: usize,
    pass_rate: f64,
    /// Against its default baseline.
    gate: Option<&'static str>,
}

impl From<RunListing> for RunLine {
    fn from(run: RunListing) -> Self {
        Self {
            gate: run.decision().map(Into::into),
            run_id: run.meta.run_id,
            app: run.meta.app,
            created_at: run.meta.created_at.to_string(),
            status: run.meta.status.into(),
            mode: run.meta.mode.into(),
            prompt_version: run.meta.prompt_version,
            model: run.meta.model,
            cases: run.figures.cases,
            pass_rate: run.figures.pass_rate,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Stability {
    run_id: String,
    app: String,
    status: &'static str,
    cases: usize,
    passed: usize,
    errors: usize,
    unscored: usize,
    flaky: usize,
    pass_rate: f64,
    /// Wilson, at 95%.
    interval: [f64; 2],
    /// Null when unknown.
    cost_usd: Option<f64>,
    /// Worst first.
    criteria: Page<CriterionLine>,
}

#[derive(Serialize, JsonSchema)]
struct CriterionLine {
    criterion: String,
    /// healthy, warning or critical.
    status: &'static str,
    passed: usize,
    total: usize,
    accuracy: f64,
    hard: bool,
    recommendation: Option<String>,
}

impl From<&CriterionReport> for CriterionLine {
    fn from(one: &CriterionReport) -> Self {
        Self {
            criterion: one.criterion.to_string(),
            status: one.status.into(),
            passed: one.rate.passed,
            total: one.rate.total,
            accuracy: one.accuracy,
            hard: one.hard,
            recommendation: present::report::recommendation(one),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct FailureList {
    run_id: String,
    /// Further failed cases, which are held out or not in the golden set.
    withheld: usize,
    #[serde(flatten)]
    page: Page<Failure>,
}

#[derive(Serialize, JsonSchema)]
pub struct Verdict {
    run_id: String,
    baseline_run_id: Option<String>,
    /// pass or fail.
    gate: &'static str,
    /// The kinds of reason for which it fails.
    reasons: Vec<&'static str>,
    explanation: Vec<String>,
    pass_rate: f64,
    broken: Option<usize>,
    fixed: Option<usize>,
    net_points: Option<f64>,
    z: Option<f64>,
    /// Up to 25 on which cases flipped, regressions first.
    criteria: Vec<ChangeLine>,
}

#[derive(Serialize, JsonSchema)]
struct ChangeLine {
    criterion: String,
    /// Accuracies.
    before: Option<f64>,
    after: Option<f64>,
    broken: usize,
    fixed: usize,
    regressed: bool,
}

impl From<&Veiled<Comparison>> for Verdict {
    fn from(Veiled { value: comparison, veil }: &Veiled<Comparison>) -> Self {
        let (gate, vs) = (&comparison.gate, comparison.gate.vs_baseline.as_ref());
        let changes =
            comparison.baseline.iter().flat_map(|run| criterion_changes(run, &comparison.candidate, gate));
        let line = |change: CriterionChange| ChangeLine {
            criterion: veil.name(change.criterion).to_string(),
            before: change.before.map(|rate| rate.fraction()),
            after: change.after.map(|rate| rate.fraction()),
            broken: change.broken,
            fixed: change.fixed,
            regressed: change.regressed,
        };
        Self {
            run_id: gate.run_id.clone(),
            baseline_run_id: vs.map(|vs| vs.run_id.clone()),
            gate: gate.gate.into(),
            reasons: gate.reasons.iter().map(Into::into).dedup().collect(),
            explanation: present::gate::sentences(comparison)
                .into_iter()
                .map(|(words, _)| veil.sentence(words))
                .dedup()
                .take(MOST_SENTENCES)
                .collect(),
            pass_rate: gate.totals.pass_rate,
            broken: vs.map(|vs| vs.broken),
            fixed: vs.map(|vs| vs.fixed),
            net_points: vs.map(|vs| vs.net_points),
            z: vs.map(|vs| vs.z),
            criteria: changes
                .filter(|change| change.broken + change.fixed > 0)
                .take(MOST_CHANGES)
                .map(line)
                .collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Compared {
    #[serde(flatten)]
    verdict: Verdict,
    flips: Page<FlipLine>,
}

#[derive(Serialize, JsonSchema)]
struct FlipLine {
    case_id: String,
    /// broken or fixed.
    flip: &'static str,
    failing_criteria: Vec<String>,
}

#[tool_router(router = reading, vis = "pub")]
impl Server {
    /// List the apps, each with its runs, golden set and prompt labels.
    #[tool(annotations(read_only_hint = true))]
    async fn list_apps(
        &self,
        Parameters(paging): Parameters<Paging>,
    ) -> Result<Json<Page<AppBrief>>, String> {
        self.answer(move |server| {
            let (apps, range) = (server.agent.apps()?, paging.range(50));
            let briefs: Vec<_> = apps
                .iter()
                .take(range.end)
                .skip(range.start)
                .map(|app| server.agent.brief(app))
                .try_collect()?;
            Ok(Page::of(briefs, range.start, apps.len()))
        })
        .await
    }

    /// List runs, newest first: of one app, or of all.
    #[tool(annotations(read_only_hint = true))]
    async fn list_runs(&self, Parameters(of): Parameters<OfApp>) -> Result<Json<Page<RunLine>>, String> {
        self.answer(move |server| {
            let range = of.paging.range(20);
            let list = server.agent.runs(server.named_app(&of.app), range.end)?;
            Ok(Page::of(list.runs.into_iter().skip(range.start).map(RunLine::from), range.start, list.total))
        })
        .await
    }

    /// Get a run's stability report: its pass rate, and each criterion's accuracy, worst first.
    #[tool(annotations(read_only_hint = true))]
    async fn get_report(&self, Parameters(of): Parameters<OfRun>) -> Result<Json<Stability>, String> {
        self.answer(move |server| {
            let report = server.agent.report(&of.run, server.named_app(&of.app))?;
            let totals = report.totals;
            Ok(Stability {
                run_id: report.run_id,
                app: report.app,
                status: report.status.into(),
                cases: totals.cases,
                passed: totals.passed,
                errors: totals.errors,
                unscored: totals.unscored,
                flaky: totals.flaky,
                pass_rate: totals.pass_rate,
                interval: totals.interval,
                cost_usd: totals.cost_usd,
                criteria: of.paging.page(20, report.criteria.iter().map(CriterionLine::from)),
            })
        })
        .await
    }

    /// Get the cases that fail one criterion: input, expected, actual, the model's reasoning and the diff.
    #[tool(annotations(read_only_hint = true))]
    async fn get_failures(
        &self,
        Parameters(call): Parameters<OfCriterion>,
    ) -> Result<Json<FailureList>, String> {
        self.answer(move |server| {
            let OfCriterion { of, criterion, max_chars } = call;
            let (range, most_chars) = (of.paging.range(10), max_chars.unwrap_or(1500).clamp(100, 10_000));
            let found = server.agent.failures(
                &of.run,
                server.named_app(&of.app),
                criterion.into(),
                range,
                most_chars,
            )?;
            let page = Page::of(found.page, of.paging.offset, found.shown);
            Ok(FailureList { run_id: found.run_id, withheld: found.withheld, page })
        })
        .await
    }

    /// Compare a run with a baseline: the gate's verdict, the change in each criterion, and the cases that flipped.
    #[tool(annotations(read_only_hint = true))]
    async fn compare_runs(&self, Parameters(call): Parameters<OfTwoRuns>) -> Result<Json<Compared>, String> {
        self.answer(move |server| {
            let OfTwoRuns { of, baseline } = call;
            let compared = server.agent.compare(&of.run, baseline.as_deref(), server.named_app(&of.app))?;
            let Veiled { value: comparison, veil } = &compared;
            let line = |pair: &Pair| FlipLine {
                case_id: pair.case_id.to_string(),
                flip: pair.change.into(),
                failing_criteria: (comparison
                    .sides(pair)
                    .1
                    .into_iter()
                    .flat_map(|case| case.failing_criteria()))
                .map(|name| veil.name(name).to_string())
                .collect(),
            };
            let flipped = comparison.pairs().iter().filter(|pair| pair.change.is_flip());
            let flips = of.paging.page(20, flipped.map(line).sorted_by_key(|line| line.flip));
            Ok(Compared { verdict: Verdict::from(&compared), flips })
        })
        .await
    }
}
