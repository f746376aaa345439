//! Runs, attempts, scores and tables, as types. Nothing here does I/O.

mod attempt;
mod check;
mod decision;
mod digest;
mod formula;
mod golden;
mod online;
mod promotion;
mod prompt;
mod provenance;
mod review;
mod run;
pub mod secrets;
mod stand_in;
mod table;
mod text;
mod thresholds;
mod time;
mod trace;
mod trial;

pub use attempt::{Attempt, Outcome, Score, Usage, Verdict};
pub use check::{Check, CheckKind};
pub use decision::{Acceptance, CaseValues, Decisions, Note, Quarantine};
pub use digest::digest;
pub use formula::needs_apostrophe;
pub use golden::{CaseSource, GoldenCase, GoldenSet, GoldenVersion, Split};
pub use online::{AbOutcome, Arm, Incident, MaskingKey, OnlineScore, Release, SampleReason, ScoredTrace};
pub use promotion::{ImprovementStep, Promotion, PromotionAction, StepKind};
pub use prompt::{PromptAction, PromptEvent, PromptVersion};
pub use provenance::{
    Against, Ancestry, CaseEdits, Departure, Found, Provenance, Rescored, is_same_commit, short_commit,
};
pub use review::{
    Cause, JudgeVerdict, JudgeVersion, Label, Override, Pick, Purpose, case_target, run_and_case,
};
pub use run::{Mode, Run, RunMeta, RunStatus, case_order};
pub use stand_in::{hash_of_id, is_stand_in, stand_in};
pub use table::{Cell, Table, Tone};
pub use text::{AttemptText, Message, Payload, ScoreText, TextSource, ToolCall, json_line};
pub use thresholds::Thresholds;
pub use time::Time;
pub use trace::{Conflict, Trace};
pub use trial::Trial;

/// A short string that many rows share: a case id, a criterion or a tag. Interned, so it copies,
/// hashes and compares for equality as a pointer does.
pub type Name = ustr::Ustr;
pub type NameMap<V> = ustr::UstrMap<V>;
pub type NameSet = ustr::UstrSet;

/// For serde, which then leaves the field out.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
