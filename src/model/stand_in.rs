//! What is kept of a purged id. These are stored, so the hash is part of the format.

use xxhash_rust::xxh3::xxh3_64;

const STAND_IN: &str = "purged-";

/// Takes the place of a purged id. It is the same on every machine, and stands for itself too.
pub fn stand_in(id: &str) -> String {
    format!("{STAND_IN}{:016x}", hash_of_id(id))
}

pub fn is_stand_in(id: &str) -> bool {
    hash_in(id).is_some()
}

fn hash_in(id: &str) -> Option<u64> {
    u64::from_str_radix(id.strip_prefix(STAND_IN).filter(|hash| hash.len() == 16)?, 16).ok()
}

/// The same for an id and for its stand-in.
pub fn hash_of_id(id: &str) -> u64 {
    hash_in(id).unwrap_or_else(|| xxh3_64(id.as_bytes()))
}
