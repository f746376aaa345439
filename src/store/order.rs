//! Times for records of which the newest counts. Machines' clocks disagree, so such a record is dated
//! after every one of its kind that its writer could see.

use arrow::{array::AsArray, compute::max, datatypes::TimestampMicrosecondType};

use super::{
    Record, Transaction,
    parquet_read::{self, Columns, Rows},
    schema::cannot_convert,
};
use crate::{Result, model::Time};

impl Transaction {
    /// The present, or just after the latest time in `column` among the app's rows if that is later.
    pub fn next_time<R: Record>(&self, app: &str, column: &str) -> Result<Time> {
        let mut next = Time::now().micros();
        for segment in self.segments_so_far(R::TABLE, app) {
            parquet_read::scan(&segment, R::TABLE, Columns::Named(&[column]), Rows::All, |batch| {
                let times = batch.column_by_name(column).and_then(|times| times.as_primitive_opt());
                let times = times.ok_or_else(|| cannot_convert(format!("`{column}` holds no times")))?;
                if let Some(latest) = max::<TimestampMicrosecondType>(times) {
                    next = next.max(latest.saturating_add(1));
                }
                Ok(())
            })?;
        }
        Ok(Time::from_micros(next))
    }
}
