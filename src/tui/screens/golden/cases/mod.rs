//! Some of a golden set's cases, to read, search and change.

mod views;

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{
    editing::{Editing, Outcome},
    list_over_reader,
};
use crate::{
    analysis::golden::{groups::Group, health::Survey, standing::Standing},
    model::{GoldenCase, Name, Payload, Split, Time},
    present::text::{plural, some_of},
    tui::{
        Action, Context, Keys, Load, Pane, Same, Screen, Subject,
        popups::{Ask, Confirm},
        screens::Case,
        widgets::{self, Document, List, Reader, Shown},
    },
    workbench::golden::change::Retag,
};

#[derive(Default)]
pub struct GoldenCases {
    app: String,
    /// `None` follows the latest, which alone can be changed.
    version: Option<String>,
    groups: Vec<Group>,
    load: Load<u64, (Survey, Shown)>,
    survey: Option<Arc<Survey>>,
    list: List,
    detail_load: Load<(Same<Survey>, Name), Document>,
    detail: Reader,
    editing: Editing,
}

impl Keys for GoldenCases {
    const TITLE: &str = "Golden cases";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the case's newest result", Self::open)
            .unless(Self::lacks_case)
            .hint("result"),
        Action::new("i", "Edit the case in your editor", |screen: &mut Self, cx| {
            screen
                .selected()
                .map(|(case, _)| case.clone())
                .iter()
                .for_each(|case| screen.editing.edit(case, cx))
        })
        .unless(Self::cannot_change_case)
        .hint("edit"),
        Action::new("+", "Write a new case in your editor", Self::add)
            .unless(Self::cannot_change)
            .hint("add"),
        Action::new(
            "t",
            "Add or remove tags of the marked cases, or of the selected one",
            Self::ask_for_tags,
        )
        .unless(Self::cannot_change_case)
        .hint("tag"),
        Action::new("H", "Hold them out, or move held-out ones to the tune split", Self::move_to_other_split)
            .unless(Self::cannot_change_case),
        Action::new("-", "Retire them", Self::ask_to_retire).unless(Self::cannot_change_case).hint("retire"),
        Action::new("u", "Undo the last change that you made here", |screen: &mut Self, cx| {
            screen.editing.undo(&screen.app, cx)
        })
        .unless(|screen| {
            screen.cannot_change().or((!screen.editing.can_undo()).then_some("Nothing was changed here."))
        }),
    ];
}

impl GoldenCases {
    /// The cases that are in every one of `groups`.
    pub fn new(app: &str, version: Option<String>, groups: Vec<Group>) -> Self {
        let mut list = List::new("case");
        list.when_empty("The set has no such case.", if version.is_none() { "+ writes one." } else { "" });
        Self { app: app.into(), version, groups, list, ..Self::default() }
    }

    fn selected(&self) -> Option<(&GoldenCase, &Standing)> {
        self.survey.as_ref()?.case(&self.list.selected()?)
    }

