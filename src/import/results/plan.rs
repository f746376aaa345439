//! Decides, from a table's first rows, where its verdicts are and what shape they have.

use itertools::Itertools;

use super::{
    columns::{self, Holds},
    fields::{FIELDS, Key, Layout},
    per_column::{self, RunColumn},
};
use crate::{
    Result,
    import::{
        ReadOptions,
        records::{Binding, Column, Locator, Sampled},
        value::{self, Mark, Raw, squashed},
    },
    model::Name,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Each value is a verdict, or a number that gives one.
    Criterion,
    /// A number that is kept, and decides nothing.
    Measure,
    /// It could be a verdict, and nothing says that it is.
    Candidate,
    Metadata,
    /// It has had no value yet, so each value speaks for itself.
    Open,
}

pub struct Scored {
    pub at: Locator,
    pub criterion: Name,
    pub role: Role,
}

pub struct Plan {
    pub binding: Binding,
    pub layout: Option<&'static Layout>,
    /// Every column that no field takes.
    pub others: Vec<Scored>,
    pub runs: Vec<RunColumn>,
    /// The criterion that the verdict column gives when a row has no other.
    pub verdict_name: Name,
    /// The verdict column is the source's last word, and not one more criterion.
    pub verdict_is_overall: bool,
    /// The verdict column holds numbers that need a pass mark.
    pub verdict_is_graded: bool,
    /// The user has named the criteria, so no other column is one.
    pub is_closed: bool,
    /// True/false columns are criteria, as nothing else is left for them to be.
    pub flags_decide: bool,
}

impl Plan {
    pub fn new(table: &Sampled, options: &ReadOptions) -> Result<Self> {
        let layout = Layout::of(&table.names);
        let mut plan = Self::unchecked(table, options, layout);
        plan.binding.check()?;
        plan.place_columns(table, options)?;
        if Key::OF_A_CASE.iter().all(|&key| plan.binding.locator(key).is_none()) {
            return Err(plan.binding.missing("case_id or the input", "case_id"));
        }
        Ok(plan)
    }

    /// With the fields bound, and nothing yet known of the other columns.
    pub fn unchecked(table: &Sampled, options: &ReadOptions, layout: Option<&'static Layout>) -> Self {
        let is_users = |&&(field, column): &&(&str, &str)| {
            options.map.iter().any(|given| given.0 == field || given.1 == column)
        };
        let presets = layout.iter().flat_map(|layout| layout.map).filter(|preset| !is_users(preset));
        let presets = presets
            .filter(|(_, column)| table.has_path(column))
            .map(|&(field, column)| (field.into(), column.into()));
        let marked = options.pass_at.iter().map(|(name, _)| name);
        let scored = options
            .criteria
            .iter()
            .chain(&options.runs_from)
            .chain(marked)
            .map(|name| squashed(name))
            .collect_vec();
        let map = presets.chain(options.map.iter().cloned()).collect_vec();
        let columns = table.columns();
        let is_long = table.names.iter().any(|name| Key::Criterion.field().answers_to(name));
        let fits = |field: usize, column: usize| {
            let is_of_score = is_long && field >= Key::Scores as usize;
            (is_of_score || !scored.contains(&squashed(&table.names[column])))
                && can_hold(field, &columns[column], table)
        };
        Self {
            binding: Binding::new(table, FIELDS, &map, fits),
            layout,
            others: Vec::new(),
            runs: Vec::new(),
            verdict_name: "verdict".into(),
            verdict_is_overall: true,
            verdict_is_graded: false,
            is_closed: !options.criteria.is_empty(),
            flags_decide: false,
        }
    }

    /// Each row is one criterion's verdict.
    pub fn is_long(&self) -> bool {
        self.binding.locator(Key::Criterion).is_some() && self.binding.locator(Key::Verdicts).is_none()
    }

