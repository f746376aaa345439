//! Each table of the Online tab: its figures, its rows, and where each row leads.

use itertools::Itertools;
use strum::{EnumCount, EnumIter, IntoStaticStr};

use super::traces::TraceQuery;
use crate::{
    Progress, Result,
    analysis::{
        harness::{HarnessReport, IncidentStatus},
        online::{
            deltas::Delta,
            report::{NamedRate, OnlineReport},
        },
    },
    model::{Name, Table, Time, Tone},
    present::{deltas, harness, numbers, online},
    store::online::TraceFilter,
    tui::{
        Role,
        widgets::{Column, Paragraph, Rows, Shown},
    },
    workbench::{Workbench, online::SPEND_DAYS},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumCount, EnumIter, IntoStaticStr)]
pub enum View {
    #[default]
    Versions,
    Days,
    Criteria,
    Tags,
    Apps,
    Releases,
    Incidents,
    Trials,
    Spend,
}

impl View {
    /// What one row is; and for an empty table, a message and the next step.
    pub fn words(self) -> (&'static str, &'static str, &'static str) {
        const NO_SCORES: &str = "No trace of the random sample is scored yet.";
        const SCORE: &str = "`flipside online sample FILE` keeps traces, and J judges them.\n\
                             `flipside import FILE --kind online` brings scores in.";
        match self {
            Self::Versions => ("version", NO_SCORES, SCORE),
            Self::Days => ("day", NO_SCORES, SCORE),
            Self::Apps => ("app", NO_SCORES, SCORE),
            Self::Criteria => {
                ("criterion", "No score names a criterion.", "It comes from a score's `criterion`.")
            }
            Self::Tags => ("tag", "No scored trace has a tag.", "They come from a trace's `tags`."),
            Self::Releases => (
                "release",
                "There are no releases yet.",
                "`flipside import FILE --kind releases` adds them, and `--kind outcomes` their A/B tests.",
            ),
            Self::Incidents => {
                ("incident", "No incident is known.", "`flipside import FILE --kind incidents` adds them.")
            }
            Self::Trials => (
                "trial",
                "The gate has not been tried.",
                "Run `flipside harness aa` and `flipside harness seeded`.",
            ),
            Self::Spend => ("day", "Nothing has been run or scored.", ""),
        }
    }
}

/// What lies behind a row.
#[derive(Clone)]
pub enum Lead {
    Traces(Box<TraceQuery>),
    App(Name),
    Release(Box<Delta>),
    Incident(IncidentStatus),
    Gate { run_id: String, baseline: Option<String> },
}

pub enum Figures {
    /// With each release's name and time.
    Rates(Box<OnlineReport>, Vec<(String, Time)>),
    Releases(Vec<Delta>),
    Harness(Box<HarnessReport>),
}

pub struct Loaded {
    pub app: Option<String>,
    pub view: View,
    pub title: String,
    pub figures: Figures,
    pub rows: Shown,
    /// One for each row of the table.
    pub leads: Vec<Lead>,
}

pub fn load(workbench: &Workbench, app: Option<String>, view: View, progress: &Progress) -> Result<Loaded> {
    let app = app.map_or_else(|| workbench.latest_online_app(), |app| Ok(Some(app)))?;
    let of = app.as_deref().filter(|_| view != View::Apps);
    let (figures, table, leads) = match view {
        View::Releases => {
            let all = workbench.deltas(of, usize::MAX, progress)?;
            let (table, leads) =
                (deltas::table(&all), all.iter().map(|delta| Lead::Release(delta.clone().into())).collect());
            (Figures::Releases(all), table, leads)
        }
        View::Incidents | View::Trials | View::Spend => {
            let report = workbench.harness_report(of, SPEND_DAYS)?;
            let (table, leads) = harness_table(&report, of, view);
            (Figures::Harness(report.into()), table, leads)
        }
        _ => {
            let report = workbench.online_report(of, Time::MIN..=Time::MAX)?;
            let (table, leads) = rates_table(&report, of, view);
            let releases = of.map(|app| workbench.release_times(app)).transpose()?.unwrap_or_default();
            (Figures::Rates(report.into(), releases), table, leads)
        }
    };
    let title = of.map_or_else(|| table.title.clone(), |app| format!("{app} · {}", table.title));
    Ok(Loaded { rows: rows(table, view), app, view, title, figures, leads })
}

