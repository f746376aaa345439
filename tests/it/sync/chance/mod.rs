//! Three machines do random things and are killed at random, and must keep what a model says.
//! FLIPSIDE_SEEDS=50 tries that many histories, and FLIPSIDE_SEEDS=7..8 one of them.

mod model;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::{MACHINES, Model, mark};

use super::{Team, column, decoded, everything, on_the_remote};
use crate::support::Project;

const STEPS: usize = 45;
const MARKS: &str = "SELECT output FROM results WHERE output LIKE 'mark%' UNION ALL SELECT input FROM traces \
    UNION ALL SELECT note FROM labels UNION ALL SELECT DISTINCT expected FROM golden_cases WHERE expected LIKE 'mark%'";

struct World {
    team: Team,
    machines: [Project; MACHINES],
    model: Model,
    random: fastrand::Rng,
    /// By id, each case that is not retired: the machine that edits it, and its newest fact.
    cases: BTreeMap<String, (usize, usize)>,
    /// Of the one case that every machine edits.
    tags: BTreeSet<String>,
}

impl World {
    fn check(&self, machine: usize) {
        let found = column(&self.machines[machine], MARKS);
        assert!(found.iter().all_unique(), "machine {machine} has something twice: {found:?}");
        for fact in self.model.surely_has(machine) {
            assert!(
                found.contains(&mark(fact)),
                "machine {machine} lost {fact}: {:?}",
                self.model.facts[fact]
            );
        }
        for fact in self.model.surely_lacks(machine) {
            assert!(
                !found.contains(&mark(fact)),
                "machine {machine} kept {fact}: {:?}",
                self.model.facts[fact]
            );
        }
    }

    fn check_the_end(&mut self) {
        (0..MACHINES).for_each(|machine| self.sync(machine));
        self.run(MACHINES - 1, &["golden", "merge"]);
        self.sync(MACHINES - 1);
        (0..MACHINES).for_each(|machine| self.sync(machine));
        let (newcomer, purged) = (self.team.newcomer(), self.model.surely_lacks(0));
        let (rows, mut bytes) = (everything(&newcomer), on_the_remote(&self.team));
        for machine in &self.machines {
            assert_eq!(everything(machine), rows);
            bytes += &decoded(machine.files(".flipside"));
        }
        for &fact in &purged {
            assert!(!bytes.contains(&mark(fact)), "a file has {fact}: {:?}", self.model.facts[fact]);
        }
        let standing = self.cases.values().map(|&(_, fact)| fact).filter(|fact| !purged.contains(fact));
        assert_eq!(
            column(&newcomer, "SELECT expected FROM golden_cases WHERE latest AND case_id <> 'shared'"),
            standing.map(mark).sorted().collect_vec()
        );
        assert_eq!(
            column(&newcomer, "SELECT unnest(tags) FROM golden_cases WHERE latest AND case_id = 'shared'"),
            self.tags.iter().cloned().collect_vec()
        );
    }
}

#[test]
fn random_edits_purges_syncs_and_kills_leave_what_the_model_says() {
    let seeds = std::env::var("FLIPSIDE_SEEDS").unwrap_or("1".into());
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("Seed {seed}");
        let mut world = World {
            team: Team::in_a_folder(),
            machines: std::array::from_fn(|_| Project::new()),
            model: Model::default(),
            random: fastrand::Rng::with_seed(seed),
            cases: BTreeMap::new(),
            tags: BTreeSet::new(),
        };
        world.begin();
        (0..STEPS).for_each(|_| world.step());
        world.check_the_end();
    }
}
