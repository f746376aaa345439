//! `harness`.

use clap::Subcommand;

use super::{Context, Exit};
use crate::{
    Result,
    present::{self, Document},
    workbench::online::SPEND_DAYS,
};

#[derive(Subcommand)]
pub enum Command {
    /// Measure the gate itself: false alarms, missed breaks and escaped regressions
    #[command(subcommand)]
    Harness(Harness),
}

#[derive(Subcommand)]
pub enum Harness {
    /// Escaped regressions by month, false alarms, seeded breaks, and spend by day
    Report {
        /// How many days of spend to show
        #[arg(long, value_name = "N", default_value_t = SPEND_DAYS)]
        days: usize,
    },
    /// Add incidents to the golden set, as its next version
    Adopt {
        /// [default: every incident that has an input]
        #[arg(value_name = "INCIDENT_ID")]
        incidents: Vec<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (Self::Harness(command), workbench) = (self, &context.workbench);
        match command {
            Harness::Report { days } => {
                let report = workbench.harness_report(context.app(), days)?;
                context.answer(&report, || present::harness::document(&report))
            }
            Harness::Adopt { incidents } => {
                let change = workbench.adopt_incidents(&workbench.app(context.app())?, &incidents)?;
                context
                    .answer(&change, || Document::default().sentences(present::golden::change(&change), None))
            }
        }
    }
}
