//! The app's fresh answers to an input that it got wrong.

use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{Fix, sheet};
use crate::{
    analysis::{confidence::Detector, wrong::item::Item},
    model::Name,
    present::{self, text},
    runner::Budget,
    tui::{
        Action, Context, Job, Keys, Pane, Role, Screen,
        widgets::{self, Document, Paragraph, Reader, charts, notice},
    },
    workbench::review::reproduce::{Reproduction, USUAL_TIMES},
};

/// How the screen beneath confirms a target's suggested cause.
pub type Confirm = fn(Name, &mut Context);

pub struct Reproduce {
    item: Item,
    confirm: Option<Confirm>,
    is_wanted: bool,
    job: Job<Document>,
    error: Option<crate::Error>,
    reader: Reader,
}

impl Reproduce {
    pub fn new(item: Item, confirm: Option<Confirm>) -> Self {
        Self { item, confirm, is_wanted: true, job: Job::default(), error: None, reader: Reader::default() }
    }

    fn confirm(&mut self, cx: &mut Context) {
        self.job.abandon();
        cx.close();
        self.confirm.into_iter().for_each(|confirm| confirm(Name::from(&self.item.target_id), cx));
    }

    fn add(&mut self, cx: &mut Context) {
        Fix::open([(self.item.app, self.item.target_id.clone())], cx);
    }
}

impl Keys for Reproduce {
    const TITLE: &str = "Reproduce";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("r", "Ask the app again", |screen: &mut Self, _| screen.is_wanted = true)
            .unless(|screen| screen.job.is_running().then_some("It is still being asked."))
            .shadows()
            .hint("again"),
        Action::new("c", "Confirm the suggested cause, and go back", Self::confirm)
            .unless(|screen| {
                screen.confirm.is_none().then_some("C gives a cause, on the screen that labels it.")
            })
            .hint("confirm cause"),
        Action::new("a", "Add to the next golden set version", Self::add).hint("add case"),
    ];
}

impl Screen for Reproduce {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.reader]
    }

    fn running(&self) -> Option<Line<'static>> {
        self.job.is_running().then(|| format!("Reproducing {}", text::cut(&self.item.target_id, 30)).into())
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.job.cancel()
    }

    /// Nothing of it is stored, so it is not worth finishing unseen.
    fn back(&mut self, _: &mut Context) -> bool {
        self.job.abandon();
        false
    }

    fn update(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.is_wanted) {
            let item = self.item.clone();
            self.job.start(cx, move |workbench, progress| {
                let found = workbench.reproduce(&item, USUAL_TIMES, &Budget::default(), progress)?;
                Ok(document(&item, &found, &workbench.config().confidence))
            });
        }
        while let Some(reply) = self.job.take() {
            self.error = reply.map(|document| self.reader.set(document)).err();
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        match &self.error {
            _ if self.job.is_running() => {
                notice(area, buffer, &format!("Asking the app {USUAL_TIMES} times…"), "Esc stops it.")
            }
            Some(error) => {
                notice(area, buffer, &error.message, error.hint.as_deref().unwrap_or("r tries again."))
            }
            None => self.reader.draw(area, buffer, [widgets::title(&self.item.target_id)]),
        }
    }
}

fn document(item: &Item, found: &Reproduction, detector: &Detector) -> Document {
    let mut document = Document::from(&present::wrong::finding(found));
    let version = [("prompt", &item.prompt_version), ("model", &item.model)];
    let version: Vec<_> =
        version.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", name.as_ref()?))).collect();
    if !version.is_empty() {
        document.text(&format!("Uncached, with {}.", version.join(" and ")), Role::Quiet);
    }
    // Equal answers stand once, behind all their marks.
    let mut distinct: Vec<(_, usize)> = Vec::new();
    for answer in &found.answers {
        match distinct.iter_mut().find(|(known, _)| *known == answer) {
            Some((_, times)) => *times += 1,
            None => distinct.push((answer, 1)),
        }
    }
    for (answer, times) in distinct {
        let marks = std::iter::repeat_n(charts::outcome(answer.outcome), times);
        let is_same = if answer.output == item.output { ", as at first" } else { "" };
        document.push(Paragraph::default());
        document.push(
            Paragraph::default()
                .and_spans(marks)
                .and(&format!(" {}{is_same}", text::plural(times, "time")), Role::Strong),
        );
        answer.output.iter().for_each(|output| sheet::output(&mut document, output, detector));
        answer.reason.iter().for_each(|reason| document.text(reason, Role::Quiet));
    }
    let first =
        item.output.as_ref().filter(|_| found.answers.iter().all(|answer| answer.output != item.output));
    for (title, payload) in
        [("The answer at first", first), ("Expected", item.expected.as_ref()), ("Input", item.input.as_ref())]
    {
        if let Some(payload) = payload {
            document.heading(title);
            document.text(&widgets::readable(payload), Role::Plain);
        }
    }
    document
}