fn rates_table(report: &OnlineReport, app: Option<&str>, view: View) -> (Table, Vec<Lead>) {
    let lead = |what: String, days: [Option<Time>; 2], filter| {
        Lead::Traces(TraceQuery::new(app, what, days, filter).into())
    };
    let named = |noun: &str, rates: &[NamedRate], filter: fn(Name) -> TraceFilter| {
        let of_rate =
            |rate: &NamedRate| lead(rate.name.to_string(), [report.breakdown_since, None], filter(rate.name));
        (online::named_table(noun, rates, report), rates.iter().map(of_rate).collect())
    };
    match view {
        View::Criteria => named("criterion", &report.by_criterion, |name| TraceFilter {
            criterion: Some(name),
            ..TraceFilter::default()
        }),
        View::Tags => {
            named("tag", &report.by_tag, |name| TraceFilter { tag: Some(name), ..TraceFilter::default() })
        }
        View::Apps => {
            let mut table = online::named_table("app", &report.by_app, report);
            table.title = "By app".into();
            (table, report.by_app.iter().map(|rate| Lead::App(rate.name)).collect())
        }
        View::Days => {
            let days = report
                .days
                .iter()
                .rev()
                .map(|row| lead(numbers::day(row.day), [Some(row.day); 2], TraceFilter::default()));
            (online::days_table(report), days.collect())
        }
        _ => {
            let groups = report.groups.iter().map(|group| {
                let what = group.version.prompt_version.iter().chain(&group.version.model).join(" on ");
                let filter = TraceFilter { version: Some(group.version), ..TraceFilter::default() };
                lead(what, [group.first_day, group.last_day].map(Some), filter)
            });
            (online::groups_table(report), groups.collect())
        }
    }
}

fn harness_table(report: &HarnessReport, app: Option<&str>, view: View) -> (Table, Vec<Lead>) {
    match view {
        View::Incidents => (
            harness::incidents_table(&report.incidents),
            report.incidents.iter().cloned().map(Lead::Incident).collect(),
        ),
        View::Trials => {
            let trials = [&report.seeded.breaks[..], &report.aa.trials].concat();
            let leads = trials.iter().map(|trial| Lead::Gate {
                run_id: trial.run_id.clone(),
                baseline: Some(trial.baseline_run_id.clone()),
            });
            (harness::trials_table("Seeded breaks and A/A pairs", &trials), leads.collect())
        }
        _ => {
            let of_day =
                |day| TraceQuery::new(app, numbers::day(day), [Some(day); 2], TraceFilter::default());
            (
                harness::spend_table(report),
                report.spend.iter().map(|row| Lead::Traces(of_day(row.day).into())).collect(),
            )
        }
    }
}

/// The tables put what matters most first, so columns give way from the right.
fn rows(table: Table, view: View) -> Shown {
    let kept = if view == View::Versions { 0 } else { 3 };
    let columns = table.columns.iter().enumerate().map(|(index, name)| {
        let role = match &**name {
            _ if index == 0 => Role::Strong,
            "worse" => Role::Warning,
            "95% interval" | "judge" | "from" | "to" | "released" | "at (UTC)" => Role::Quiet,
            _ => Role::Plain,
        };
        Column::new(name).role(role).at_most(28).priority((index + 1).saturating_sub(kept) as u8)
    });
    let columns = columns.collect();
    // Counts change as scores arrive, so a row is known by its words.
    let id = |row: &Vec<_>| {
        row.iter()
            .filter(|cell| matches!(cell, crate::model::Cell::Text(text) if !text.contains('%')))
            .map(numbers::cell)
            .join("\t")
    };
    let ids = table.rows.iter().map(|row| Name::from(&id(row))).collect();
    Rows::new(table, columns).with_ids(ids).into()
}

fn toned(lines: impl IntoIterator<Item = String>, tone: Option<Tone>) -> impl Iterator<Item = Paragraph> {
    lines.into_iter().map(move |line| Paragraph::sentence(&line, tone))
}

fn release_summary(delta: &Delta) -> Vec<Paragraph> {
    let tone = Some(deltas::tone(delta.finding)).filter(|&tone| tone != Tone::Quiet);
    let next = deltas::leads(delta).into_iter().next().or_else(|| deltas::basis(delta));
    let warning = deltas::warnings(delta).into_iter().next();
    itertools::chain!(
        toned([deltas::finding(delta)], tone),
        toned(next, None),
        toned(warning, Some(Tone::Warning))
    )
    .collect()
}

impl Loaded {
    pub fn summary(&self, lead: Option<&Lead>) -> Vec<Paragraph> {
        match (&self.figures, lead) {
            (Figures::Rates(report, _), _) if report.judged.0.total() > 0 => {
                let remarks = toned(
                    Some(online::remarks(report).join(" ")).filter(|text| !text.is_empty()),
                    Some(Tone::Quiet),
                );
                [Paragraph::styled(&online::headline(report), Role::Strong)]
                    .into_iter()
                    .chain(remarks)
                    .collect()
            }
            (Figures::Releases(_), Some(Lead::Release(delta))) => release_summary(delta),
            (Figures::Harness(report), _) => {
                let lines = match self.view {
                    View::Incidents => harness::incident_lines(report),
                    View::Trials => vec![harness::seeded(&report.seeded), harness::false_alarms(&report.aa)],
                    _ => harness::spend(report).into_iter().collect(),
                };
                let shown = lines.into_iter().filter(|_| !self.leads.is_empty());
                shown
                    .flat_map(|(line, tone)| toned([line], Some(tone).filter(|&tone| tone != Tone::Quiet)))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Of the longest summary that a row has.
    pub fn summary_height(&self, width: u16) -> u16 {
        let height = |lead| {
            self.summary(Some(lead))
                .iter()
                .map(|one| one.wrapped(width.saturating_sub(2)).len())
                .sum::<usize>()
        };
        self.leads.iter().take(200).map(height).max().unwrap_or(0) as u16
    }
}
