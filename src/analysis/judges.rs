//! How far a judge can be trusted: its verdicts against people's labels on the same targets.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{
    Thresholds,
    labels::{Consensus, Labels, TargetLabels},
};
use crate::{
    model::{JudgeVerdict, JudgeVersion, Name, NameSet, Outcome, Time, Verdict},
    stats::{Confusion, PairedTest, Rate},
};

/// A shift is more than noise below this two-sided p.
const SHIFT_P: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JudgeStatus {
    Uncalibrated,
    Trusted,
    Untrusted,
}

impl JudgeStatus {
    pub fn of(confusion: Confusion, thresholds: &Thresholds) -> Self {
        let recall = confusion.fail_recall();
        if confusion.total() < thresholds.judge_labels.max(1) || recall.total < thresholds.judge_failures {
            Self::Uncalibrated
        } else if recall.fraction() >= thresholds.judge_recall
            && confusion.kappa().is_some_and(|kappa| kappa >= thresholds.judge_kappa)
        {
            Self::Trusted
        } else {
            Self::Untrusted
        }
    }
}

/// A judge that a run leans on, and that is not trusted.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct JudgeDoubt {
    #[serde(flatten)]
    pub judge: JudgeVersion,
    pub status: JudgeStatus,
    pub criteria: Vec<Name>,
}

/// A target that both the judge and people decided.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Judged {
    pub target_id: String,
    pub app: Name,
    pub label: Verdict,
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Judged {
    pub fn is_missed_failure(&self) -> bool {
        (self.label, self.verdict) == (Verdict::Fail, Verdict::Pass)
    }
}

/// The two labellers who share the most targets. A third who only settles disputes would make
/// people look worse than they are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ceiling {
    pub labellers: [Name; 2],
    pub confusion: Confusion,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Calibration {
    pub judge: JudgeVersion,
    pub rubric_version: Option<Name>,
    /// Those whose answers it has judged.
    pub apps: NameSet,
    pub confusion: Confusion,
    pub status: JudgeStatus,
    /// What its status was decided by.
    pub thresholds: Thresholds,
    pub ceiling: Option<Ceiling>,
    /// By target id.
    pub judged: Vec<Judged>,
    /// Targets whose labellers tie. They are left out, as are the next two kinds.
    pub disputes: Vec<String>,
    pub judge_errors: usize,
    pub unlabelled: usize,
    /// When it first gave a verdict, which orders versions.
    pub since: Option<Time>,
}

impl Calibration {
    /// `verdicts` are this version's, oldest first. `rubric` is its rubric where they name none.
    pub fn of(
        judge: JudgeVersion,
        rubric: Option<Name>,
        verdicts: &[&JudgeVerdict],
        labels: &Labels,
        thresholds: &Thresholds,
    ) -> Self {
        let mut calibration = Self {
            judge,
            rubric_version: verdicts.iter().rev().find_map(|verdict| verdict.rubric_version).or(rubric),
            apps: verdicts.iter().map(|verdict| verdict.app).filter(|app| !app.is_empty()).collect(),
            confusion: Confusion::default(),
            status: JudgeStatus::Uncalibrated,
            thresholds: thresholds.clone(),
            ceiling: None,
            judged: Vec::new(),
            disputes: Vec::new(),
            judge_errors: 0,
            unlabelled: 0,
            since: verdicts.first().map(|verdict| verdict.at),
        };
        let mut pairs = BTreeMap::<[Name; 2], usize>::new();
        for of_target in by_target(verdicts) {
            let newest = of_target[0];
            let app = of_target.iter().map(|verdict| verdict.app).max().unwrap_or_default();
            let labels = labels.of(&newest.target_id, &app).for_rubric(newest.rubric_version.or(rubric));
            let labellers = labels.standing().into_iter().map(|label| label.labeller).sorted();
            labellers.array_combinations().for_each(|pair| *pairs.entry(pair).or_default() += 1);
            calibration.add(app, &of_target, &labels);
        }
        let busiest = pairs.into_iter().rev().max_by_key(|&(_, shared)| shared);
        calibration.ceiling =
            busiest.map(|(pair, _)| ceiling(pair, labels, &calibration.apps, calibration.rubric_version));
        calibration.status = JudgeStatus::of(calibration.confusion, thresholds);
        calibration
    }

