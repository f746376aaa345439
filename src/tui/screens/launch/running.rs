//! A run as it goes on. Closing the popup leaves it running, with its counts in the status line.

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::Line,
};

use super::{WIDTH, document_lines, draw_lines, error_lines, lines, size_of};
use crate::{
    Result,
    export::delivery,
    model::Tone,
    present::{self, text},
    tui::{Action, Context, Job, Keys, Role, Screen, screens::Gate, widgets::charts},
    workbench::running::{Live, Order, Ran},
};

pub struct Running {
    job: Job<News>,
    title: String,
    live: Option<Live>,
    ended: Option<Result<Ran>>,
    deliveries: Vec<String>,
    is_hidden: bool,
}

enum News {
    Started { run_id: String, live: Option<Live> },
    Ended { ran: Box<Ran>, deliveries: Vec<String> },
}

impl Running {
    pub fn start(order: Order, cx: &Context) -> Self {
        let mut job = Job::default();
        job.stream(cx, move |workbench, progress, send| {
            let work = workbench.prepare(&order)?;
            send(News::Started { run_id: work.meta().run_id.clone(), live: work.live() });
            let ran = workbench.perform(work, progress)?;
            let sent =
                ran.stopped.is_none().then(|| delivery::after_run(workbench, &ran.comparison, progress));
            let deliveries = sent.into_iter().flatten().map(|delivery| delivery.message).collect();
            send(News::Ended { ran: Box::new(ran), deliveries });
            Ok(())
        });
        Self {
            job,
            title: Self::TITLE.into(),
            live: None,
            ended: None,
            deliveries: Vec::new(),
            is_hidden: false,
        }
    }

    fn status(&self) -> String {
        match &self.live {
            _ if self.ended.is_none() && self.job.progress().is_cancelled() => "Stopping".into(),
            Some(live) => present::running::status(&live.status()),
            None => text::one_line(&self.job.progress().stage()).into(),
        }
    }

    fn lines(&self) -> Vec<Line<'static>> {
        let status = self.live.as_ref().map(Live::status);
        let bar = status
            .map(|now| charts::bar(now.done as f64 / now.total.max(1) as f64, Role::Accent, WIDTH.into()));
        let rest = match &self.ended {
            None => lines("Esc goes back to the workbench while this runs, and w returns here.", Role::Quiet),
            Some(Err(error)) => return error_lines(error),
            Some(Ok(ran)) => match present::running::stopped(ran) {
                Some(why) => lines(&why, Role::Warning),
                None => document_lines(&present::gate::verdict_in_words(&ran.comparison)),
            },
        };
        let counts =
            (self.live.is_some() || self.ended.is_none()).then(|| [self.status().into(), Line::default()]);
        let deliveries = self.deliveries.iter().flat_map(|message| lines(message, Role::Quiet));
        bar.into_iter().chain(counts.into_iter().flatten()).chain(rest).chain(deliveries).collect()
    }

    fn open_result(&mut self, cx: &mut Context) {
        if let Some(Ok(Ran { comparison, .. })) = &self.ended {
            cx.close();
            let baseline = comparison.baseline.as_ref().map(|run| run.id());
            if let Some(left) = cx.session.visit(comparison.candidate.id(), baseline) {
                cx.tell(format!("Esc returns to {left}."));
            }
            cx.show_tab(Gate::TITLE);
        }
    }

    fn announce(&self, cx: &mut Context) {
        match &self.ended {
            Some(Ok(ran)) => {
                let (verdict, tone) = present::gate::heading(&ran.comparison);
                let news =
                    format!("{}: {verdict}. {}. It is in the list of runs.", self.title, self.status());
                match present::running::stopped(ran) {
                    None if tone == Tone::Good => cx.tell(news),
                    why => cx.warn(why.unwrap_or(news)),
                }
            }
            Some(Err(error)) => cx.report(error),
            None => {}
        }
    }
}

impl Keys for Running {
    const TITLE: &str = "A run under way";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open its gate", Self::open_result)
            .unless(|run| (!matches!(run.ended, Some(Ok(_)))).then_some("It has no result yet."))
            .hint("open"),
        Action::new("c", "Cancel it, keeping the finished cases", |run: &mut Self, _| {
            run.job.cancel();
        })
        .unless(|run| run.ended.is_some().then_some("It has ended."))
        .hint("cancel"),
    ];
}

impl Screen for Running {
    fn popup(&self) -> Option<Size> {
        Some(size_of(&self.lines()))
    }

    fn crumb(&self) -> String {
        self.title.clone()
    }

    fn back(&mut self, _: &mut Context) -> bool {
        self.is_hidden = true;
        false
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.ended.is_none() && self.job.cancel()
    }

    fn running(&self) -> Option<Line<'static>> {
        self.ended.is_none().then(|| self.status().into())
    }

    fn update(&mut self, cx: &mut Context) {
        while let Some(news) = self.job.take() {
            match news {
                Ok(News::Started { run_id, live }) => {
                    (self.title, self.live) = (format!("Run {run_id}"), live)
                }
                Ok(News::Ended { ran, deliveries }) => {
                    (self.ended, self.deliveries) = (Some(Ok(*ran)), deliveries)
                }
                Err(error) => self.ended = Some(Err(error)),
            }
            if self.ended.is_some() {
                cx.session.reload();
            }
            if self.is_hidden {
                self.announce(cx);
            }
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.is_hidden = false;
        draw_lines(self.lines(), area, buffer);
    }
}
