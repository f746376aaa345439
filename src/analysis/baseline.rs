//! Whether a run may serve as a baseline, and why not.

use serde::Serialize;

use super::summary::{Figures, GateBrief};
use crate::model::{Departure, Found, Mode, Name, RunMeta, RunStatus};

/// The largest share of a baseline's cases that may be errors.
const MOST_ERRORS: f64 = 0.05;
/// These would fail the next run too, so they hide nothing from it.
const REASONS_THAT_RECUR: [&str; 1] = ["hard_check"];

/// The setting, else the remote's default, else `main` or `master`.
#[derive(Debug, Clone, Copy)]
pub struct MainBranch<'a> {
    name: Option<&'a str>,
    /// No run of the app names a branch, so all count.
    is_any: bool,
}

impl<'a> MainBranch<'a> {
    pub fn of(setting: Option<&'a str>, of_remote: Option<&'a str>) -> Self {
        Self { name: setting.or(of_remote), is_any: false }
    }

    #[must_use]
    pub fn or_any(self, is_any: bool) -> Self {
        Self { is_any, ..self }
    }

    pub fn name(self) -> &'a str {
        self.name.unwrap_or("main")
    }

    pub fn is(self, branch: &str) -> bool {
        let branch = branch.strip_prefix("refs/heads/").or(branch.strip_prefix("origin/")).unwrap_or(branch);
        self.name.map_or(matches!(branch, "main" | "master"), |main| main == branch)
    }

    /// Whether the run was made on it.
    pub fn holds(self, run: &RunMeta) -> bool {
        let main = MainBranch::of(self.name, run.provenance.default_branch.as_deref());
        run.branch.as_ref().map_or(self.is_any, |branch| main.is(branch))
    }

    /// Whether the run shows how the main branch's committed code and settings do.
    pub fn speaks_for(self, run: &RunMeta) -> bool {
        self.holds(run) && run.provenance.departures.is_empty()
    }
}

/// Why a run cannot be a baseline.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "why", rename_all = "snake_case")]
pub enum Unfit {
    OtherBranch {
        branch: Option<String>,
    },
    NotFull {
        mode: Mode,
    },
    Departs {
        departure: Departure,
    },
    NotFinished,
    Errors {
        errors: usize,
        cases: usize,
    },
    FailedItsGate {
        reasons: Vec<Name>,
    },
    /// It qualifies, and the run that needs a baseline does not descend from it.
    NotAnAncestor,
}

/// `verdict` is the one that was stored with the run.
pub fn qualifies(
    run: &RunMeta,
    figures: &Figures,
    verdict: Option<&GateBrief>,
    main: MainBranch,
) -> Result<(), Unfit> {
    if !main.holds(run) {
        return Err(Unfit::OtherBranch { branch: run.branch.clone() });
    }
    if run.mode != Mode::Full {
        return Err(Unfit::NotFull { mode: run.mode });
    }
    if let Some(&departure) = run.provenance.departures.first() {
        return Err(Unfit::Departs { departure });
    }
    is_sound(run, figures, verdict)
}

/// What a baseline needs of its results, wherever it was made.
pub fn is_sound(run: &RunMeta, figures: &Figures, verdict: Option<&GateBrief>) -> Result<(), Unfit> {
    if run.status != RunStatus::Finished {
        return Err(Unfit::NotFinished);
    }
    if exceeds(figures.errors, figures.cases, MOST_ERRORS) {
        return Err(Unfit::Errors { errors: figures.errors, cases: figures.cases });
    }
    // Its branch has been made the main one since, so it cannot be blamed for having had no baseline.
    let is_excused = run.provenance.found == Some(Found::NoneOffMain)
        && verdict.is_some_and(|verdict| verdict.baseline_run_id.is_none())
        && run.provenance.departures.is_empty()
        && !exceeds(figures.unscored, figures.cases, MOST_ERRORS);
    let reasons = verdict.iter().flat_map(|verdict| &verdict.reasons).copied();
    let reasons: Vec<_> = reasons.filter(|reason| !REASONS_THAT_RECUR.contains(&reason.as_str())).collect();
    if reasons.is_empty() || is_excused { Ok(()) } else { Err(Unfit::FailedItsGate { reasons }) }
}

/// Whether `part` is more than that share of `whole`. A share above zero allows one case, however
/// small the set, unless it is the only one.
pub fn exceeds(part: usize, whole: usize, share: f64) -> bool {
    let is_one_of_several = part == 1 && whole > 1 && share > 0.0;
    !is_one_of_several && part as f64 / whole.max(1) as f64 > share
}

/// How a run came by its baseline, or why it has none.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Choice {
    #[serde(rename = "chosen_by")]
    pub by: Option<ChosenBy>,
    #[serde(rename = "why_none")]
    pub absence: Option<Absence>,
    pub passed_over: Vec<PassedOver>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChosenBy {
    Name,
    Pin,
    Ancestry,
    Time,
    TimeInShallowClone,
    /// No run qualifies yet, so this working copy's last one stands in.
    WorkingCopy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    /// An app's first run on the main branch, or a lone file.
    FirstRun,
    Allowed,
    /// Runs qualify, and the candidate descends from none of them.
    NoAncestor,
    NoneQualifies,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PassedOver {
    pub run_id: String,
    pub commit: Option<String>,
    #[serde(flatten)]
    pub why: Unfit,
}

impl Choice {
    pub fn by(by: ChosenBy) -> Self {
        Self { by: Some(by), ..Self::default() }
    }

    /// There should be one, and is none.
    pub fn lacks_a_baseline(&self) -> bool {
        matches!(self.absence, Some(Absence::NoAncestor | Absence::NoneQualifies))
    }

    /// The newest run of the main branch that was passed over for failing its gate.
    pub fn red_main(&self) -> Option<&PassedOver> {
        self.passed_over.iter().find(|run| matches!(run.why, Unfit::FailedItsGate { .. }))
    }
}
