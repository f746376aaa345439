//! The one way into the tables that hold text from production.

use crate::{
    Result,
    analysis::masking::Masked,
    store::{Record, Transaction},
};

impl Transaction {
    /// As [`Transaction::append`].
    pub fn append_masked<R: Record>(&mut self, records: Vec<Masked<R>>) -> Result<usize> {
        self.append(&records.into_iter().map(Masked::into_inner).collect::<Vec<_>>())
    }
}