    fn lacks_case(&self) -> Option<&'static str> {
        self.selected().is_none().then_some("Select a case first.")
    }

    fn cannot_change(&self) -> Option<&'static str> {
        let is_old = self.version.is_some().then_some("An earlier version cannot be changed.");
        is_old.or(self.editing.running().map(|_| "The last change is still being saved."))
    }

    fn cannot_change_case(&self) -> Option<&'static str> {
        self.cannot_change().or(self.lacks_case())
    }

    fn open(&mut self, cx: &mut Context) {
        let Some((survey, (case, standing))) = self.survey.as_ref().zip(self.selected()) else { return };
        let named = self
            .groups
            .iter()
            .find_map(|group| if let Group::FailingIn(run) = group { Some(*run) } else { None });
        match named.or(standing.marks.iter().rposition(Option::is_some)).and_then(|run| survey.runs.get(run))
        {
            Some(run) => cx.open(Case::of_run(run.id(), case.case_id)),
            None => cx.warn("No recent full run has this case as it is now."),
        }
    }

    /// It starts out in the groups that are listed.
    fn add(&mut self, cx: &mut Context) {
        let mut template = GoldenCase { input: Some(Payload::Text(String::new())), ..GoldenCase::default() };
        for &group in &self.groups {
            match group {
                Group::Tag(tag) => template.tags.push(tag),
                Group::Split(split) => template.split = split,
                Group::Source(source) => template.source = source,
                _ => {}
            }
        }
        self.editing.add(&template, cx);
    }

    fn retag(&mut self, ids: Vec<Name>, retag: Retag, cx: &Context) {
        let app = self.app.clone();
        self.editing.change(cx, move |workbench| workbench.retag_golden_cases(&app, &ids, &retag));
    }

    fn ask_for_tags(&mut self, cx: &mut Context) {
        let ids = self.subject().cases();
        let question = format!("Tags for {}: add, -remove", plural(ids.len(), "case"));
        cx.open(Ask::new(&question, "", |typed, cx| {
            let mut retag = Retag::default();
            for word in typed.split(',').map(str::trim).filter(|word| !matches!(*word, "" | "-")) {
                match word.strip_prefix('-') {
                    Some(tag) => retag.remove.push(tag.trim().into()),
                    None => retag.add.push(word.into()),
                }
            }
            cx.with_screen(move |screen: &mut Self, cx| screen.retag(ids, retag, cx));
        }));
    }

    fn move_to_other_split(&mut self, cx: &mut Context) {
        let ids = self.subject().cases();
        let mut cases = ids.iter().filter_map(|id| self.survey.as_ref()?.set.case(id));
        let split = if cases.all(|case| case.split == Split::Heldout) { Split::Tune } else { Split::Heldout };
        self.retag(ids, Retag { split: Some(split), ..Retag::default() }, cx);
    }

    fn ask_to_retire(&mut self, cx: &mut Context) {
        let (app, ids) = (self.app.clone(), self.subject().cases());
        let question =
            format!("Leave {} out of the next version? Earlier versions stay as they are.", some_of(&ids, 3));
        cx.open(Confirm::new(question, "retire", |cx| {
            cx.with_screen(move |screen: &mut Self, cx| {
                screen
                    .editing
                    .change(cx, move |workbench| workbench.retire_golden_cases(&app, &ids, "Retired"))
            })
        }));
    }
}

impl Screen for GoldenCases {
    fn crumb(&self) -> String {
        let groups = self.groups.iter().filter(|&&group| group != Group::All).map(|group| group.name());
        let names = self.version.iter().cloned().chain(groups).dedup().join(", ");
        if names.is_empty() { "All cases".into() } else { format!("Cases: {names}") }
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.detail]
    }

    fn subject(&self) -> Subject {
        Subject { case: self.list.selected(), marked: self.list.marks().clone(), ..self.list.subject() }
    }

    fn running(&self) -> Option<Line<'static>> {
        self.editing.running()
    }

    fn update(&mut self, cx: &mut Context) {
        match self.editing.update(&self.app, cx) {
            Some(Outcome::Saved(added)) => {
                self.list.clear_marks();
                added.into_iter().for_each(|id| self.list.select(id));
            }
            Some(Outcome::Refused(reason)) => {
                let again =
                    |cx: &mut Context| cx.with_screen(|screen: &mut Self, cx| screen.editing.reopen(cx));
                cx.open(Confirm::new(format!("Not saved: {reason}"), "edit again", again));
            }
            None => {}
        }
        let (app, version, groups) = (self.app.clone(), self.version.clone(), self.groups.clone());
        if let Some((survey, rows)) = self.load.poll(cx, cx.session.revision, move |_, workbench, _| {
            let survey = workbench.golden_survey(&app, version.as_deref(), Time::now())?;
            let rows = views::rows(&survey, &groups);
            Ok((survey, rows))
        }) {
            self.survey = Some(Arc::new(survey));
            self.list.set(rows);
            self.list.update(cx);
        }
        let Some(key) = self.survey.clone().map(Same).zip(self.list.selected()) else { return };
        if let Some(detail) = self
            .detail_load
            .poll(cx, key, |(survey, id), _, _| Ok(survey.0.case(&id).map(views::detail).unwrap_or_default()))
        {
            self.detail.set(detail);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if !self.load.draw_error(area, buffer) {
            let title = self.crumb();
            if let Some((id, below)) = list_over_reader(&mut self.list, &title, area, buffer) {
                self.detail.draw(below, buffer, [widgets::title(&id)]);
            }
        }
    }
}
