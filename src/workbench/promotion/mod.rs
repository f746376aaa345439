//! Moving `production`: where a version stands, asking for it, deciding, and going back.

mod evidence;
mod models;

use std::{
    fs,
    path::{Path, PathBuf},
};

pub use evidence::Setup;
use itertools::Itertools;
pub use models::ModelStatus;

use super::{Workbench, prompts::move_label};
use crate::{
    Error, Result,
    analysis::{
        cases::ScoredRun,
        promotion::{Blocker, Evidence},
        prompts::{LATEST, PRODUCTION},
    },
    error::OrCannot,
    model::{Name, Promotion, PromotionAction, PromptAction, PromptEvent, PromptVersion, Time},
    store::{Scope, Transaction, disk::WholeFile},
};

#[derive(Debug, Clone, PartialEq)]
pub struct PromptStatus {
    pub version: PromptVersion,
    pub production: Option<PromptVersion>,
    /// The open request for this version.
    pub request: Option<Promotion>,
    pub evidence: Evidence,
    /// With none, a person can promote it.
    pub blockers: Vec<Blocker>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Moved {
    pub from: Option<String>,
    pub to: PromptVersion,
    pub file: Option<PromptFile>,
}

/// What became of the app's prompt file.
#[derive(Debug, Clone, PartialEq)]
pub enum PromptFile {
    Written(PathBuf),
    /// It holds text that is stored nowhere else.
    LeftAlone(PathBuf),
}

impl PromptStatus {
    /// Production, unless that is this very text.
    pub fn replaced(&self) -> Option<&PromptVersion> {
        self.production.as_ref().filter(|live| live.hash != self.version.hash)
    }

    fn record(&self, action: PromotionAction, note: &str, author: &str) -> Promotion {
        Promotion {
            candidate: self.version.version.clone(),
            hash: Some(self.version.hash.clone()),
            replaces: self.production.as_ref().map(|live| live.version.clone()),
            note: note.into(),
            ..record_of(&self.evidence, action, author)
        }
    }
}

fn record_of(evidence: &Evidence, action: PromotionAction, author: &str) -> Promotion {
    Promotion {
        app: evidence.app.clone(),
        action,
        candidate: String::new(),
        hash: None,
        replaces: None,
        criterion: evidence.criterion.map(|name| name.to_string()),
        run_ids: evidence.clean_run_ids(),
        baseline_run_id: evidence.baseline_run_id.clone(),
        note: String::new(),
        author: author.into(),
        at: Time::now(),
    }
}

impl Workbench {
    /// Oldest first.
    pub fn promotions(&self, app: &str) -> Result<Vec<Promotion>> {
        let mut all: Vec<Promotion> = self.store.snapshot()?.records(&Scope::app(app))?;
        all.sort_by(|a, b| (a.at, a.action, &a.hash).cmp(&(b.at, b.action, &b.hash)));
        Ok(all)
    }

    /// An app has one open request at most: a later request or decision ends it.
    pub fn pending_promotion(&self, app: &str) -> Result<Option<Promotion>> {
        let newest =
            self.promotions(app)?.into_iter().rfind(|one| one.action != PromotionAction::ModelChanged);
        Ok(newest.filter(|one| one.action == PromotionAction::Requested))
    }

    /// `which` is by default the version that awaits approval, else `latest`. The criterion is by
    /// default the request's, else production's worst.
    pub fn prompt_status(
        &self,
        app: &str,
        which: Option<&str>,
        criterion: Option<&str>,
    ) -> Result<PromptStatus> {
        let pending = self.pending_promotion(app)?;
        let awaited = pending.as_ref().and_then(|request| request.hash.as_deref());
        let version = self.prompt(app, which.or(awaited).unwrap_or(LATEST))?;
        let request = pending.filter(|request| request.hash.as_ref() == Some(&version.hash));
        let production = self.find_prompt(app, &self.prompt_history(app)?, PRODUCTION)?;
        let setup = |prompt| Setup { app, prompt: Some(prompt), model: None };
        let baseline = production.as_ref().map(|live| self.baseline_of(setup(live))).transpose()?.flatten();
        let criterion = match criterion.or(request.as_ref().and_then(|request| request.criterion.as_deref()))
        {
            Some(name) => Some(name.into()),
            None => baseline
                .as_ref()
                .and_then(|run| self.report(run).criteria.first().map(|worst| worst.criterion)),
        };
        let evidence = self.evidence(setup(&version), baseline.clone(), criterion)?;
        if let Some((name, run)) = criterion.zip(baseline).filter(|_| request.is_none())
            && evidence.runs.iter().all(|trial| trial.accuracy.is_none())
        {
            self.check_criterion(&run, name)?;
        }
        let blockers = match &production {
            None => vec![Blocker::NoProduction],
            Some(live) if live.hash == version.hash => vec![Blocker::AlreadyInProduction],
            Some(live) => {
                let quoted = self.quoted_cases(app, &version.text, Some(live))?.into_iter().take(1);
                quoted.map(Blocker::QuotesACase).chain(evidence.blockers()).collect()
            }
        };
        Ok(PromptStatus { version, production, request, evidence, blockers })
    }

