use serde::Serialize;

use crate::{
    model::{Time, Trial},
    store::{
        Record,
        schema::{Columns, FLAG, NUMBER, TEXT, TIME, list_of},
    },
};

impl Record for Trial {
    const TABLE: &'static str = "trials";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), ("seeded", TEXT), ("run_id", TEXT), ("baseline_run_id", TEXT), ("at", TIME),
            ("blocked", FLAG), ("saw_regression", FLAG), ("reasons", list_of(TEXT)), ("net_points", NUMBER),
            ("recorded_at", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (&self.seeded, &self.run_id, &self.baseline_run_id, &self.reasons)
    }
}
