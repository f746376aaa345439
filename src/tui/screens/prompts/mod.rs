//! An app's prompt versions: edit one, run it, and decide on its promotion.

mod approval;
mod changes;

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::Line,
};

pub use self::approval::Approval;
use self::changes::Change;
use super::Page;
use crate::{
    Result,
    model::{ImprovementStep, Name, Time},
    present::{self, numbers},
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen, Subject,
        widgets::{self, Column, Document, List, Paragraph, Reader, Rows, Shown, paragraph},
    },
    workbench::{Workbench, promotion::PromptStatus},
};

/// How many of an improvement's newest steps stand above the list.
const STEPS_SHOWN: usize = 2;

pub struct Prompts {
    listing: Load<(Option<String>, u64), Listing>,
    app: Option<String>,
    steps: Vec<ImprovementStep>,
    list: List,
    /// Where the cursor goes once that version is listed.
    wanted: Option<Name>,
    criterion: Option<String>,
    assessing: Load<(String, Name, Option<String>, u64), PromptStatus>,
    status: Option<PromptStatus>,
    review: Reader,
    editor: Job<String>,
    changing: Job<Change>,
}

struct Listing {
    app: String,
    rows: Shown,
    awaited: Option<Name>,
    steps: Vec<ImprovementStep>,
}

pub fn open_prompts(_: &mut Subject, cx: &mut Context) {
    let mut list = List::new("version");
    list.when_empty(
        "This app has no prompt here.",
        "`flipside prompt push FILE --production` records the one that is live.",
    );
    cx.open(Prompts {
        listing: Load::default(),
        app: None,
        steps: Vec::new(),
        list,
        wanted: None,
        criterion: None,
        assessing: Load::default(),
        status: None,
        review: Reader::default(),
        editor: Job::default(),
        changing: Job::default(),
    });
}

impl Keys for Prompts {
    const TITLE: &str = "Prompts";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("i", "Edit this version in your editor, as a new one", Self::edit)
            .unless(Self::lacks_version)
            .hint("edit"),
        Action::new("r", "Run this version on the whole golden set, without the cache", Self::run)
            .unless(Self::lacks_version)
            .shadows()
            .hint("run"),
        Action::new("a", "Review this version, to approve it for production", Self::approve)
            .unless(|screen| {
                let is_blocked = screen.current().is_some_and(|status| !status.blockers.is_empty());
                screen
                    .lacks_version()
                    .or(is_blocked.then_some("It cannot be promoted, for the reasons shown."))
            })
            .hint("approve"),
        Action::new("x", "Reject the request for this version", Self::reject)
            .unless(|screen| {
                screen
                    .current()
                    .is_none_or(|status| status.request.is_none())
                    .then_some("It awaits no approval.")
            })
            .hint("reject"),
        Action::new("u", "Roll production back to this version", Self::roll_back).unless(Self::lacks_version),
        Action::new("c", "Choose the criterion that must clear the bar", Self::choose_criterion)
            .unless(Self::lacks_version),
        Action::new("t", "Read this version's whole text", |screen: &mut Self, cx| {
            if let Some(PromptStatus { version, .. }) = screen.current() {
                cx.open(Page::new(&version.version, Document::of(&version.text)));
            }
        })
        .unless(Self::lacks_version)
        .hint("text"),
        Action::new("enter", "Open the gate of this version's newest run", Self::open_gate).unless(
            |screen| {
                screen
                    .current()
                    .is_none_or(|status| status.evidence.runs.is_empty())
                    .then_some("It has no full run yet.")
            },
        ),
    ];
}

impl Prompts {
    /// Never that of a version which the cursor has left.
    fn current(&self) -> Option<&PromptStatus> {
        self.status
            .as_ref()
            .filter(|status| self.list.selected().is_some_and(|name| name == status.version.version))
    }

