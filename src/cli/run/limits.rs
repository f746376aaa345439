//! The flags of every command that spends.

use clap::Args;

use crate::{
    Result,
    cli::{Context, Exit},
    present,
    runner::Budget,
    workbench::running::Estimate,
};

#[derive(Args, Clone, Copy)]
pub struct Limits {
    /// Estimate the cost, and call nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop before spending more than this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
}

impl Limits {
    pub fn budget(self) -> Budget {
        Budget::new(self.max_cost)
    }
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        .ok_or("give a number from 0 up, such as 2.50")
}

/// The answer to `--dry-run`.
pub fn answer_estimate(context: &Context, estimate: &Estimate) -> Result<Exit> {
    context.answer(estimate, || present::running::estimated(estimate))
}