    pub fn place_columns(&mut self, table: &Sampled, options: &ReadOptions) -> Result<()> {
        let columns = table.columns();
        let is_mapped = |key: Key| options.map.iter().any(|(field, _)| key.field().answers_to(field));
        let mut named = Vec::new();
        for name in &options.criteria {
            named.push((self.binding.locate(table, name, "--criteria")?, name));
        }
        self.runs = per_column::find(&mut self.binding, table, &columns, options)?;
        self.find_parallel_lists(&columns);
        if self.binding.locator(Key::Criterion).is_none() {
            self.release_score_fields(is_mapped);
        }
        if self.runs.is_empty() && !self.is_long() {
            let marked = options
                .pass_at
                .iter()
                .filter(|(name, _)| !options.criteria.iter().any(|given| squashed(given) == squashed(name)));
            named.extend(marked.filter_map(|(name, _)| Some((self.binding.resolve(table, name)?, name))));
        }
        let holds = |at: &Locator| Holds::of(values(&columns, at), table.dialect);
        if let Some(at) = self.binding.locator(Key::Verdict).cloned() {
            let name = self.binding.spell(&at);
            self.verdict_name = value::name(&columns::criterion(&name))?;
            self.verdict_is_overall = is_mapped(Key::Verdict)
                || !["success", "issuccess", "reward", "acceptable"].contains(&&*squashed(&name));
            self.verdict_is_graded = holds(&at).is_graded() || !options.pass_at.is_empty();
            named.retain(|(given, _)| *given != at);
        }
        for (at, name) in named {
            let name = if at.path.is_empty() { &self.binding.names[at.column] } else { name };
            self.others.push(Scored {
                criterion: value::name(&columns::criterion(name))?,
                at,
                role: Role::Criterion,
            });
        }
        let in_runs = self
            .runs
            .iter()
            .flat_map(|run| run.output.iter().chain([&run.verdict]))
            .map(|at| at.column)
            .collect_vec();
        let given = self
            .others
            .iter()
            .filter(|other| other.at.path.is_empty())
            .map(|other| other.at.column)
            .collect_vec();
        for column in self
            .binding
            .others()
            .filter(|column| !given.contains(column) && !in_runs.contains(column))
            .collect_vec()
        {
            let name = &self.binding.names[column];
            let role = self.role(name, holds(&column.into()));
            self.others.push(Scored {
                at: column.into(),
                criterion: value::name(&columns::criterion(name))?,
                role,
            });
        }
        if self.is_long() {
            self.find_long_verdict();
        } else if self.runs.is_empty() {
            if options.pass_at.is_empty() && !self.is_closed {
                self.admit_flags(&columns);
            }
            self.keep_whole_scores(&columns);
        }
        Ok(())
    }

    pub fn role(&self, name: &str, holds: Holds) -> Role {
        let may_decide = !self.is_closed && self.runs.is_empty() && !columns::names_another_verdict(name);
        let is_metric = columns::names_a_score(name);
        match holds {
            _ if name.starts_with("(column ") && holds != Holds::Verdicts => Role::Metadata,
            Holds::Nothing => Role::Open,
            Holds::Verdicts if may_decide => Role::Criterion,
            Holds::Flags if may_decide && (self.flags_decide || columns::names_a_verdict(name)) => {
                Role::Criterion
            }
            Holds::Verdicts | Holds::Flags => Role::Candidate,
            Holds::Fractions | Holds::Numbers if !self.runs.is_empty() => Role::Metadata,
            Holds::Fractions
                if !["temperature", "topp", "latency", "duration", "time"].contains(&&*squashed(name)) =>
            {
                Role::Measure
            }
            Holds::Numbers if is_metric => Role::Measure,
            _ => Role::Metadata,
        }
    }

    /// Without a criterion column, a reason or a threshold belongs to the one verdict or score.
    fn release_score_fields(&mut self, is_mapped: impl Fn(Key) -> bool) {
        let has = |key| self.binding.locator(key).is_some();
        let has_own_score = has(Key::Verdict) || (has(Key::Value) && has(Key::Threshold));
        for key in Key::OF_A_SCORE.into_iter().filter(|&key| !is_mapped(key)) {
            let is_kept =
                has_own_score && (key != Key::Value || self.binding.locator(Key::Threshold).is_some());
            if !is_kept || !self.runs.is_empty() {
                self.binding.release(key);
            }
        }
    }

