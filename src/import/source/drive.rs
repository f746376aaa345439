//! Runs a format's jobs on every core, and hands the results over in the file's order.

use std::sync::Mutex;

use rayon::prelude::*;

use super::{Block, Job};
use crate::{Progress, Result, locked};

pub type Jobs = Box<dyn Iterator<Item = Result<Job>> + Send>;

/// No more than about this much of a file is in memory at once.
const WAVE_BYTES: usize = 16 << 20;

struct Queue<I> {
    jobs: I,
    taken: usize,
    wave_bytes: usize,
    ended: bool,
}

impl<I: Iterator<Item = Result<Job>>> Queue<I> {
    fn next(&mut self) -> Option<(usize, Result<Job>)> {
        if self.ended || self.wave_bytes >= WAVE_BYTES {
            return None;
        }
        let job = self.jobs.next();
        self.ended = !matches!(job, Some(Ok(_)));
        self.wave_bytes += job.iter().flatten().map(|job| job.size.max(1 << 10)).sum::<usize>();
        self.taken += 1;
        Some((self.taken, job?))
    }
}

/// The thread that reads a block also parses it, while it is still in that core's cache. Of several
/// errors, the first in the file is returned.
pub fn drive<T: Send>(
    jobs: impl Iterator<Item = Result<Job>> + Send,
    progress: &Progress,
    work: impl Fn(Block) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let queue = Mutex::new(Queue { jobs, taken: 0, wave_bytes: 0, ended: false });
    let lock = || locked(&queue);
    while !lock().ended {
        lock().wave_bytes = 0;
        let worker = |_| {
            let jobs = std::iter::from_fn(|| lock().next());
            jobs.map(|(order, job)| (order, progress.check().and(job).and_then(Job::run).and_then(&work)))
        };
        let mut wave: Vec<_> =
            (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(worker).collect();
        wave.sort_unstable_by_key(|(order, _)| *order);
        wave.into_iter().try_for_each(|(_, done)| take(done?))?;
    }
    Ok(())
}
