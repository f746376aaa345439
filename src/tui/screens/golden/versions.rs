//! A golden set's versions.

use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{GoldenCases, GoldenChanges, editing::Editing};
use crate::{
    model::{GoldenVersion, Name, Tone},
    present::golden,
    tui::{
        Action, Context, Keys, Load, Pane, Role, Screen, Subject,
        widgets::{self, Column, List, Paragraph, Rows, paragraph},
    },
};

#[derive(Default)]
pub struct GoldenVersions {
    app: String,
    load: Load<u64, (Vec<GoldenVersion>, Option<String>)>,
    /// Oldest first.
    versions: Vec<GoldenVersion>,
    fork: Option<String>,
    list: List,
    editing: Editing,
}

impl Keys for GoldenVersions {
    const TITLE: &str = "Golden set versions";
    const ACTIONS: &[Action<Self>] = &[
        Action::new(
            "enter",
            "Compare with the marked version, or else with the one it was made from",
            Self::compare,
        )
        .unless(|screen| {
            screen.lacks_version().or((screen.list.marks().len() > 2).then_some("Mark two versions at most."))
        })
        .hint("compare"),
        Action::new("c", "Browse its cases", Self::browse).unless(Self::lacks_version).hint("cases"),
        Action::new("m", "Join versions that were made apart", |screen: &mut Self, cx| {
            let app = screen.app.clone();
            screen.editing.change(cx, move |workbench| workbench.merge_golden_versions(&app));
        })
        .unless(|screen| screen.fork.is_none().then_some("The latest version has every change."))
        .hint("merge"),
        Action::new("u", "Undo the change that made this version", |screen: &mut Self, cx| {
            let (app, version) = (screen.app.clone(), screen.list.selected());
            screen
                .editing
                .change(cx, move |workbench| workbench.revert_golden_version(&app, version.as_deref()));
        })
        .unless(Self::lacks_version)
        .hint("undo"),
    ];
}

impl GoldenVersions {
    pub fn new(app: &str) -> Self {
        Self { app: app.into(), list: List::new("version"), ..Self::default() }
    }

    fn lacks_version(&self) -> Option<&'static str> {
        self.list.selected().is_none().then_some("Select a version first.")
    }

    fn compare(&mut self, cx: &mut Context) {
        let marks = self.list.marks();
        let is_chosen =
            |id: Name| marks.contains(&id) || (marks.len() < 2 && self.list.selected() == Some(id));
        let ids = self.versions.iter().map(|version| &version.dataset_version);
        let mut chosen = ids.filter(|id| is_chosen(Name::from(id))).cloned().collect_vec();
        let (to, from) = (chosen.pop(), chosen.pop());
        cx.open(GoldenChanges::new(&self.app, from, to));
    }

    fn browse(&mut self, cx: &mut Context) {
        let latest = self.versions.last().map(|version| &version.dataset_version);
        let version = self.list.selected().map(|id| id.to_string()).filter(|id| Some(id) != latest);
        cx.open(GoldenCases::new(&self.app, version, Vec::new()));
    }
}

impl Screen for GoldenVersions {
    fn crumb(&self) -> String {
        "Versions".into()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn running(&self) -> Option<Line<'static>> {
        self.editing.running()
    }

    fn update(&mut self, cx: &mut Context) {
        self.editing.update(&self.app, cx);
        let app = self.app.clone();
        let Some((versions, fork)) = self.load.poll(cx, cx.session.revision, move |_, workbench, _| {
            Ok((workbench.golden_versions(&app)?, workbench.golden_warning(&app)?))
        }) else {
            return;
        };
        let columns = vec![
            Column::new("version").role(Role::Strong),
            Column::new("cases"),
            Column::new("added").priority(1),
            Column::new("changed").priority(1),
            Column::new("retired").priority(1),
            Column::new("created (UTC)").priority(2).role(Role::Quiet),
            Column::new("note").stretch(10, 80),
        ];
        self.list.set(Rows::new(golden::versions_table(&versions), columns).into());
        self.list.update(cx);
        (self.fork, self.versions) = (fork, versions);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if !self.load.draw_error(area, buffer) {
            let fork =
                self.fork.iter().map(|fork| Paragraph::sentence(fork, Some(Tone::Warning))).collect_vec();
            let below = paragraph(area, buffer, &fork, 3);
            self.list.draw(below, buffer, widgets::title("Versions"));
        }
    }
}
