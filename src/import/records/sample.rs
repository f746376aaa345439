//! A table whose first rows have been read, to decide what its columns mean.

use indexmap::IndexMap;

use crate::{
    Result,
    import::{
        ReadOptions, limits,
        source::{Block, Job, Jobs, Opened, Record},
        value::{Decimal, Dialect, Raw, squashed},
    },
};

const ROWS: usize = 1000;
const BYTES: usize = 2 << 20;

pub struct Sampled {
    pub format: &'static str,
    /// In the file's order.
    pub names: Vec<String>,
    pub dialect: Dialect,
    pub note: Option<String>,
    /// Later records may have keys that the first ones lack.
    pub may_grow: bool,
    blocks: Vec<Block>,
    rest: Jobs,
}

/// A column's values among the first rows, each with the index of its row.
pub struct Column<'a> {
    pub name: &'a str,
    pub values: Vec<(usize, Raw<'a>)>,
}

impl Sampled {
    pub fn of(opened: Opened, options: &ReadOptions) -> Result<Self> {
        let Opened { format, names, jobs, separator, note } = opened;
        let mut rest = jobs.peekable();
        let (mut blocks, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while let Some(job) = rest.next_if(|_| rows == 0 || (rows < ROWS && bytes < BYTES)) {
            let job = job?;
            bytes += job.size;
            let block = job.run()?;
            rows += block.len();
            blocks.extend(Some(block).filter(|block| block.len() > 0));
        }
        let mut names: indexmap::IndexSet<_> = names.into_iter().collect();
        for (key, _) in blocks.iter().flat_map(Block::records).flat_map(Record::members) {
            if !names.contains(&*key) && names.len() < limits::COLUMNS {
                names.insert(key.into_owned());
            }
        }
        let may_grow = format.starts_with("json") && rest.peek().is_some();
        let names = names.into_iter().collect();
        let mut table =
            Self { format, names, dialect: Dialect::default(), note, may_grow, blocks, rest: Box::new(rest) };
        table.dialect = table.dialect(options, separator);
        Ok(table)
    }

    fn dialect(&self, options: &ReadOptions, separator: Option<u8>) -> Dialect {
        let values = self.records().take(ROWS).flat_map(Record::members).map(|(_, value)| value);
        let shown = Dialect::default().settled_by(values.filter(|value| value.is_text()));
        // A text such as "1,5" in a file with commas between its cells says nothing of its numbers.
        let decimal = match (shown.decimal, separator) {
            (Some(Decimal::Comma), Some(b',') | None) => None,
            (decimal, _) => decimal,
        };
        Dialect {
            decimal: options.decimal.or(decimal),
            dates: options.dates.or(shown.dates),
            point_may_group: separator == Some(b';'),
        }
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.blocks.iter().flat_map(Block::records)
    }

    /// Whether some record has a value at this dotted path.
    pub fn has_path(&self, dotted: &str) -> bool {
        let path: Vec<_> = dotted.split('.').collect();
        let mut members = self.records().flat_map(Record::members);
        members.any(|(key, value)| squashed(&key) == squashed(path[0]) && !value.at(&path[1..]).is_absent())
    }

    /// One for each of `names`, without its blank values.
    pub fn columns(&self) -> Vec<Column<'_>> {
        let mut columns: IndexMap<&str, Vec<_>> =
            self.names.iter().map(|name| (name.as_str(), Vec::new())).collect();
        for (row, record) in self.records().take(ROWS).enumerate() {
            for (key, value) in record.members().filter(|(_, value)| !value.is_blank()) {
                columns.get_mut(&*key).into_iter().for_each(|values| values.push((row, value)));
            }
        }
        columns.into_iter().map(|(name, values)| Column { name, values }).collect()
    }

    /// As if the file ended with the rows that have been read.
    pub fn only_sample(self) -> Self {
        Self { rest: Box::new(std::iter::empty()), ..self }
    }

    pub fn into_jobs(self) -> Jobs {
        Box::new(self.blocks.into_iter().map(|block| Ok(Job::from(block))).chain(self.rest))
    }
}