    /// A list of verdicts, and a list of names that is as long in every row.
    fn find_parallel_lists(&mut self, columns: &[Column<'_>]) {
        let dialect = self.binding.dialect;
        let lists = |column: usize| -> Option<Vec<(usize, usize, Holds)>> {
            let rows = columns.get(column)?.values.iter().take(50).map(|&(row, value)| {
                let list = value.structure().filter(|list| list.starts_with('['))?;
                Some((row, Raw::Json(&list).items().count(), Holds::of(Raw::Json(&list).items(), dialect)))
            });
            rows.collect::<Option<Vec<_>>>().filter(|rows| !rows.is_empty())
        };
        let bound = |key| self.binding.locator(key).filter(|at| at.path.is_empty()).map(|at| at.column);
        if self.binding.locator(Key::Verdicts).is_some() && self.binding.locator(Key::Criterion).is_some() {
            return;
        }
        let spare = self
            .binding
            .others()
            .chain([Key::Verdicts, Key::Verdict, Key::Criterion].into_iter().filter_map(bound));
        let spare = spare.filter_map(|column| Some((column, lists(column)?))).take(50).collect_vec();
        let pairs = spare.iter().cartesian_product(&spare).filter(|((_, names), (_, verdicts))| {
            names.iter().map(|row| (row.0, row.1)).eq(verdicts.iter().map(|row| (row.0, row.1)))
                && names.iter().all(|row| row.2 == Holds::Other || row.1 == 0)
                && verdicts.iter().all(|row| row.2.is_binary() || row.2 == Holds::Nothing)
                && verdicts.iter().any(|row| row.2.is_binary())
        });
        let is_named = |names: usize, verdicts: usize| {
            bound(Key::Criterion) == Some(names)
                || bound(Key::Verdicts) == Some(verdicts)
                || columns::names_a_verdict(columns[verdicts].name)
                || columns[names].name.contains("name")
        };
        match pairs
            .map(|(names, verdicts)| (names.0, verdicts.0))
            .filter(|&(names, verdicts)| is_named(names, verdicts))
            .exactly_one()
            .ok()
        {
            Some((names, verdicts)) => {
                if bound(Key::Verdict) == Some(verdicts) {
                    self.binding.release(Key::Verdict);
                }
                self.binding.set(Key::Criterion, Some(names.into()));
                self.binding.set(Key::Verdicts, Some(verdicts.into()));
            }
            None if bound(Key::Criterion).and_then(lists).is_some() => self.binding.release(Key::Criterion),
            None => {}
        }
    }

    /// In the long shape, the one column that holds verdicts is the verdict, whatever its name.
    fn find_long_verdict(&mut self) {
        let deciding = self.others.iter().positions(|other| other.role == Role::Criterion).collect_vec();
        if let ([index], None) = (&deciding[..], self.binding.locator(Key::Verdict)) {
            let at = self.others.remove(*index).at;
            self.binding.set(Key::Verdict, Some(at));
        }
        for other in self.others.iter_mut().filter(|other| other.role != Role::Metadata) {
            other.role = if matches!(other.role, Role::Criterion | Role::Candidate) {
                Role::Candidate
            } else {
                Role::Metadata
            };
        }
    }

    /// True/false columns are verdicts when every other column is explained. One that is false
    /// where the verdict column passes is plainly something else.
    fn admit_flags(&mut self, columns: &[Column<'_>]) {
        let dialect = self.binding.dialect;
        let rows_that_are = |at: &Locator, truth: bool| {
            let cells = columns.get(at.column).into_iter().flat_map(|column| &column.values);
            let is = |value: Raw<'_>| {
                value.at(&at.path).mark(dialect).ok().flatten().and_then(Mark::truth) == Some(truth)
            };
            cells.filter(|(_, value)| is(*value)).map(|&(row, _)| row).collect_vec()
        };
        let passed = self.binding.locator(Key::Verdict).map(|at| rows_that_are(at, true)).unwrap_or_default();
        let has_lists = [Key::Scores, Key::Verdicts].iter().any(|&key| self.binding.locator(key).is_some());
        self.flags_decide = !has_lists
            && self.others.iter().all(|other| match other.role {
                Role::Criterion | Role::Open => true,
                Role::Candidate => {
                    !columns::names_another_verdict(&other.criterion)
                        && rows_that_are(&other.at, false)
                            .iter()
                            .all(|row| passed.binary_search(row).is_err())
                }
                Role::Metadata => other.criterion == "(column 1)" || other.criterion == "metadata",
                Role::Measure => false,
            });
        for other in self.others.iter_mut().filter(|other| self.flags_decide && other.role == Role::Candidate)
        {
            other.role = Role::Criterion;
        }
    }

    /// A metric that happens to be 0 or 1 in every row is still a number beside the other metrics.
    fn keep_whole_scores(&mut self, columns: &[Column<'_>]) {
        let is_number =
            |value: Raw<'_>| matches!(value.mark(self.binding.dialect), Ok(Some(Mark::Number(_))));
        for other in self.others.iter_mut().filter(|other| other.role == Role::Candidate) {
            if columns::names_a_score(&other.criterion) && values(columns, &other.at).all(is_number) {
                other.role = Role::Measure;
            }
        }
    }
}

pub fn values<'a>(columns: &[Column<'a>], at: &Locator) -> impl Iterator<Item = Raw<'a>> {
    columns.get(at.column).into_iter().flat_map(|column| &column.values).map(|(_, value)| value.at(&at.path))
}

/// A column with a field's name may hold something else: `mode` may be "chat", and `checks` a count.
fn can_hold(field: usize, column: &Column<'_>, table: &Sampled) -> bool {
    let mut values = column.values.iter().map(|&(_, value)| value);
    let is_exact = squashed(column.name) == squashed(FIELDS[field].name);
    let is = |key: Key| field == key as usize;
    if is(Key::Scores) {
        let is_scores = |json: &str| json.starts_with('{') || Raw::Json(json).items().all(Raw::is_object);
        let is_definition =
            |value: Raw<'_>| squashed(column.name) == "checks" && !value.first().get("type").is_absent();
        values.any(|value| value.structure().is_some_and(|json| is_scores(&json) && !is_definition(value)))
            || (is_exact && column.values.is_empty())
    } else if is(Key::Mode) {
        values.all(|value| value.word().is_none_or(|word| word.parse::<crate::model::Mode>().is_ok()))
    } else if is(Key::Verdict) {
        is_exact || values.clone().any(Raw::is_array) || Holds::of(values, table.dialect) != Holds::Other
    } else if is(Key::Value) || is(Key::CostUsd) || is(Key::Repeat) {
        is_exact || Holds::of(values, table.dialect) != Holds::Other
    } else if is(Key::Criterion) {
        is_exact
            || values.all(|value| {
                value.is_array() || value.word().is_none_or(|word| word.len() < 200) && !value.is_object()
            })
    } else {
        true
    }
}
