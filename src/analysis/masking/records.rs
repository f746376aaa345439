//! The records that hold text from production. The store takes them only as [`Masked`].

use rayon::prelude::*;

use super::{Masker, TraceMask};
use crate::model::{AbOutcome, Incident, JudgeVerdict, Label, OnlineScore, Override, Release, Trace};

pub trait Personal: Send {
    /// Passes every text of the record through the mask.
    fn mask(&mut self, mask: &mut TraceMask);
}

/// A record that has been masked. Only this module can make one.
#[derive(Debug, Clone, PartialEq)]
pub struct Masked<R>(R);

impl<R> Masked<R> {
    /// For its ids, times and app, which are no text.
    pub fn stamp(&mut self, stamp: impl FnOnce(&mut R)) {
        stamp(&mut self.0);
    }

    pub fn into_inner(self) -> R {
        self.0
    }
}

impl<R> std::ops::Deref for Masked<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.0
    }
}

impl TraceMask<'_> {
    pub fn record<R: Personal>(&mut self, mut record: R) -> Masked<R> {
        record.mask(self);
        Masked(record)
    }

    fn all<const N: usize>(&mut self, texts: [&mut Option<String>; N]) {
        texts.into_iter().flatten().for_each(|text| self.string(text));
    }
}

impl Masker {
    /// Each record by itself.
    pub fn records<R: Personal>(&self, records: Vec<R>) -> Vec<Masked<R>> {
        records.into_par_iter().map(|record| self.trace().record(record)).collect()
    }
}

impl Masked<Trace> {
    /// See [`Trace::news_to`].
    pub fn news_to(self, rows: &[Trace]) -> Option<Self> {
        self.0.news_to(rows).map(Self)
    }
}

impl Personal for Trace {
    fn mask(&mut self, mask: &mut TraceMask) {
        let Self { input, output, context, correction, metadata, .. } = self;
        mask.all([input, output, context, correction, metadata]);
        mask.tags(&mut self.tags);
        self.placeholders = mask.hints();
    }
}

impl Personal for OnlineScore {
    fn mask(&mut self, mask: &mut TraceMask) {
        let Self { input, output, context, reason, metadata, .. } = self;
        mask.all([input, output, context, reason, metadata]);
        mask.tags(&mut self.tags);
    }
}

impl Personal for Incident {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.all([&mut self.input, &mut self.context, &mut self.expected, &mut self.metadata]);
        mask.tags(&mut self.tags);
    }
}

impl Personal for AbOutcome {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.all([&mut self.metadata]);
    }
}

impl Personal for Release {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.all([&mut self.metadata]);
    }
}

impl Personal for Label {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.all([&mut self.note, &mut self.metadata]);
    }
}

impl Personal for JudgeVerdict {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.all([&mut self.reason, &mut self.metadata]);
    }
}

impl Personal for Override {
    fn mask(&mut self, mask: &mut TraceMask) {
        mask.string(&mut self.corrected);
        mask.string(&mut self.reason);
        mask.all([&mut self.metadata]);
    }
}