    fn lacks_version(&self) -> Option<&'static str> {
        self.current().is_none().then_some("Select a version first.")
    }

    fn open_gate(&mut self, cx: &mut Context) {
        let Some(PromptStatus { evidence, .. }) = self.current() else { return };
        if let Some(trial) = evidence.runs.first() {
            cx.session.compare(&trial.run_id, evidence.baseline_run_id.as_deref());
            cx.show_tab(super::Gate::TITLE);
        }
    }

    fn take_listing(&mut self, listing: Listing, cx: &mut Context) {
        if self.app.as_ref() != Some(&listing.app) {
            self.list.clear();
            (self.wanted, self.criterion, self.status) = (listing.awaited, None, None);
        }
        (self.app, self.steps) = (Some(listing.app), listing.steps);
        self.list.set(listing.rows);
        self.list.update(cx);
        self.wanted.take().into_iter().for_each(|version| self.list.select(version));
    }

    /// An improvement is news for a day.
    fn news(&self) -> Vec<Paragraph> {
        let Some(last) = self.steps.last().filter(|last| last.at.plus_days(1) > Time::now()) else {
            return Vec::new();
        };
        let heading = format!("improve `{}`, as of {}", last.criterion, numbers::time(last.at));
        let newest =
            self.steps[self.steps.len().saturating_sub(STEPS_SHOWN)..].iter().map(present::promotion::step);
        let newest = newest.map(|(words, tone)| Paragraph::sentence(&words.replace('\n', " "), tone));
        [Paragraph::styled(&heading, Role::Strong)].into_iter().chain(newest).collect()
    }
}

impl Listing {
    fn of(app: Option<&str>, workbench: &Workbench) -> Result<Self> {
        let app = workbench.app(app)?;
        let request = workbench.pending_promotion(&app)?;
        let history = workbench.prompts_with_file(&app)?;
        let awaited = request.and_then(|request| request.hash);
        let columns = vec![
            Column::new("version").role(Role::Strong),
            Column::new("labels").role(Role::Accent),
            Column::new("created").priority(2),
            Column::new("author").priority(3),
            Column::new("note").priority(1).stretch(16, 200),
        ];
        Ok(Self {
            rows: Rows::new(present::prompts::table(&history, awaited.as_deref()), columns).into(),
            awaited: awaited
                .and_then(|hash| history.with_hash(&hash))
                .map(|version| Name::from(&version.version)),
            steps: workbench.last_improvement(&app)?,
            app,
        })
    }
}

impl Screen for Prompts {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.review]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn update(&mut self, cx: &mut Context) {
        self.take_changes(cx);
        let key = (cx.session.app().map(Into::into), cx.session.revision);
        if let Some(listing) =
            self.listing.poll(cx, key, |(app, _), workbench, _| Listing::of(app.as_deref(), workbench))
        {
            self.take_listing(listing, cx);
        }
        let Some((app, version)) = self.app.clone().zip(self.list.selected()) else { return };
        let key = (app, version, self.criterion.clone(), cx.session.revision);
        let assessed = self.assessing.poll(cx, key, |(app, version, criterion, _), workbench, _| {
            workbench.prompt_status(&app, Some(&version), criterion.as_deref())
        });
        if let Some(status) = assessed {
            let review = approval::review(&status);
            if self.current().is_some() {
                self.review.replace(review)
            } else {
                self.review.set(review)
            }
            self.status = Some(status);
        }
        if let Some(error) = self.assessing.error().filter(|_| self.criterion.is_some()) {
            cx.report(error);
            self.criterion = None;
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if self.listing.draw_error(area, buffer) {
            return;
        }
        let news = self.news();
        let area = if news.is_empty() { area } else { paragraph(area, buffer, &news, 4) };
        let height = match self.list.selected() {
            Some(_) => self.list.wanted_height().min((area.height / 3).max(6)),
            None => area.height,
        };
        let [list, review] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        self.list.draw(list, buffer, self.app.as_deref().map_or_else(Line::default, widgets::title));
        if !self.assessing.draw_error(review, buffer) && self.status.is_some() {
            self.review.draw(review, buffer, [widgets::title("Against production")]);
        }
    }
}
