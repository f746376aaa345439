use serde::Serialize;

use crate::{
    model::{Note, Time},
    store::{
        Record,
        schema::{Columns, TEXT, TIME},
    },
};

impl Record for Note {
    const TABLE: &'static str = "notes";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![
            ("app", TEXT),
            ("case_id", TEXT),
            ("text", TEXT),
            ("who", TEXT),
            ("at", TIME),
            ("withdraws", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (&self.case_id, &self.who, self.at)
    }
}
