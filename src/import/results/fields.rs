//! The fields of a result, and the tables of other tools whose column names would mislead.

use crate::import::records::{Field, FieldKey};

macro_rules! result_fields {
    ($($variant:ident $name:literal $($alias:literal)*;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Key { $($variant),+ }

        pub const FIELDS: &[Field] = &[$(Field::optional($name, &[$($alias),*])),+];
    };
}

result_fields! {
    CaseId "case_id";
    Input "input";
    Repeat "repeat" "trial" "epoch" "repeat_index" "repetition" "?attempt";
    Expected "expected";
    Context "context";
    Retrieved "retrieved" "retrieved_context" "retrieved_contexts" "retrieval_context" "contexts";
    Output "output";
    Reasoning "reasoning";
    EndState "end_state";
    Messages "messages" "traj" "trajectory";
    Tags "tags";
    Error "error" "error_message" "exception";
    Hedged "hedged";
    TraceId "trace_id";
    TokensIn "tokens_in";
    TokensOut "tokens_out";
    LatencyMs "latency_ms";
    LatencyS "latency_s" "latency_seconds" "latency_sec" "duration_s";
    CostUsd "cost_usd";
    Cached "cached";
    RunId "run_id" "?run" "?run_name";
    App "app";
    PromptVersion "prompt_version";
    Model "model";
    Commit "commit" "git_commit" "commit_sha" "git_sha";
    Branch "branch" "git_branch";
    DatasetVersion "dataset_version";
    Mode "mode";
    BaselineRunId "baseline_run_id";
    CreatedAt "created_at";
    Scores "scores" "?metrics" "?checks" "?evaluations" "?assertions";
    Criterion "criterion" "instruction_id_list" "criterion_names" "?criteria";
    Verdicts "verdicts" "follow_instruction_list";
    Verdict "verdict" "overall" "overall_verdict" "overall_pass" "follow_all_instructions" "?reward";
    Value "value" "?score";
    Threshold "threshold" "pass_at" "pass_mark";
    Hard "hard" "is_hard" "hard_check";
    Actual "actual";
    Reason "reason";
    Evidence "evidence";
    ScorerVersion "scorer_version" "judge_version";
}

impl FieldKey for Key {
    fn index(self, _: &[Field]) -> usize {
        self as usize
    }
}

impl Key {
    /// Any of these says which case a row is about.
    pub const OF_A_CASE: [Self; 3] = [Self::CaseId, Self::Input, Self::Messages];
    /// These describe one score, and mean nothing in a row that has none of its own.
    pub const OF_A_SCORE: [Self; 6] =
        [Self::Value, Self::Threshold, Self::Hard, Self::Reason, Self::Evidence, Self::ScorerVersion];

    pub fn field(self) -> &'static Field {
        &FIELDS[self as usize]
    }
}

pub struct Layout {
    pub tool: &'static str,
    columns: &'static [&'static str],
    /// As `--map` would give it.
    pub map: &'static [(&'static str, &'static str)],
    /// Every case has every metric, and a blank one failed to compute.
    pub blank_is_error: bool,
}

const LAYOUTS: [Layout; 4] = [
    Layout {
        tool: "tau-bench",
        columns: &["task_id", "reward", "info", "traj"],
        map: &[("input", "info.task.instruction")],
        blank_is_error: false,
    },
    Layout {
        tool: "Azure's RAG chat evaluator",
        columns: &["question", "truth", "answer", "context", "latency"],
        map: &[("retrieved", "context"), ("latency_s", "latency")],
        blank_is_error: false,
    },
    Layout {
        tool: "Ragas",
        columns: &["user_input", "retrieved_contexts", "response"],
        map: &[],
        blank_is_error: true,
    },
    Layout { tool: "Ragas", columns: &["question", "contexts", "answer"], map: &[], blank_is_error: true },
];

impl Layout {
    pub fn of(names: &[String]) -> Option<&'static Self> {
        let names: Vec<_> = names.iter().map(|name| crate::import::value::words(name).join("_")).collect();
        LAYOUTS
            .iter()
            .find(|layout| layout.columns.iter().all(|column| names.iter().any(|name| name == column)))
    }
}