    /// `verdicts` are the newest first. A judge of several criteria passes a target that passes them all.
    fn add(&mut self, app: Name, verdicts: &[&JudgeVerdict], labels: &TargetLabels) {
        // A verdict with no criterion is on the whole target, and replaces all before it.
        let is_whole = |verdict: &&&JudgeVerdict| verdict.criterion.is_none();
        let of_criteria =
            verdicts.iter().take_while(|verdict| !is_whole(verdict)).unique_by(|verdict| verdict.criterion);
        let standing = verdicts.first().filter(is_whole).into_iter().chain(of_criteria).collect_vec();
        let outcome = Outcome::of_all(standing.iter().map(|verdict| verdict.verdict));
        let target_id = verdicts[0].target_id.clone();
        match labels.consensus() {
            Consensus::Unlabelled => self.unlabelled += 1,
            Consensus::Dispute => self.disputes.push(target_id),
            Consensus::Majority(_) if !outcome.is_decided() => self.judge_errors += 1,
            Consensus::Majority(label) => {
                let verdict = Verdict::of(outcome.passed());
                let reason =
                    standing.iter().filter(|own| own.verdict == verdict).find_map(|own| own.reason.clone());
                self.confusion.add(label == Verdict::Pass, outcome.passed());
                self.judged.push(Judged { target_id, app, label, verdict, reason });
            }
        }
    }

    pub fn missed_failures(&self) -> impl Iterator<Item = &Judged> {
        self.judged.iter().filter(|judged| judged.is_missed_failure())
    }
}

/// What a confusion table comes to. A figure with nothing to count is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    judge: JudgeVersion,
    cases: usize,
    agreement: Option<f64>,
    fail_recall: Option<f64>,
    fail_recall_interval: Option<[f64; 2]>,
    kappa: Option<f64>,
    #[serde(flatten)]
    confusion: Confusion,
}

impl Figures {
    pub fn of(judge: JudgeVersion, confusion: Confusion) -> Self {
        let [agreement, recall] = [confusion.agreement(), confusion.fail_recall()]
            .map(|rate| Some(rate).filter(|rate| rate.total > 0));
        Self {
            judge,
            cases: confusion.total(),
            agreement: agreement.map(Rate::fraction),
            fail_recall: recall.map(Rate::fraction),
            fail_recall_interval: recall.map(Rate::interval),
            kappa: confusion.kappa(),
            confusion,
        }
    }
}

/// The JSON of the command line, the HTTP API and the SQL views.
impl Serialize for Calibration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            figures: Figures,
            rubric_version: Option<Name>,
            since: Option<Time>,
            status: JudgeStatus,
            human_kappa: Option<f64>,
            human_cases: usize,
            judge_errors: usize,
            missed_failures: Vec<&'a str>,
            disputes: &'a [String],
        }
        let people = self.ceiling.map(|ceiling| ceiling.confusion).unwrap_or_default();
        Json {
            figures: Figures::of(self.judge, self.confusion),
            rubric_version: self.rubric_version,
            since: self.since,
            status: self.status,
            human_kappa: people.kappa(),
            human_cases: people.total(),
            judge_errors: self.judge_errors,
            missed_failures: self.missed_failures().map(|judged| &*judged.target_id).collect(),
            disputes: &self.disputes,
        }
        .serialize(serializer)
    }
}

