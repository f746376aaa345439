//! What should remain after any edits, purges and syncs, as sets. It knows nothing of the store.

use std::collections::BTreeSet;

pub const MACHINES: usize = 3;

/// A piece of text that was stored once, and is known by its [`mark`].
#[derive(Debug, Clone, Default)]
pub struct Fact {
    pub kind: Kind,
    /// The id of the case, or what a label can be put on.
    pub id: String,
    /// The run that it is a part of, or that it labels.
    pub run: Option<String>,
    /// The trace that it came from, by however many steps.
    pub trace: Option<String>,
    /// In March 2026, for what a purge by date reaches.
    pub day: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Label,
    Trace,
    Result,
    /// One expected value that a case has had.
    Case,
}

#[derive(Debug, Clone)]
pub enum Purge {
    Run(String),
    Trace(String),
    Before(u32),
}

impl Purge {
    fn reaches(&self, fact: &Fact) -> bool {
        match self {
            Self::Run(id) => fact.run.as_ref() == Some(id),
            Self::Trace(id) => fact.trace.as_ref() == Some(id),
            Self::Before(cutoff) => fact.day.is_some_and(|day| day < *cutoff),
        }
    }
}

/// Facts and purges by their numbers.
#[derive(Debug, Clone, Default)]
pub struct Holding {
    facts: BTreeSet<usize>,
    purges: BTreeSet<usize>,
    /// With those that a sync which was killed may have carried.
    possible_purges: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Model {
    pub facts: Vec<Fact>,
    purges: Vec<Purge>,
    machines: [Holding; MACHINES],
    remote: Holding,
}

pub fn mark(number: usize) -> String {
    format!("mark{number}x")
}

impl Model {
    /// Gives its mark.
    pub fn add(&mut self, machine: usize, fact: Fact) -> String {
        self.machines[machine].facts.insert(self.facts.len());
        self.facts.push(fact);
        mark(self.facts.len() - 1)
    }

    pub fn purge(&mut self, machine: usize, purge: Purge) {
        self.machines[machine].purges.insert(self.purges.len());
        self.machines[machine].possible_purges.insert(self.purges.len());
        self.purges.push(purge);
    }

    pub fn sync(&mut self, machine: usize, has_finished: bool) {
        let (here, remote) = (&mut self.machines[machine], &mut self.remote);
        here.possible_purges.extend(&remote.possible_purges);
        remote.possible_purges.extend(&here.possible_purges);
        if has_finished {
            here.facts.extend(&remote.facts);
            here.purges.extend(&remote.purges);
            remote.clone_from(here);
        }
    }

    fn is_reached(&self, fact: &Fact, purges: &BTreeSet<usize>) -> bool {
        purges.iter().any(|&purge| self.purges[purge].reaches(fact))
    }

    /// What is imported after a purge stays, so such a fact would not follow the rule of these sets.
    pub fn may_have_purged(&self, machine: usize, fact: &Fact) -> bool {
        self.is_reached(fact, &self.machines[machine].possible_purges)
    }

    pub fn surely_has(&self, machine: usize) -> Vec<usize> {
        let facts = self.machines[machine].facts.iter().copied();
        facts.filter(|&fact| !self.may_have_purged(machine, &self.facts[fact])).collect()
    }

    pub fn surely_lacks(&self, machine: usize) -> Vec<usize> {
        let is_purged = |&fact: &usize| self.is_reached(&self.facts[fact], &self.machines[machine].purges);
        (0..self.facts.len()).filter(is_purged).collect()
    }
}
