//! Picks one of many choices by typing a few of its letters.

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect, Size},
    text::Line,
    widgets::Widget,
};

use crate::{
    Progress, Result,
    present::text,
    tui::{
        Action, Context, Job, Keys, Pane, Place, Role, Screen, Typed,
        widgets::{Input, fitted},
    },
    workbench::Workbench,
};

const ROWS: u16 = 14;

pub struct Choice {
    label: String,
    /// Shown quietly after the label.
    note: String,
    /// Shown on the right: a key, or what kind of thing it is.
    aside: &'static str,
    then: Box<dyn FnOnce(&mut Context) + Send>,
}

impl Choice {
    pub fn new(label: impl Into<String>, then: impl FnOnce(&mut Context) + Send + 'static) -> Self {
        Self { label: label.into(), note: String::new(), aside: "", then: Box::new(then) }
    }

    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    #[must_use]
    pub fn aside(self, aside: &'static str) -> Self {
        Self { aside, ..self }
    }
}

impl AsRef<str> for Choice {
    fn as_ref(&self) -> &str {
        &self.label
    }
}

type Finder = Box<dyn FnOnce(&Workbench, &Progress) -> Result<Vec<Choice>> + Send>;

pub struct Picker {
    title: String,
    menu: Menu,
    finder: Option<Finder>,
    finding: Job<Vec<Choice>>,
}

struct Menu {
    input: Input,
    choices: Vec<Choice>,
    /// Indexes of the choices that match, best first.
    matches: Vec<usize>,
    cursor: usize,
    place: Place,
}

impl Picker {
    pub fn new(title: &str, choices: Vec<Choice>) -> Self {
        let mut menu = Menu {
            input: Input::new("Type to narrow"),
            choices,
            matches: Vec::new(),
            cursor: 0,
            place: Place::default(),
        };
        menu.narrow();
        Self { title: title.into(), menu, finder: None, finding: Job::default() }
    }

    /// Adds choices that take a job to find.
    #[must_use]
    pub fn with_found(
        self,
        finder: impl FnOnce(&Workbench, &Progress) -> Result<Vec<Choice>> + Send + 'static,
    ) -> Self {
        Self { finder: Some(Box::new(finder)), ..self }
    }

    fn choose(&mut self, cx: &mut Context) {
        let Some(&index) = self.menu.matches.get(self.menu.cursor) else { return };
        self.menu.matches.clear();
        cx.close();
        (self.menu.choices.swap_remove(index).then)(cx);
    }
}

impl Menu {
    fn narrow(&mut self) {
        let query = self.input.value();
        self.matches = if query.trim().is_empty() {
            (0..self.choices.len()).collect()
        } else {
            let mut matcher = frizbee::Matcher::from_query(
                &query[..query.floor_char_boundary(200)],
                &frizbee::Config::default(),
            );
            matcher.match_list(&self.choices).into_iter().map(|found| found.index as usize).collect()
        };
    }

    fn first_shown(&self) -> usize {
        (self.cursor + 3).saturating_sub(self.place.area.height.into())
    }
}

impl Keys for Picker {
    const TITLE: &str = "The palette and other pickers";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Choose", Self::choose).hint("choose"),
        Action::new("down ctrl-n", "Move down", |picker, _| picker.menu.scroll(1)),
        Action::new("up ctrl-p", "Move up", |picker, _| picker.menu.scroll(-1)),
    ];
}

impl Screen for Picker {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(84, ROWS + 2))
    }

    fn crumb(&self) -> String {
        self.title.clone()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.menu]
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(finder) = self.finder.take() {
            self.finding.start(cx, finder);
        }
        if let Some(found) = self.finding.take_or_report(cx) {
            let menu = &mut self.menu;
            let moved_to = menu.matches.get(menu.cursor).copied().filter(|_| menu.cursor > 0);
            menu.choices.extend(found);
            menu.narrow();
            menu.cursor = menu.matches.iter().position(|&index| Some(index) == moved_to).unwrap_or(0);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let menu = &mut self.menu;
        menu.place.area = area;
        Role::Accent.span("› ").render(area, buffer);
        menu.input.place().focused = menu.place.focused;
        menu.input.draw(Rect { x: area.x + 2, width: area.width - 2, height: 1, ..area }, buffer);
        let mut rows = area.rows().skip(1);
        Role::Border.span("─".repeat(area.width.into())).render(rows.next().unwrap_or_default(), buffer);
        if menu.matches.is_empty() && !self.finding.is_running() {
            Role::Quiet.span("  Nothing matches.").render(rows.next().unwrap_or_default(), buffer);
        }
        for ((position, &index), row) in menu.matches.iter().enumerate().skip(menu.first_shown()).zip(rows) {
            let Choice { label, note, aside, .. } = &menu.choices[index];
            let line = Line::from(vec![
                Role::Accent.span(if position == menu.cursor { "▸ " } else { "  " }),
                Role::Plain.span(text::one_line(label)),
                Role::Quiet.span(format!("  {}", text::one_line(note))),
            ]);
            fitted(line, usize::from(row.width) - text::width(aside) - 2).render(row, buffer);
            Line::from(Role::Accent.span(format!("{aside} "))).right_aligned().render(row, buffer);
            if position == menu.cursor {
                buffer.set_style(row, Role::Cursor);
            }
        }
    }
}

impl Keys for Menu {
    const TITLE: &str = "Choices";
    const ACTIONS: &[Action<Self>] = &[];
}

impl Pane for Menu {
    fn place(&mut self) -> &mut Place {
        &mut self.place
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn type_in(&mut self, typed: Typed) {
        self.input.type_in(typed);
        self.narrow();
        self.cursor = 0;
    }

    fn scroll(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.matches.len().saturating_sub(1));
    }

    fn click(&mut self, at: Position) -> bool {
        let position =
            at.y.checked_sub(self.place.area.y + 2).map(|row| self.first_shown() + usize::from(row));
        position
            .filter(|&position| position < self.matches.len())
            .map(|position| self.cursor = position)
            .is_some()
    }
}