    pub(super) fn check_criterion(&self, run: &ScoredRun, name: Name) -> Result<()> {
        let known = self.report(run).criteria.into_iter().map(|one| one.criterion).collect_vec();
        if known.contains(&name) {
            return Ok(());
        }
        Err(Error::not_found(format!("{} has no criterion `{name}`", run.id()))
            .hint(format!("Its criteria, worst first, begin {}.", known.iter().take(10).join(", "))))
    }

    /// Puts the version before a person. Nothing is recorded while the status has blockers.
    pub fn request_promotion(
        &self,
        app: &str,
        which: &str,
        criterion: &str,
        note: &str,
        author: &str,
    ) -> Result<PromptStatus> {
        let mut status = self.prompt_status(app, Some(which), Some(criterion))?;
        let mut request = status.record(PromotionAction::Requested, note, author);
        let is_repeat = status.request.as_ref().is_some_and(|open| open.criterion == request.criterion);
        if status.blockers.is_empty() && !is_repeat {
            self.store.write(|transaction| append_newest(transaction, &mut request))?;
            status.request = Some(request);
        }
        Ok(status)
    }

    /// For a person who has seen `reviewed`. The rules are applied again, to the workspace as it is now.
    pub fn approve_promotion(&self, reviewed: &PromptStatus, author: &str) -> Result<Moved> {
        let PromptVersion { app, hash, version, .. } = &reviewed.version;
        self.move_production(app, PromptAction::Promoted, author, |transaction| {
            let now = self.prompt_status(app, Some(hash), reviewed.evidence.criterion.as_deref())?;
            let live = |status: &PromptStatus| status.production.as_ref().map(|live| live.hash.clone());
            if !now.blockers.is_empty() || live(&now) != live(reviewed) {
                return Err(Error::new(format!("{version} cannot be promoted as things stand now"))
                    .hint(format!("`flipside prompt status {version}` shows the evidence.")));
            }
            append_newest(transaction, &mut reviewed.record(PromotionAction::Approved, "", author))?;
            Ok(reviewed.version.clone())
        })
    }

    pub fn reject_promotion(&self, app: &str, note: &str, author: &str) -> Result<Promotion> {
        self.store.write(|transaction| {
            let request = self.pending_promotion(app)?;
            let request =
                request.ok_or_else(|| Error::not_found(format!("no promotion of {app} awaits approval")))?;
            let (note, author) = (note.into(), author.into());
            let mut rejection = Promotion { action: PromotionAction::Rejected, note, author, ..request };
            append_newest(transaction, &mut rejection)?;
            Ok(rejection)
        })
    }

    /// Back to the version before, or to any that was once in production. It needs no runs.
    pub fn roll_back_prompt(&self, app: &str, which: Option<&str>, author: &str) -> Result<Moved> {
        self.move_production(app, PromptAction::RolledBack, author, |_| {
            let history = self.prompt_history(app)?;
            let Some(which) = which else {
                let earlier = history.before_production().cloned();
                return earlier
                    .ok_or_else(|| Error::not_found(format!("{app} had no earlier prompt in production")));
            };
            let to = self.prompt(app, which)?;
            if history.production().is_some_and(|live| live.hash == to.hash) {
                return Err(Error::new(format!("{} is in production already", to.version)));
            }
            if !history
                .events
                .iter()
                .any(|event| event.action != PromptAction::Pushed && event.hash == to.hash)
            {
                return Err(Error::new(format!("{} was never in production", to.version))
                    .hint("A new version goes there by `flipside prompt promote`."));
            }
            Ok(to)
        })
    }

    fn move_production(
        &self,
        app: &str,
        action: PromptAction,
        author: &str,
        choose: impl FnOnce(&mut Transaction) -> Result<PromptVersion>,
    ) -> Result<Moved> {
        self.store.write(|transaction| {
            let (history, to) = (self.prompt_history(app)?, choose(transaction)?);
            let at = transaction.next_time::<PromptEvent>(app, "at")?;
            move_label(transaction, action, &to, author, at)?;
            // Last, so that a file that cannot be written leaves the label where it was.
            let file =
                self.prompt_path(app).zip(self.prompt_file(app, &history)?).map(|(path, held)| match history
                    .with_hash(&held.hash)
                {
                    Some(_) => replace_file(&path, &to.text).map(|()| PromptFile::Written(path)),
                    None => Ok(PromptFile::LeftAlone(path)),
                });
            let (from, file) = (history.production().map(|live| live.version.clone()), file.transpose()?);
            Ok(Moved { from, to, file })
        })
    }
}

/// It outranks the app's other requests and decisions, whatever the clocks say.
fn append_newest(transaction: &mut Transaction, promotion: &mut Promotion) -> Result<()> {
    promotion.at = transaction.next_time::<Promotion>(&promotion.app, "at")?;
    transaction.append(std::slice::from_ref(promotion)).map(drop)
}

/// Through a link, so that the link stays one.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    fs::canonicalize(path).and_then(|path| WholeFile::replace(path, text)).or_cannot("write", path)
}