/// Each target's verdicts, newest first. Two apps' traces with one id are two targets.
fn by_target<'a>(verdicts: &[&'a JudgeVerdict]) -> Vec<Vec<&'a JudgeVerdict>> {
    let mut sorted = verdicts.iter().rev().copied().collect_vec();
    sorted.sort_by(|a, b| a.target_id.cmp(&b.target_id));
    let mut targets = Vec::new();
    for same_id in sorted.chunk_by(|a, b| a.target_id == b.target_id) {
        let apps = same_id.iter().map(|verdict| verdict.app).filter(|app| !app.is_empty());
        if apps.clone().all_equal() {
            targets.push(same_id.to_vec());
        } else {
            let of_app =
                |app| same_id.iter().copied().filter(|own| own.app.is_empty() || own.app == app).collect();
            targets.extend(apps.unique().map(of_app));
        }
    }
    targets
}

fn ceiling(labellers: [Name; 2], labels: &Labels, apps: &NameSet, rubric: Option<Name>) -> Ceiling {
    let mut confusion = Confusion::default();
    let of_first = labels.all().filter(|label| label.labeller == labellers[0]);
    let in_scope = of_first.filter(|label| label.app.is_empty() || apps.contains(&label.app));
    for target_id in in_scope.map(|label| &label.target_id).collect::<HashSet<_>>() {
        let standing = labels.of(target_id, "").for_rubric(rubric).standing();
        let verdict = |name| standing.iter().find(|label| label.labeller == name)?.label;
        if let [Some(first), Some(second)] = labellers.map(verdict) {
            confusion.add(first == Verdict::Pass, second == Verdict::Pass);
        }
    }
    Ceiling { labellers, confusion }
}

/// Verdicts that moved between two scorings of the same targets.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Shift {
    pub paired: usize,
    pub lost: Vec<String>,
    pub gained: Vec<String>,
    /// Two-sided and exact.
    pub p: f64,
}

impl Shift {
    /// Each item is a target, and whether it held before and after.
    pub fn of<'a>(items: impl IntoIterator<Item = (&'a str, bool, bool)>) -> Self {
        let (mut shift, mut drop, mut rise) = (Self::default(), PairedTest::default(), PairedTest::default());
        for (target_id, before, after) in items {
            let [was, is] = [before, after].map(|held| Rate::from_iter([held]));
            drop.add(was, is);
            rise.add(is, was);
            if before != after {
                if before { &mut shift.lost } else { &mut shift.gained }.push(target_id.into());
            }
        }
        Self { paired: drop.paired, p: (2.0 * drop.p().min(rise.p())).min(1.0), ..shift }
    }

    pub fn is_beyond_noise(&self) -> bool {
        self.p < SHIFT_P
    }

    pub fn is_a_loss(&self) -> bool {
        self.is_beyond_noise() && self.lost.len() > self.gained.len()
    }
}

/// Two versions on the labelled targets that both have scored.
#[derive(Debug, Clone, PartialEq)]
pub struct VersionComparison {
    pub versions: [(JudgeVersion, Confusion); 2],
    /// In agreeing with the label.
    pub shift: Shift,
}

impl VersionComparison {
    pub fn of(before: &Calibration, after: &Calibration) -> Self {
        let earlier: HashMap<&str, &Judged> =
            before.judged.iter().map(|own| (&*own.target_id, own)).collect();
        let both = after.judged.iter().filter_map(|is| Some((*earlier.get(&*is.target_id)?, is)));
        let both = both.filter(|(was, is)| was.label == is.label).collect_vec();
        let mut versions = [before, after].map(|calibration| (calibration.judge, Confusion::default()));
        for &(was, is) in &both {
            for ((_, confusion), own) in versions.iter_mut().zip([was, is]) {
                confusion.add(own.label == Verdict::Pass, own.verdict == Verdict::Pass);
            }
        }
        let agreed =
            both.iter().map(|(was, is)| (&*is.target_id, was.verdict == was.label, is.verdict == is.label));
        Self { versions, shift: Shift::of(agreed) }
    }
}
