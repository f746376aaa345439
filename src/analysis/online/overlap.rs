//! Finds where two exports of one log overlap, from the order of their rows alone.

/// Fewer rows than this at the edges of two files may be alike by chance.
const SHORTEST: usize = 3;

/// Which of `rows` the earlier exports hold. Two overlap when one lies within the other, or begins
/// as the other ends.
pub fn repeated_rows(rows: &[u64], earlier: impl Iterator<Item = Vec<u64>>) -> Vec<bool> {
    let (mut is_repeat, own_borders) = (vec![false; rows.len()], borders(rows));
    for other in earlier {
        if rows.starts_with(&other) || other.starts_with(rows) {
            is_repeat[..other.len().min(rows.len())].fill(true);
        }
        if let Some((_, length)) = find(rows, &own_borders, &other) {
            is_repeat[..length].fill(true);
        }
        if let Some((end, length)) = find(&other, &borders(&other), rows) {
            is_repeat[end - length..end].fill(true);
        }
    }
    is_repeat
}

/// The end and length of all of `sought` in `rows`, or else of as much of its start as ends them.
/// This is Knuth, Morris and Pratt's search.
fn find(sought: &[u64], borders: &[usize], rows: &[u64]) -> Option<(usize, usize)> {
    let (mut end, mut length) = (0, 0);
    while end < rows.len() && length < sought.len() {
        (end, length) = (end + 1, extended(sought, borders, length, rows[end]));
    }
    (length >= SHORTEST).then_some((end, length))
}

/// For each start of `rows`, the longest shorter start that also ends it.
fn borders(rows: &[u64]) -> Vec<usize> {
    let mut borders = vec![0; rows.len()];
    for at in 1..rows.len() {
        borders[at] = extended(rows, &borders, borders[at - 1], rows[at]);
    }
    borders
}

fn extended(sought: &[u64], borders: &[usize], mut length: usize, next: u64) -> usize {
    while length > 0 && sought[length] != next {
        length = borders[length - 1];
    }
    length + usize::from(sought[length] == next)
}
